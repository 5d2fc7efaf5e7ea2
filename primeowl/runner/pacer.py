"""Feeds an engine in pieces, so that a stop is noticed within a fraction of a second on any device."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gmpy2 import mpz

from primeowl.core.errors import DeviceLostError
from primeowl.engine.api import Engine, Reg
from primeowl.system.stop import Stop

_SECONDS_BETWEEN_WAITS = 0.3  # a wait idles a GPU for about 0.3 ms
_GROWTH = 8


class Pacer:
    def __init__(self, engine: Engine, stop: Stop) -> None:
        self.engine = engine
        self.exponent = engine.exponent
        self.seconds_per_step = 0.0
        self.stride = 1  # steps between waits
        self._stop = stop
        self._spare: list[Reg] = []
        self._in_use = 0
        self._is_lost = False
        self._queued = 0
        self._waited_at = time.monotonic()

    def pieces(self, count: int) -> Iterator[int]:
        """Split `count` steps. Stopped is raised only before a piece, never inside one."""
        while count:
            if self._queued >= self.stride:
                self._wait()
            self._stop.poll()
            piece = min(count, self.stride - self._queued)
            yield piece
            self._queued += piece
            count -= piece

    def step(self) -> None:
        """Before other work of about a product's length."""
        for _ in self.pieces(1):
            pass

    def square(self, reg: Reg, count: int = 1) -> None:
        for piece in self.pieces(count):
            self.engine.square(reg, piece)

    def mul(self, dst: Reg, by: Reg) -> None:
        for _ in self.pieces(1):
            self.engine.mul(dst, by)

    def power(self, reg: Reg, exponent: int) -> None:
        """Raise to a power, two bits at a time: a wider window would not repay its registers."""
        if exponent == 0:
            self.engine.set(reg, 1)
            return
        with self.register() as base, self.register() as cube:
            self.engine.copy(base, reg)
            self.engine.copy(cube, reg)
            self.square(cube)
            self.mul(cube, base)
            bits = f"{exponent:b}"[1:]
            while (zeros := bits.find("1")) >= 0:
                width = 2 if bits.startswith("11", zeros) else 1
                self.square(reg, zeros + width)
                self.mul(reg, cube if width == 2 else base)
                bits = bits[zeros + width :]
            self.square(reg, len(bits))

    @contextmanager
    def register(self, value: int | mpz | None = None) -> Iterator[Reg]:
        """A register for the length of a block. Without a value its content is undefined.

        Making a register costs an upload, so those of inner blocks are used again until the outermost ends.
        """
        if self._spare:
            if value is not None:
                self.engine.set(self._spare[-1], value)
            reg = self._spare.pop()
        else:
            reg = self.engine.new(value or 0)
        self._in_use += 1
        try:
            yield reg
        except DeviceLostError:
            self._is_lost = True
            raise
        finally:
            self._spare.append(reg)
            self._in_use -= 1
            while self._spare and not (self._in_use or self._is_lost):
                self.engine.free(self._spare.pop())

    @contextmanager
    def lending(self, regs: list[Reg]) -> Iterator[None]:
        """Let register() give out these, which the caller holds. Their contents are lost."""
        self._spare += regs
        try:
            yield
        finally:
            self._spare = [reg for reg in self._spare if reg not in regs]

    def _wait(self) -> None:
        self.engine.wait()
        now = time.monotonic()
        self.seconds_per_step = max(now - self._waited_at, 1e-6) / self._queued
        self.stride = max(1, min(self.stride * _GROWTH, int(_SECONDS_BETWEEN_WAITS / self.seconds_per_step)))
        self._queued, self._waited_at = 0, now
