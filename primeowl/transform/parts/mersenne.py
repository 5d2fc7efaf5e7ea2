"""The parts modulo the Mersenne primes 2**31 - 1 and 2**61 - 1. Their weights are rotations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.parts.field import Field
from primeowl.transform.tile import Indices

_ODD_ORDER = 63  # divides q - 1 in both fields


class Mersenne:
    def __init__(self, bits: int) -> None:
        self.bits, self.modulus = bits, (1 << bits) - 1
        self.name, self.header = f"m{bits}", f"m{bits}.cl"
        self.field = Field(self.modulus, _ODD_ORDER << bits)
        self.constants: Mapping[str, int | str] = {}

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        return self._multipliers(self.field.roots(powers, order, self.field.inverse(divisor)))

    def turns(self, order: int, count: int) -> NDArray[Any]:
        return self.roots(np.arange(count), order)

    def odd_constants(self, order: int) -> list[NDArray[Any]]:
        return list(map(self._multipliers, self.field.odd_constants(order)))

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        return ((-fractions if inverse else fractions) * pow(words, -1, self.bits) % self.bits).astype(np.int32)

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        """They divide by the divisor's power of two; the carry pass's twiddles divide by its odd part."""
        rotations: Indices = self.row_weights(fractions, words, inverse=divisor is not None)
        if divisor is None:
            return np.asarray((rotations - 1) % self.bits + 1)  # see m31_weigh()
        return np.asarray((rotations - (divisor & -divisor).bit_length() + 1) % self.bits)

    def _multipliers(self, balanced: Indices) -> NDArray[np.int32]:
        """Doubled for M31; for M61 a Limbs61, along a new last axis."""
        if self.bits == 31:
            return (2 * balanced).astype(np.int32)
        limbs = []
        for value in (balanced, self.field.balanced(self.field.product(balanced % self.modulus, 1 << 32))):
            high, low = np.divmod(value + (1 << 29), 1 << 30)
            limbs += [low - (1 << 29), high]
        return np.stack(limbs, axis=-1).astype(np.int32)
