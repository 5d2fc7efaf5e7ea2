"""The part modulo a prime of 28 bits, which is chosen for the transform's size."""

import functools
from collections.abc import Mapping
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from primeowl.transform.parts.field import Field
from primeowl.transform.parts.part import literal
from primeowl.transform.tile import Indices

# A lazy value, 8q, times a multiplier's two parts, 2 * 0.535q, over 2**32, must stay within q / 2.
LARGEST = int(2**31 / 8 / 1.07)
_R = 1 << 32


@functools.cache
def _largest_prime_below_a_multiple(of: int) -> int:
    return next(prime for prime in range(LARGEST // of * of - 1, 0, -of) if gmpy2.is_prime(prime))


class Prime:
    name, header = "q", "prime.cl"

    def __init__(self, words: int, *, has_long_words: bool = False) -> None:
        self._words, self._has_long_words = words, has_long_words
        self.modulus = _largest_prime_below_a_multiple(words // 2)
        self.field = Field(self.modulus, words // 2)  # it has the transform's roots of unity, with norm 1
        self.constants: Mapping[str, int | str] = {
            "Q": self.modulus,
            "MINUS_OVER_Q": f"{-pow(self.modulus, -1, _R) % _R}u",
            "R_MOD_Q": f"({self.field.balanced(_R)})",
            "REAL_ONE": literal(self.reals(1)),
            "REAL_QUARTER": literal(self.reals(self.field.inverse(4))),
        }

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        return self.field.roots(powers, order, _R * self.field.inverse(divisor)).astype(np.int32)

    def turns(self, order: int, count: int) -> NDArray[Any]:
        real, imaginary = self.field.roots(np.arange(count), order).T
        return self.reals(np.stack([imaginary, real + imaginary, real - imaginary], axis=1))

    def odd_constants(self, order: int) -> list[NDArray[Any]]:
        return list(map(self.reals, self.field.odd_constants(order)))

    def reals(self, values: Indices | int) -> NDArray[np.int32]:
        """In Shoup's form, along a new last axis."""
        balanced = self.field.balanced(values)
        return np.stack([balanced, (balanced * _R + self.modulus // 2) // self.modulus], axis=-1).astype(np.int32)

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        return self._weights(fractions, inverse, _R).astype(np.int32)

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        if divisor is not None:
            return self.reals(self._weights(fractions, True, _R ** (factors - 1) * self.field.inverse(divisor)))
        if not self._has_long_words:
            return self.reals(self._weights(fractions, False, self.field.inverse(4)))
        halves = [self._weights(fractions, False, _R**power * self.field.inverse(4)) for power in (1, 2)]
        return np.stack(halves, axis=-1).astype(np.int32)

    def _weights(self, fractions: Indices, inverse: bool, factor: int) -> Indices:
        # The squares form a group of odd order that is coprime to the size, and 2 is one of them.
        root = pow(2, pow(-self._words if inverse else self._words, -1, self.modulus // 2), self.modulus)
        return np.asarray(self.field.balanced(self.field.powers((root, 0), fractions, self._words, factor)[0]))
