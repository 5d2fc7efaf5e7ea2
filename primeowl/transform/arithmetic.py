"""The arithmetics. Each is a record of its parts and their join, its sizes and its costs."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.core.model import NO_HEADROOM, Headroom
from primeowl.transform import joins
from primeowl.transform.joins import Fields, Join
from primeowl.transform.parts.mersenne import Mersenne
from primeowl.transform.parts.prime import Prime
from primeowl.transform.tile import Indices

_SMALLEST, _FINE_FROM = 1 << 11, 1 << 19  # words
_COARSE_STEPS = (16, 24)
_ALL_STEPS = (16, 18, 20, 22, 24, 26, 28, 30)


@dataclass(frozen=True)
class Arithmetic:
    name: str  # in results
    letter: str  # in a plan's name
    join: Callable[[int], Join]  # at a size
    steps: tuple[int, ...]  # its sizes in an octave, in sixteenths of the octave's start
    largest: int  # words
    cost: float  # microseconds a squaring for each 1M words, on an H100
    element_bytes: int = 16
    factor_bytes: int = 16
    uses_fp64: bool = False
    uses_floats: bool = True
    has_real_odd_roots: bool = False  # which conjugation does not invert

    @property
    def full_values(self) -> int:
        """What a work-item can hold in 128 registers."""
        return 16 if self.element_bytes == 16 else 8

    @functools.cached_property
    def sizes(self) -> list[int]:
        octaves = (_SMALLEST << bits for bits in range(self.largest.bit_length()))
        every = (
            start * step // 16
            for start in octaves
            for step in self.steps
            if start >= _FINE_FROM or step in _COARSE_STEPS
        )
        limits = {words: self.max_exponent(words) for words in every if words <= self.largest}
        # A size whose prime is small can hold less than the one before it.
        return [words for words, limit in limits.items() if limit == max(v for k, v in limits.items() if k <= words)]

    def max_exponent(
        self, words: int, *, careful: bool = False, narrow_carries: bool = False, headroom: Headroom = NO_HEADROOM
    ) -> int:
        """A sum grows as the root of its terms, and no check covers it. A multiplier only adds to the carries."""
        careful, sum_bits = careful or headroom.terms > 1, math.log2(headroom.terms) / 2
        carry_bits = joins.narrow_carry_bits(words, careful) if narrow_carries else math.inf
        carry_bits -= max(sum_bits, math.log2(headroom.multiplier))
        return int(words * min(self.join(words).most_bits(careful) - sum_bits / 2, carry_bits))

    def min_exponent(self, words: int, headroom: Headroom = NO_HEADROOM) -> int:
        """Below half the size's logarithm, two words are too few to absorb a carry."""
        more_bits = max(math.log2(headroom.multiplier), math.log2(headroom.terms) / 4)  # for larger carries
        return math.ceil(words * max(math.log2(words) / 2 + more_bits, self.join(words).fewest_bits))

    def roots(self, words: int, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        """One Root for each power of the root of unity of that order, over `divisor`."""
        fields = {part.name: part.roots(powers, order, divisor) for part in self.join(words).parts}
        return structs(fields, powers.ndim, alignment=16)


def structs(fields: Fields, dimensions: int, alignment: int = 1) -> NDArray[Any]:
    """An array of that many dimensions, whose entries are structs. A field's further dimensions lie within it."""
    packed = np.dtype([(name, values.dtype, values.shape[dimensions:]) for name, values in fields.items()])
    padding = [("padding", "u1", -packed.itemsize % alignment)]
    table = np.zeros(next(iter(fields.values())).shape[:dimensions], packed.descr + padding)
    for name, values in fields.items():
        table[name] = values
    return table


_M = 1 << 20
# The largest sizes of the first two leave one for the largest exponent to move to. The Mersenne fields have no roots
# of order 5 or 13, and their odd roots do not pair rows as a float's do. Above 24M words few primes suit a size.
ARITHMETICS = {
    "fp64": Arithmetic("FP64", "", joins.Rounding, _ALL_STEPS, largest=88 * _M, cost=12, uses_fp64=True),
    "int": Arithmetic(
        "M31+M61",
        "i",
        joins.Crt,
        (16, 18, 24, 28),
        largest=42 * _M,
        cost=62,
        element_bytes=24,
        factor_bytes=48,
        uses_floats=False,
        has_real_odd_roots=True,
    ),
    "fp32+m31": Arithmetic(
        "FP32+M31", "e", lambda words: joins.FloatTop(words, Mersenne(31)), (16,), largest=64 * _M, cost=21
    ),
    # 14M words have only a small prime, and 13.5M close the gap that it leaves.
    "fp32+q": Arithmetic(
        "FP32+Q28",
        "q",
        lambda words: joins.FloatTop(words, Prime(words)),
        tuple(sorted((*_ALL_STEPS, 27))),
        largest=24 * _M,
        cost=20.5,
    ),
    "fp32+m31+q": Arithmetic(
        "FP32+M31+Q28",
        "eq",
        lambda words: joins.FloatTop(words, Mersenne(31), Prime(words, has_long_words=True)),
        (16,),
        largest=16 * _M,  # 32M words have no prime
        cost=44,
        element_bytes=24,
        factor_bytes=32,
    ),
}
