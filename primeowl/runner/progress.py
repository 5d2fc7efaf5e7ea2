"""Progress lines, and the bar on a terminal."""

import logging
import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Never

from tqdm import tqdm

log = logging.getLogger(__name__)

_FIRST_LINE_SECONDS = 0.4
_LINE_SECONDS = 60.0
_WORK_PER_LINE = 500  # in the time of reading one residue


def format_duration(seconds: float) -> str:
    days, minutes = divmod(round(seconds / 60), 24 * 60)
    return f"{f'{days}d ' if days else ''}{minutes // 60:02}:{minutes % 60:02}"


def round_step(least: float) -> int:
    """The smallest of 1, 2, 5, 10, 20, ... that is at least `least`."""
    scale = int(10 ** math.floor(math.log10(max(least, 1))))
    return next(digit * scale for digit in (1, 2, 5, 10) if digit * scale >= least)


class Progress:
    """Without a fixed step, lines come at round iterations: quickly at first, then about once a minute."""

    def __init__(self, label: str, total: int, step: int | None, show_bar: bool) -> None:
        self._label, self._total, self._fixed_step = label, total, step
        self._show_bar = show_bar
        self._bar: tqdm[Never] | None = None
        self._began = time.monotonic()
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
        if not self._show_bar or time.monotonic() - self._began < _FIRST_LINE_SECONDS:
            return
        with suppress(OSError):
            if self._bar is None:
                layout = "{desc} {percentage:6.2f}%|{bar}| {n}/{total}{postfix}"
                self._bar = tqdm(
                    desc=self._label,
                    total=self._total,
                    bar_format=layout,
                    file=sys.stdout,
                    leave=False,
                    dynamic_ncols=True,
                    miniters=0,
                )
            self._bar.set_postfix_str(self._speed(k, self.pace(seconds_per_step)), refresh=False)
            self._bar.update(min(k, self._total) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            with suppress(OSError):
                self._bar.close()

    def _pause(self) -> float:
        age = self._line_time - self._began
        return min(_LINE_SECONDS, max(_FIRST_LINE_SECONDS, age / 4, _WORK_PER_LINE * self._line_cost))

    def _speed(self, k: int, seconds: float) -> str:
        return f"{seconds * 1e6:.1f} us/it ETA {format_duration(max(self._total - k, 0) * seconds)}"
