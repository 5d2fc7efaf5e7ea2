"""The engine of one test, and what is done about its failures: retry, then a larger size, then a humbler engine."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from types import TracebackType
from typing import Self, TypeVar

from primeowl.core.errors import CheckError, DeviceError, DeviceLostError, SettingError
from primeowl.core.model import Headroom
from primeowl.engine.api import Workload
from primeowl.runner.pacer import Pacer
from primeowl.runner.session import Session

log = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_DEMOTIONS = 6  # without a passed check between them
_REOPEN_FACTOR = 4


class Rig:
    def __init__(self, session: Session, exponent: int, *, careful: bool = False) -> None:
        self.streak = 0  # failures in a row on this engine
        self.workload = Workload(exponent, 0, careful)  # of this engine, or of the next if none is open
        self._session = session
        self._pacer: Pacer | None = None
        self._demotions = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if not isinstance(error, DeviceLostError):
            self._close()

    @property
    def is_due_for_another_try(self) -> bool:
        """The engine is a stopgap, and the next pacer() may find what it stands in for working again."""
        retry_at = self._pacer.engine.info.retry_at if self._pacer else None
        return retry_at is not None and time.monotonic() >= retry_at

    def require(self, headroom: Headroom) -> None:
        """Of the engines from now on."""
        if headroom != self.workload.headroom:
            self.workload = replace(self.workload, headroom=headroom, min_words=0)
            self._close()

    def pacer(self, squarings: int) -> Pacer:
        """An engine for about that many squarings. No register may be held from an earlier call."""
        # The best engine for a few squarings can be a slow one.
        if squarings > _REOPEN_FACTOR * self.workload.squarings or self.is_due_for_another_try:
            self._close()
        while self._pacer is None:
            self.workload = replace(self.workload, squarings=squarings)
            try:
                with self._session.stop.abruptly():
                    self._pacer = Pacer(self._session.source.open(self.workload), self._session.stop)
            except SettingError as refusal:
                if not self.workload.min_words:
                    raise
                log.warning("No larger size can be used: %s", refusal)
                self.workload = replace(self.workload, min_words=0)
        return self._pacer

    def succeeded(self) -> None:
        self.streak = self._demotions = 0

    def failed(self, failure: CheckError | DeviceError) -> None:
        """Prepare the next attempt, or raise DeviceError if none is worth making."""
        if self._pacer is None or isinstance(failure, DeviceLostError):
            raise failure
        engine = self._pacer.engine
        self.streak += 1
        if self.streak == 2:
            self.enlarge()
        elif self.streak > 2:
            self._demotions += 1
            if self._demotions > _MOST_DEMOTIONS or not self._session.source.demote(engine, str(failure)):
                raise DeviceError(
                    f"{engine.info.device} keeps failing: {failure}. The last good save is kept. "
                    "Check the device's cooling, clocks and driver, or choose another with -device."
                )
            self.streak, self.workload = 0, replace(self.workload, min_words=0)
            self._close()
        elif isinstance(failure, DeviceError):
            self._close()

    def enlarge(self) -> None:
        if self._pacer is not None and (words := self._pacer.engine.info.words):
            log.warning("Moving to a transform of more than %d words", words)
            self.workload = replace(self.workload, min_words=words + 1)
        self._close()

    def insist(self, work: Callable[[Pacer], T], squarings: int) -> T:
        """Do `work` until it raises no failure."""
        while True:
            try:
                outcome = work(self.pacer(squarings))
            except (CheckError, DeviceError) as failure:
                self.failed(failure)
                log.warning("EE %s; trying again", failure)
            else:
                self.succeeded()
                return outcome

    def _close(self) -> None:
        pacer, self._pacer = self._pacer, None
        if pacer is not None:
            try:
                pacer.engine.close()
            except DeviceLostError:
                raise
            except DeviceError as error:
                log.debug("Closing the engine failed: %s", error)
