"""The parts modulo the Mersenne primes 2**31 - 1 and 2**61 - 1. Their weights are rotations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.parts.field import Field
from primeowl.transform.tile import Indices

_ODD_ORDER = 63  # divides q - 1 in both fields


@dataclass(frozen=True)
class Mersenne:
    bits: int

    @property
    def name(self) -> str:
        return f"m{self.bits}"

    @property
    def header(self) -> str:
        return f"{self.name}.cl"

    @property
    def constants(self) -> Mapping[str, int | str]:
        return {}

    @property
    def modulus(self) -> int:
        return (1 << self.bits) - 1

    @property
    def field(self) -> Field:
        return Field(self.modulus, _ODD_ORDER << self.bits)

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        return self._multipliers(self.field.roots(powers, order, self.field.inverse(divisor)))

    def turn_literals(self, order: int) -> list[str]:
        roots = self.roots(np.arange(max(order // 4, 1)), order)
        return [f"{{{self._literal(real)}, {self._literal(imaginary)}}}" for real, imaginary in roots]

    def odd_literals(self, order: int) -> tuple[list[str], ...]:
        tables = (np.array(table, np.int64) for table in self.field.odd_constants(order))
        return tuple([self._literal(value) for value in self._multipliers(table)] for table in tables)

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

    def _literal(self, multiplier: Any) -> str:
        return str(multiplier) if self.bits == 31 else f"(int4)({', '.join(map(str, multiplier))})"
