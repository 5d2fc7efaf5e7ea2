"""The part modulo a prime of 28 bits, which is chosen for the transform's size."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from primeowl.transform.parts.field import Field
from primeowl.transform.tile import Indices

# A lazy value, 8q, times a multiplier's two parts, 2 * 0.535q, over 2**32, must stay within q / 2.
LARGEST = int(2**31 / 8 / 1.07)
_R = 1 << 32


@functools.cache
def _largest_prime_below_a_multiple(of: int) -> int:
    return next(prime for prime in range(LARGEST // of * of - 1, 0, -of) if gmpy2.is_prime(prime))


@dataclass(frozen=True)
class Prime:
    words: int
    has_long_words: bool = False

    name = "q"
    header = "prime.cl"

    @property
    def modulus(self) -> int:
        """Its field has the transform's roots of unity, with norm 1."""
        return _largest_prime_below_a_multiple(self.words // 2)

    @property
    def field(self) -> Field:
        return Field(self.modulus, self.words // 2)

    @property
    def constants(self) -> Mapping[str, int | str]:
        return {
            "Q": self.modulus,
            "MINUS_OVER_Q": f"{-pow(self.modulus, -1, _R) % _R}u",
            "R_MOD_Q": f"({self.field.balanced(_R)})",
            "REAL_ONE": self.real_literal(1),
            "REAL_QUARTER": self.real_literal(self.field.inverse(4)),
        }

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        return self.field.roots(powers, order, _R * self.field.inverse(divisor)).astype(np.int32)

    def turn_literals(self, order: int) -> list[str]:
        powers = np.arange(max(order // 4, 1))
        pairs = zip(self.roots(powers, order), self.field.roots(powers, order)[:, 0].tolist(), strict=True)
        return [f"{{{{{real}, {imaginary}}}, {self.real_literal(cosine)}}}" for (real, imaginary), cosine in pairs]

    def odd_literals(self, order: int) -> tuple[list[str], ...]:
        return tuple([self.real_literal(value) for value in table] for table in self.field.odd_constants(order))

    def real_literal(self, value: int) -> str:
        return "{{{}, {}}}".format(*self._shoup(value))

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        return self._weights(fractions, inverse, _R).astype(np.int32)

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        if divisor is not None:
            pair = self._shoup(self._weights(fractions, True, _R ** (factors - 1) * self.field.inverse(divisor)))
        elif self.has_long_words:
            lower, upper = (self._weights(fractions, False, _R**power * self.field.inverse(4)) for power in (1, 2))
            pair = lower, upper
        else:
            pair = self._shoup(self._weights(fractions, False, self.field.inverse(4)))
        return np.stack(pair, axis=-1).astype(np.int32)

    def _weights(self, fractions: Indices, inverse: bool, factor: int) -> Indices:
        # The squares form a group of odd order that is coprime to the size, and 2 is one of them.
        root = pow(2, pow(-self.words if inverse else self.words, -1, self.modulus // 2), self.modulus)
        return np.asarray(self.field.balanced(self.field.powers((root, 0), fractions, self.words, factor)[0]))

    def _shoup(self, value: Any) -> tuple[Any, Any]:
        value = self.field.balanced(value)
        return value, (value * _R + self.modulus // 2) // self.modulus
