"""When a check or a save is due: by time, so that fast and slow devices risk the same."""

import time

_FIRST_CHECK_SECONDS = 10.0
_FIRST_STATUS_SECONDS, _STATUS_SECONDS = 1.0, 10.0


class Schedule:
    """Checks start often, while a bad device or size would show, and thin out to one for each save."""

    def __init__(self, save_seconds: float) -> None:
        self._save_seconds = save_seconds
        self._began = self._checked = self._saved = time.monotonic()
        self._status_at = self._began + _FIRST_STATUS_SECONDS

    def check_due(self, least_gap: float) -> bool:
        """`least_gap` keeps the checks' share of the time small."""
        gap = min(self._save_seconds, max(_FIRST_CHECK_SECONDS, self._checked - self._began))
        return time.monotonic() - self._checked >= max(gap, least_gap)

    def save_due(self) -> bool:
        return time.monotonic() - self._saved >= self._save_seconds

    def status_due(self) -> bool:
        return time.monotonic() >= self._status_at

    def status_written(self) -> None:
        self._status_at = time.monotonic() + _STATUS_SECONDS

    def checked(self) -> None:
        self._checked = time.monotonic()

    def saved(self) -> None:
        self._saved = self._status_at = time.monotonic()
