"""Progress lines, and the bar on a terminal."""

import logging
import math
import sys
import time
from collections.abc import Callable

from tqdm import tqdm

from primeowl.system import console

log = logging.getLogger(__name__)

_FIRST_LINE_SECONDS = 0.4
_LINE_SECONDS = 60.0
_BAR_SECONDS = 0.2
_WORK_PER_LINE = 500  # in the time of reading one residue


def format_duration(seconds: float) -> str:
    """42s, 19m 05s, 3h 05m or 2d 03h 05m."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours // 24}d {hours % 24:02}h {minutes:02}m" if hours >= 24 else f"{hours}h {minutes:02}m"


def round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20, ... that is at least `least`."""
    scale = int(10 ** math.floor(math.log10(max(least, 1))))
    return next(digit * scale for digit in (1, 2, 5, 10) if digit * scale >= least)


class Progress:
    """Without a fixed step, lines come at round iterations: quickly at first, then about once a minute."""

    def __init__(self, label: str, total: int, step: int | None, show_bar: bool) -> None:
        self.label, self._total, self._fixed_step = label, total, step
        self._show_bar = show_bar
        self._began = time.monotonic()
        self._next_bar = self._began + _FIRST_LINE_SECONDS
        self._seconds_per_iteration = self._line_cost = 0.0
        self.restart(0)

    def restart(self, k: int) -> None:
        """Measure the speed from here."""
        self._line_k, self._line_time = k, time.monotonic()

    def exclude(self, seconds: float) -> None:
        """Leave a check out of the speed: it is rare, and would swamp a short stretch."""
        self._line_time += seconds

    def next_line(self, k: int, seconds_per_step: float) -> int:
        step = self._fixed_step or round_step(self._pause() / (seconds_per_step or 1e-9))
        return k - k % step + step

    def wants_line(self) -> bool:
        """False when an early guess at the speed has made the step too small."""
        return bool(self._fixed_step) or time.monotonic() - self._line_time >= self._pause() / 2

    def line(self, k: int, read_res64: Callable[[], int]) -> None:
        started = time.monotonic()
        res64 = read_res64()
        self._line_cost = time.monotonic() - started
        log.info("   %s", self.describe(k, res64, k))
        self.restart(k)

    def describe(self, k: int, res64: int, reached: int) -> str:
        """`reached` is how far the engine has got, which gives the speed."""
        if reached > self._line_k:
            self._seconds_per_iteration = (time.monotonic() - self._line_time) / (reached - self._line_k)
        return f"{k:9d} {res64:016x} {min(k / self._total, 1):7.2%} {self._speed(k, self._seconds_per_iteration)}"

    def pace(self, seconds_per_step: float) -> float:
        """Seconds per iteration: that of the last line, or before the first, the engine's own."""
        return self._seconds_per_iteration or seconds_per_step

    def update(self, k: int, seconds_per_step: float) -> None:
        if self._show_bar and time.monotonic() >= self._next_bar:
            self._next_bar = time.monotonic() + _BAR_SECONDS
            bar = tqdm.format_meter(
                min(k, self._total),
                self._total,
                elapsed=0,
                ncols=console.columns(),
                prefix=self.label,
                ascii=not sys.stdout.encoding.lower().startswith("utf"),
                bar_format="{desc} {percentage:6.2f}%|{bar}| {n}/{total}{postfix}",
                postfix=self._speed(k, self.pace(seconds_per_step)),
            )
            console.OUT.show_bar(bar)

    def close(self) -> None:
        if self._show_bar:
            console.OUT.show_bar("")

    def _pause(self) -> float:
        age = self._line_time - self._began
        return min(_LINE_SECONDS, max(_FIRST_LINE_SECONDS, age / 4, _WORK_PER_LINE * self._line_cost))

    def _speed(self, k: int, seconds: float) -> str:
        return f"{seconds * 1e6:.1f} us/it ETA {format_duration(max(self._total - k, 0) * seconds)}"
