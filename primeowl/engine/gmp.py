"""The engine on gmpy2: exact, needs no device, and is the reference for the others."""

from itertools import count as naturals

import gmpy2
from gmpy2 import mpz, xmpz

from primeowl.core.mersenne import res64
from primeowl.engine.api import EngineInfo, Reg


class GmpEngine:
    def __init__(self, exponent: int) -> None:
        self.exponent = exponent
        self.info = EngineInfo("GMP", 0, "none", "CPU", f"gmpy2 {gmpy2.version()}", is_gpu=False)
        self._modulus = gmpy2.bit_mask(exponent)
        self._values: dict[Reg, mpz] = {}
        self._names = naturals()

    def new(self, value: int | mpz = 0) -> Reg:
        reg = Reg(next(self._names))
        self.set(reg, value)
        return reg

    def free(self, reg: Reg) -> None:
        del self._values[reg]

    def set(self, dst: Reg, value: int | mpz | xmpz) -> None:
        self._values[dst] = mpz(value) % self._modulus

    def get(self, src: Reg) -> mpz:
        return self._values[src]

    def res64(self, src: Reg) -> int:
        return res64(self._values[src])

    def copy(self, dst: Reg, src: Reg) -> None:
        self._values[dst] = self._values[src]

    def square(self, reg: Reg, count: int = 1) -> None:
        value = self._values[reg]
        for _ in range(count):
            value = self._fold(value * value)
        self._values[reg] = value

    def lucas(self, reg: Reg, count: int, shift: int = 0) -> None:
        value = self._values[reg]
        for _ in range(count):
            shift = 2 * shift % self.exponent
            value = self._fold(value * value) - (mpz(1) << (shift + 1) % self.exponent)
            if value < 0:
                value += self._modulus
        self._values[reg] = value

    def mul(self, dst: Reg, by: Reg) -> None:
        self._values[dst] = self._fold(self._values[dst] * self._values[by])

    def corrupt(self, reg: Reg) -> None:
        self.set(reg, self._values[reg].bit_flip(self.exponent // 2))

    def roundoff(self) -> float:
        return 0.0

    def wait(self) -> None:
        """Nothing is ever queued."""

    def close(self) -> None:
        self._values.clear()

    def _fold(self, product: mpz) -> mpz:
        """Reduce a product of two canonical values, using 2**p = 1."""
        folded = (product & self._modulus) + (product >> self.exponent)
        return folded - self._modulus if folded >= self._modulus else folded
