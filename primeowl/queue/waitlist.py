"""Assignments whose results the host is still working out, while the device goes on to other work."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from primeowl.core.errors import BlockedError, SettingError
from primeowl.system.logs import about
from primeowl.system.stop import Stop
from primeowl.work.assignment import Assignment, Pending, Result

log = logging.getLogger(__name__)

_MOST_WAITING = 2  # each takes a core, and at 150M half a gigabyte
_POLL_SECONDS = 0.1


class Superseded(Exception):
    """A result has come that may make the running work needless."""


@dataclass(frozen=True)
class _Entry:
    pending: Pending
    conclude: Callable[[Result], object]
    held: ExitStack  # its folder; closing this also cancels the host's work


class Waitlist:
    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._entries: dict[Assignment, _Entry] = {}
        self._troubled: set[Assignment] = set()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, work: Assignment) -> bool:
        return any(map(work.same_work, self._entries))

    def takes(self, work: Assignment) -> bool:
        """After an error, a line has its next try in the foreground, where the worker deals with it."""
        return work not in self._troubled

    def add(self, work: Assignment, pending: Pending, conclude: Callable[[Result], object], held: ExitStack) -> None:
        self._entries[work] = _Entry(pending, conclude, held)
        self.wait_until(lambda: len(self) <= _MOST_WAITING)

    def attend(self, running: Assignment | None = None) -> None:
        """Conclude those whose results have come. One that may end the running work waits until that has let go.

        Only the conclusion can tell whether it does, since a line may have gained an ID meanwhile.
        """
        for work, entry in list(self._entries.items()):
            with about(work.exponent):
                try:
                    if not (result := entry.pending.result(0.0)):
                        continue
                    if running and running.exponent == work.exponent and result.is_find:
                        raise Superseded
                    entry.conclude(result)
                except (BlockedError, OSError, SettingError) as error:
                    log.warning("%s of %s is left for later: %s", work.kind, work.number, error)
                    self._troubled.add(work)
                self._entries.pop(work).held.close()

    def wait_until(self, condition: Callable[[], bool], running: Assignment | None = None) -> None:
        self.attend(running)
        while not condition():
            self._stop.sleep(_POLL_SECONDS)
            self.attend(running)

    def await_earlier(self, running: Assignment) -> None:
        """A test's result comes after those that could have spared it."""
        self.wait_until(lambda: all(work.exponent != running.exponent for work in self._entries), running)

    def close(self) -> None:
        """Their files stay, and the next run goes on from those."""
        while self._entries:
            self._entries.popitem()[1].held.close()
