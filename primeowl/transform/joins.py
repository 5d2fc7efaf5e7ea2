"""The joins of cl/arith/joins: their tables of weights, and how many bits they let a word hold.

docs/arithmetic.md derives the bounds and gives the measurements behind them.
"""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.parts.floats import Float, precise_weights
from primeowl.transform.parts.mersenne import Mersenne
from primeowl.transform.parts.part import Part, literal
from primeowl.transform.parts.prime import Prime
from primeowl.transform.tile import Indices

Fields = dict[str, NDArray[Any]]  # of a struct, in order

# That a test at the very top of a size meets one error, and so moves to the next size.
_CHANCE_OF_A_MOVE = 0.02
# The Gerbicz check finds a wrong digit. LL has no such net, so it stops short of one.
_ROUNDOFF, _CAREFUL_ROUNDOFF = 0.5, 0.4
_TYPICAL_BITS = 19
# Round-off's tail is that of a normal distribution over this share of the words, which have the least weights.
_TAIL_SHARE = 1 / 40
_ERROR_GROWTH = 0.53
# Standard deviations between zero and an overflow.
_DEVIATIONS, _CAREFUL_DEVIATIONS = 8.5, 11.0


def _convolution_log2(words: int) -> float:
    """A square's least favoured output has a deviation of at most 2**(2b + this), for random balanced digits."""
    return math.log2(math.sqrt(2 * words) * 2.25 / 12)


def narrow_carry_bits(words: int, careful: bool) -> float:
    """The most bits a word at which a carry fits in 32."""
    return 31 - math.log2(_CAREFUL_DEVIATIONS if careful else _DEVIATIONS) - _convolution_log2(words)


def _rounded_bits(words: int, careful: bool, error_log2: float) -> float:
    """With b bits a word, round-off's tail has a deviation of 2**(2b + error_log2) * words**_ERROR_GROWTH."""
    roundings = _TYPICAL_BITS * words * words * _TAIL_SHARE
    deviation = (_CAREFUL_ROUNDOFF if careful else _ROUNDOFF) / -NormalDist().inv_cdf(_CHANCE_OF_A_MOVE / roundings / 2)
    return (math.log2(deviation / words**_ERROR_GROWTH) - error_log2) / 2


def _capped(roundoff: float) -> float:
    return roundoff if 0 <= roundoff < 0.5 else 0.5  # NaN too


class Join(ABC):
    """An arithmetic at one size."""

    headers: tuple[str, ...]
    word_bytes: int  # of a StoredWord
    split_radices: tuple[int, ...] = ()  # that have a DFT of their own with fewer products, in cl/fft/dft
    fewest_bits = 8  # in a word
    stashed_bits = math.inf  # the most that stashed() keeps of a word

    def __init__(self, words: int, parts: Sequence[Part]) -> None:
        self.words, self.parts = words, parts
        self.constants: Mapping[str, int | str] = {}

    @abstractmethod
    def most_bits(self, careful: bool) -> float: ...

    @abstractmethod
    def roundoff(self, error: int) -> float:
        """An Error from the kernels, on the scale where 0.5 loses digits."""

    def row_fields(self, fractions: Indices) -> Fields:
        weights = {
            f"{way} {part.name}": part.row_weights(fractions, self.words, inverse=way == "inverse")
            for way in ("inverse", "forward")
            for part in self.parts
        }
        return weights | {"fraction": fractions.astype(np.int32)}

    def column_fields(self, fractions: Indices, bits: Indices, divisor: int, factors: int) -> Fields:
        """The inverse weights divide by `divisor`, and are for a product of so many `factors`."""
        weights = {
            f"{way} {part.name}": part.column_weights(fractions, self.words, by, factors)
            for way, by in (("inverse", divisor), ("forward", None))
            for part in self.parts
        }
        return weights | {"room": (self.words - 1 - fractions).astype(np.int32), "bits": bits.astype(np.int32)}


class Rounding(Join):
    headers = ("rounding.cl",)
    word_bytes = 4
    stashed_bits = 21

    _ERROR_LOG2 = -53.1
    _SHRINK_BITS = 100  # the data stays far below 2, which frees a bit for a persistent kernel

    def __init__(self, words: int) -> None:
        super().__init__(words, [Float(64)])

    def most_bits(self, careful: bool) -> float:
        return _rounded_bits(self.words, careful, self._ERROR_LOG2)

    def roundoff(self, error: int) -> float:
        return _capped(struct.unpack("<d", struct.pack("<II", 0, error))[0])

    def row_fields(self, fractions: Indices) -> Fields:
        *weights, fraction = super().row_fields(fractions).items()
        tails = (precise_weights(fractions, self.words, inverse=inverse)[1] for inverse in (True, False))
        inverse, forward = ((tail.view(np.int64) >> 32).astype(np.int32) for tail in tails)
        return dict([*weights, ("inverse tail", inverse), ("forward tail", forward), fraction, ("unused", 0 * inverse)])

    def column_fields(self, fractions: Indices, bits: Indices, divisor: int, factors: int) -> Fields:
        fields = super().column_fields(fractions, bits, divisor, factors)
        fields["inverse fp"] = np.ldexp(fields["inverse fp"], factors * self._SHRINK_BITS)
        fields["forward fp"] = np.ldexp(fields["forward fp"], -self._SHRINK_BITS)
        return fields | {"scale": np.ldexp(1.0, fields["bits"]), "inverse scale": np.ldexp(1.0, -fields["bits"])}


class Crt(Join):
    headers = ("integer_words.cl", "crt.cl")
    word_bytes = 8

    def __init__(self, words: int) -> None:
        super().__init__(words, [Mersenne(61), Mersenne(31)])

    def most_bits(self, careful: bool) -> float:
        return (61 + 31 - 1 - math.log2(_CAREFUL_DEVIATIONS) - _convolution_log2(self.words)) / 2

    def roundoff(self, error: int) -> float:
        return _capped(error / 2**31)


class FloatTop(Join):
    headers = ("integer_words.cl", "float_top.cl")
    split_radices = (9, 16)

    _ERROR_LOG2 = -23.9

    def __init__(self, words: int, first: Mersenne | Prime, second: Prime | None = None) -> None:
        residues = [first, second] if second else [first]
        self._modulus = math.prod(part.modulus for part in residues)
        super().__init__(words, [Float(32, self._modulus), *residues])
        self.word_bytes = 4 * len(residues)
        self.constants = {"LOWEST": first.name, "LOWEST_MODULUS": first.modulus, "HAS_SECOND": bool(second)}
        if second:
            self.fewest_bits = 20
            self.constants |= {
                "SECOND_MODULUS": second.modulus,
                "OVER_LOWEST_MODULUS": literal(second.reals(second.field.inverse(first.modulus))),
                "FEWEST_BITS": self.fewest_bits,
            }

    def most_bits(self, careful: bool) -> float:
        return _rounded_bits(self.words, careful, self._ERROR_LOG2 - math.log2(self._modulus))

    def roundoff(self, error: int) -> float:
        return _capped(struct.unpack("<f", struct.pack("<I", error))[0])
