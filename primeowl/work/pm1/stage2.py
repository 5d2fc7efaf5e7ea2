"""Stage 2 (Montgomery and Kruppa, 2008): the product of F(x**(kD)) over k, for the F of polynomial.py.

A factor divides that value if x's order modulo it divides some kD + j or kD - j. With r = x**(D / 2), g_t = r**(t**2)
and h_i = f_i r**(n**2 - i**2), the sum y_k of h_i g_(k+i) is the value times r**(k**2 + n**2). So one convolution of h
with a window of the g gives many y.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from gmpy2 import mpz

from primeowl.core.errors import CheckError
from primeowl.core.mersenne import res64
from primeowl.core.model import State
from primeowl.engine.api import Reg
from primeowl.runner.pacer import Pacer
from primeowl.system.stop import Stopped
from primeowl.work.pm1 import polynomial
from primeowl.work.pm1.shape import REGISTERS, Shape, Span, offsets, unreachable_primes

_UNSAFE_ROUNDOFF = 0.44  # the sizes leave room for under 0.4


@dataclass(frozen=True, kw_only=True)
class Stage2State(State):
    """The first k integers of the span are covered. Any shape can go on from here."""

    span: Span
    accumulator: mpz = field(repr=False)


class Sweep:
    """`k` counts the span's integers, as in a state. The k of the formulas is `_index`.

    No check is known for a product of unrelated values. So each convolution's y are multiplied together first, and that
    goes into two accumulators: an error that no check sees then costs only the primes of one convolution.
    """

    def __init__(self, pacer: Pacer, x: mpz, state: Stage2State, shape: Shape, registers: list[Reg]) -> None:
        self.k = self.boundary = state.k  # the second is what the accumulators cover
        self._pacer, self._engine, self._x, self._span, self._shape = pacer, pacer.engine, x, state.span, shape
        self._registers = registers
        self.current, self._d, self._y, self._batch, *self._accumulators = registers  # the first is g
        self._index, self._last_index = map(self._index_of, (state.span.start + state.k + 1, state.span.b2))
        self._t = self._index - shape.degree  # of g
        self._ready = 0  # the y at the head of the window
        self._power_of_x = unreachable_primes(shape.spacing, state.span.b1)  # x stands for this power of it
        with pacer.lending(registers[2:]):
            self._set_up()
        for accumulator in self._accumulators:
            self._engine.set(accumulator, state.accumulator)

    def _set_up(self) -> None:
        pacer, engine, shape, g, d = self._pacer, self._engine, self._shape, self.current, self._d
        self._d_spectrum, self._r_squared, *spare = engine.new_spectra(shape.spectra)
        self._raise_x(d, 1)
        with pacer.lending([g]):
            self._h = polynomial.expand(pacer, d, offsets(shape.spacing), spare)
        pacer.power(d, shape.spacing // 2)  # r
        polynomial.weigh(pacer, self._h, d, spare)
        engine.copy(g, d)
        pacer.square(g)
        engine.prepare(self._r_squared, g)
        engine.copy(g, d)
        pacer.power(g, self._t**2)
        pacer.power(d, 2 * self._t + 1)
        self._window = deque(spare)
        for _ in spare:
            pacer.step()
            self._slide()

    def advance(self, count: int) -> None:
        for piece in self._pacer.pieces(count):
            while self._covered < self.k + piece:
                self._pacer.step()
                self._take_y()
            self.k += piece

    def res64(self) -> int:
        return self._engine.res64(self._accumulators[0])

    def snapshot(self) -> Stage2State:
        accumulator = self._engine.get(self._accumulators[0])
        return Stage2State(
            exponent=self._engine.exponent,
            k=self.boundary,
            res64=res64(accumulator),
            span=self._span,
            accumulator=accumulator,
        )

    def check(self, state: Stage2State) -> float:
        """Check the host's copy of the last snapshot, and the chain of the g. Gives the worst round-off."""
        engine = self._engine
        if (roundoff := engine.roundoff()) >= _UNSAFE_ROUNDOFF:
            raise CheckError(f"stage 2's round-off is {roundoff:.3f}", "roundoff")
        if engine.get(self._accumulators[1]) != state.accumulator:
            raise CheckError("stage 2's accumulators differ", "gerbicz")
        g = engine.get(self.current)
        values = dict.fromkeys(self._accumulators, state.accumulator) | {self.current: g}
        with self._borrowing(values), self._pacer.register() as power:
            self._raise_x(power, self._shape.spacing // 2 * self._t**2)
            if g == 0 or g != engine.get(power):
                raise CheckError("stage 2's running power is wrong", "gerbicz")
        return roundoff

    def check_y(self) -> None:
        """The last y is r**((k - n)**2) times the product of (X - x**j) (X x**j - 1), at X = x**(kD). That covers h."""
        pacer, engine, spacing, k = self._pacer, self._engine, self._shape.spacing, self._index - 1
        values = {reg: engine.get(reg) for reg in self._registers if reg != self._d}
        with self._borrowing(values), pacer.register() as product, pacer.register() as point:
            self._raise_x(product, spacing // 2 * (k - self._shape.degree) ** 2)
            self._raise_x(point, k * spacing)
            with pacer.register() as power:
                self._raise_x(power, 1)
                with pacer.register() as square, pacer.register() as scratch:
                    for _ in polynomial.odd_powers(pacer, power, square, offsets(spacing)):
                        engine.copy(scratch, point)
                        engine.sub(scratch, power)
                        pacer.mul(product, scratch)
                        engine.copy(scratch, product)
                        pacer.mul(product, point)
                        pacer.mul(product, power)
                        engine.sub(product, scratch)
            if values[self._y] != engine.get(product):
                raise CheckError("stage 2's polynomial has a wrong value", "gerbicz")

    @contextmanager
    def _borrowing(self, values: dict[Reg, mpz]) -> Iterator[None]:
        """Let a check use the registers whose values these are: on a small card, five more spectra gain a tenth."""
        try:
            with self._pacer.lending(list(values)):
                yield
        except Stopped:  # whose save needs them
            self._restore(values)
            raise
        self._restore(values)

    def _restore(self, values: dict[Reg, mpz]) -> None:
        for reg, value in values.items():
            self._engine.set(reg, value)

    @property
    def _covered(self) -> int:
        """With the y that are still in the batch."""
        return self._index * self._shape.spacing - self._shape.spacing // 2 - self._span.start

    def _index_of(self, integer: int) -> int:
        """Of the y that covers it. One that is midway between two needs neither."""
        return (integer + self._shape.spacing // 2 - 1) // self._shape.spacing

    def _take_y(self) -> None:
        engine, is_first = self._engine, not self._ready
        if is_first:
            self._ready = min(self._shape.outputs, self._last_index + 1 - self._index)
            window = list(self._window)[: self._ready + 2 * self._shape.degree]
            engine.convolve(window[: self._ready], self._h, window)  # the y replace the g that are spent
        engine.carry(self._y, self._window[0])
        (engine.copy if is_first else engine.mul)(self._batch, self._y)
        self._index, self._ready = self._index + 1, self._ready - 1
        self._slide()
        if not self._ready:
            for accumulator in self._accumulators:
                engine.mul(accumulator, self._batch)
            self.boundary = self._covered

    def _slide(self) -> None:
        """The window's first spectrum becomes its last, with the next g: g <- g d, and d <- d r**2."""
        self._window.rotate(-1)
        if self._t <= self._last_index + self._shape.degree:
            self._engine.mul_spectrum(self._d, self._r_squared, keep=self._d_spectrum)
            self._engine.mul_spectrum(self.current, self._d_spectrum, keep=self._window[-1])
            self._t += 1

    def _raise_x(self, reg: Reg, exponent: int) -> None:
        """From the host's copy, which spares a register."""
        self._engine.set(reg, self._x)
        self._pacer.power(reg, exponent * self._power_of_x)


@contextmanager
def open_sweep(pacer: Pacer, x: mpz, state: Stage2State, shape: Shape) -> Iterator[Sweep]:
    with ExitStack() as held:
        yield Sweep(pacer, x, state, shape, [held.enter_context(pacer.register()) for _ in range(REGISTERS)])
