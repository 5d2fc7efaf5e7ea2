"""Which integers stage 2 goes through, how it divides its memory, and what that costs."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from primeowl.engine.api import Room

REGISTERS = 6  # of a Sweep
STEPPING_SPECTRA = 2  # of d and r**2

_SMALL_PRIMES = (2, 3, 5, 7, 11, 13)  # the last divides no D that is offered
_SPACINGS = (6, 12, 18, 30, 60, 90, 120, 150, *range(210, 4000, 210), *range(330, 4000, 330))

# In products. A y takes three and a carry, and two of them find both operands transformed.
_PRODUCTS_PER_Y, _PRODUCTS_PER_G = 3.2, 1.7
_PRODUCTS_PER_DEGREE = 50  # for the product tree, and two checks
_PRODUCTS_PER_ACCESS = 0.18  # for a convolution to read or write a spectrum


@dataclass(frozen=True)
class Span:
    """Stage 2 covers every prime above `start`, up to B2.

    Where it starts above the bound that it is to go on from, it covers each prime q in between through q * ratio**m,
    so `ratio` must never divide D.
    """

    b1: int
    b2: int
    low: int  # that bound: B1, unless the line says otherwise
    start: int
    ratio: int

    @property
    def length(self) -> int:
        return self.b2 - self.start

    def ending_at(self, b2: int) -> "Span | None":
        """None if it would leave a prime out."""
        least = self.start * self.ratio if self.start > self.low else self.start + 1
        return replace(self, b2=b2) if b2 >= least else None


@dataclass(frozen=True)
class Shape:
    spacing: int  # D
    outputs: int  # the y that one convolution gives

    @property
    def degree(self) -> int:
        """n"""
        return len(offsets(self.spacing))

    @property
    def terms(self) -> int:
        return 2 * self.degree + 1

    @property
    def window(self) -> int:
        """The g that it holds."""
        return 2 * self.degree + self.outputs

    @property
    def spectra(self) -> int:
        return self.degree + 1 + self.window + STEPPING_SPECTRA

    @property
    def least_start(self) -> int:
        """The first g, for t = k - n, would otherwise need an inverse."""
        return self.degree * self.spacing - self.spacing // 2

    def span(self, b1: int, low: int, b2: int) -> Span:
        """The shortest that covers the primes from `low` to B2. For a very small B2 it has to go further."""
        ratio = next(prime for prime in _SMALL_PRIMES if self.spacing % prime)
        start = max(low, b2 // ratio, self.least_start)
        return Span(b1, max(b2, start * ratio) if start > low else b2, low, start, ratio)


@functools.cache
def offsets(spacing: int) -> tuple[int, ...]:
    """The j."""
    return tuple(j for j in range(1, spacing // 2) if math.gcd(j, spacing) == 1)


def unreachable_primes(spacing: int, b1: int) -> int:
    """The product of the primes above B1 that no kD + j or kD - j is a multiple of."""
    return math.prod(prime for prime in _SMALL_PRIMES if prime > b1 and spacing % prime == 0)


@dataclass(frozen=True)
class Costs:
    """Of stage 2 on one engine, in its squarings."""

    room: Room
    product: float

    def of(self, shape: Shape, integers: int) -> float:
        count, length = integers / shape.spacing, next(one for one in self.room.lengths if one >= shape.window)
        traffic = (shape.degree + shape.window + shape.outputs) * _PRODUCTS_PER_ACCESS * self.product
        convolution = max(traffic, self.room.butterfly_cost * length * math.log2(length))
        products = count * _PRODUCTS_PER_Y + 2 * shape.degree * _PRODUCTS_PER_G + shape.degree * _PRODUCTS_PER_DEGREE
        return products * self.product + math.ceil(count / shape.outputs) * convolution

    def cheapest(self, b1: int, low: int, b2: int, most_terms: float = math.inf) -> tuple[float, Shape, Span] | None:
        """None without the memory for any."""
        spans = ((shape, shape.span(b1, low, b2)) for shape in self._shapes if shape.terms <= most_terms)
        priced = ((self.of(shape, span.length), shape, span) for shape, span in spans)
        return min(priced, key=lambda offer: offer[0], default=None)

    def best_shape(self, span: Span, reached: int, most_terms: int) -> Shape | None:
        """For the rest of a span, whatever the shapes were that got it so far."""
        suited = (
            shape
            for shape in self._shapes
            if shape.spacing % span.ratio and shape.least_start <= reached and shape.terms <= most_terms
        )
        return min(suited, key=lambda shape: self.of(shape, span.b2 - reached), default=None)

    @functools.cached_property
    def _shapes(self) -> list[Shape]:
        return [shape for spacing in set(_SPACINGS) for shape in self._widest(spacing)]

    def _widest(self, spacing: int) -> Iterator[Shape]:
        """For the shortest few lengths of convolution that will do."""
        least = Shape(spacing, 1)
        if (spare := self.room.spectra - least.spectra) >= 0:
            for length in [one for one in self.room.lengths if one >= least.window][:3]:
                yield Shape(spacing, 1 + min(spare, length - least.window))
