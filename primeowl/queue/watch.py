"""Waiting for a change to work, results or Cert start values, without taking any lock."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from primeowl.system.stop import Stop

_WATCHED = re.compile(r"(?:worktodo|results).*\.(?:txt|add)|M[0-9].*\.cert")
_POLL_SECONDS = 0.5


class Watch:
    def __init__(self, folders: Sequence[Path], stop: Stop) -> None:
        self._folders, self._stop = folders, stop
        self._seen = self._look()

    def wait(self, most_seconds: float) -> None:
        """Return once something has changed since the last wait, or the time is up."""
        end = time.monotonic() + most_seconds
        self._stop.sleep(_POLL_SECONDS / 5)
        while (seen := self._look()) == self._seen and time.monotonic() < end:
            self._stop.sleep(_POLL_SECONDS)
        self._seen = seen

    def _look(self) -> set[tuple[str, int, int]]:
        seen = set()
        for folder in self._folders:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if _WATCHED.fullmatch(entry.name):
                        seen.add((entry.path, entry.stat().st_mtime_ns, entry.stat().st_size))
        return seen
