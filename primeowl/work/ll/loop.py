"""LL: the Jacobi check of one state runs on the host while the engine goes on to the next."""

import logging
import math
import time
from contextlib import ExitStack

from primeowl.core.errors import CheckError, DeviceError
from primeowl.core.model import Finish
from primeowl.runner.loop import Loop
from primeowl.runner.workspace import Workspace
from primeowl.system.background import BackgroundCall
from primeowl.work.ll.saves import LucasSaves
from primeowl.work.ll.sequence import Lucas, LucasState, begin_jacobi_check, check_last_step, first_state

log = logging.getLogger(__name__)

WORK_PER_CHECK = 5  # in the time of one check, which takes a host core but not the device
_PROMPT_SECONDS = 2.0


class _BadSaveError(CheckError):
    """A loaded save failed on the host, which says nothing about the device."""


class LucasLoop(Loop[LucasState, Lucas]):
    def __init__(self, space: Workspace, saves: LucasSaves, first_shift: int) -> None:
        """The shift is for a test that starts from 0."""
        super().__init__(space, saves)
        self._first_shift = first_shift
        self._pending: tuple[LucasState, BackgroundCall[bool]] | None = None
        self._last_counter: str | None = None

    def first_state(self) -> LucasState:
        return first_state(self.exponent, self._first_shift)

    def walk(self, held: ExitStack) -> Lucas:
        state, wanted = self.good, self.session.config.shift
        log.info("Starting at iteration %d, %016x, first shift %d", state.k, state.res64, state.first_shift)
        if state.k and wanted is not None and wanted % self.exponent != state.first_shift:
            log.info("-shift does not apply: a test keeps the shift that it began with")
        held.callback(self._cancel_check)
        if not state.verified and state.k > 0:
            self._begin_check(state)
        return Lucas(self.pacer, state, held)

    def checkable(self, k: int) -> int:
        return min(k + 1, self.end)

    def visit(self, walker: Lucas) -> None:
        super().visit(walker)
        self._collect(wait=False)

    def check_seconds(self) -> float:
        return 0.1 + float((self.exponent / 1e7) ** 1.25)

    def check_gap(self) -> float:
        return math.inf if self._pending else WORK_PER_CHECK * self.check_seconds()

    def check(self, state: LucasState, *, wait: bool) -> None:
        if self._pending and not wait:
            return
        self._collect(wait=True)
        self._begin_check(state)
        self._collect(wait=wait)

    def pause(self, state: LucasState) -> None:
        if self.check_seconds() < _PROMPT_SECONDS or self.injected_at < math.inf:
            super().pause(state)
        else:
            self.save(state)

    def finish(self, walker: Lucas) -> Finish:
        last = walker.snapshot()
        check_last_step(self.last_savable, last)
        if self.check_seconds() >= _PROMPT_SECONDS and self.injected_at == math.inf:
            log.info("The last iteration is done; waiting for its Jacobi check")
            self.save(self.last_savable)
        self.check(last, wait=True)
        return self.outcome(Finish(last.residue, shift=walker.shift))

    def recover(self, failure: CheckError | DeviceError) -> None:
        counter = failure.counter if isinstance(failure, CheckError) else None
        repeated = self.rig.streak > 0 and counter == self._last_counter
        self._last_counter = counter
        if isinstance(failure, _BadSaveError):
            self.errors = self.errors.plus("jacobi")
            log.warning("EE %9d on-load: %s", self.good.k, failure)
            self.writer.flush()
            self.saves.drop_unchecked(after=self.good.k)
            self.saves.reject_loaded("it failed the Jacobi check")
            self.load()
            return
        if repeated and counter == "roundoff":
            self.errors = self.errors.plus("repeated")
        super().recover(failure)
        if repeated and counter == "jacobi" and self.good.k > 0:
            self.load(below=self.good.k)  # a save made at the very step of an error can pass

    def _begin_check(self, state: LucasState) -> None:
        self._pending = state, begin_jacobi_check(state.residue, self.exponent)

    def _cancel_check(self) -> None:
        if self._pending:
            self._pending[1].cancel()
            self._pending = None

    def _collect(self, *, wait: bool) -> None:
        if self._pending is None:
            return
        (state, check), began = self._pending, time.monotonic()
        while (passes := check.result(0.05 if wait else 0)) is None and wait:
            self.session.stop.poll()
        self.progress.exclude(time.monotonic() - began)
        if passes is None:
            return
        self._pending = None
        if not passes:
            error = _BadSaveError if state is self.good else CheckError
            raise error(f"{state.res64:016x}, of iteration {state.k}, failed the Jacobi check", "jacobi")
        self.passed(state, "; Jacobi")
