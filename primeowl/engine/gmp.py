"""The engine on gmpy2: exact, needs no device, and is the reference for the others."""

from collections.abc import Sequence
from itertools import chain, repeat
from itertools import count as naturals

import gmpy2
import psutil
from gmpy2 import mpz, xmpz

from primeowl.core.mersenne import reduced, res64
from primeowl.engine.api import Engine, EngineInfo, Reg, Room, Spectrum

_LENGTHS = tuple(1 << bits for bits in range(2, 11))
_CONVOLUTION_BITS = 1 << 26  # of a longer one's values; its product takes a second or two, and a stop waits for it
_BUTTERFLY_COST = 0.8


class GmpEngine(Engine):
    def __init__(self, exponent: int) -> None:
        self.exponent = exponent
        self.info = EngineInfo("GMP", 0, "none", "CPU", f"gmpy2 {gmpy2.version()}", is_gpu=False)
        self._modulus = gmpy2.bit_mask(exponent)
        self._values: dict[Reg, mpz] = {}
        self._spectra: list[mpz] = []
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

    def square_times(self, reg: Reg, multipliers: Sequence[int]) -> None:
        value = self._values[reg]
        for multiplier in multipliers:
            value = reduced(value * value * multiplier, self.exponent)
        self._values[reg] = value

    def mul(self, dst: Reg, by: Reg) -> None:
        self._values[dst] = self._fold(self._values[dst] * self._values[by])

    def add(self, dst: Reg, other: Reg) -> None:
        self.set(dst, self._values[dst] + self._values[other])

    def sub(self, dst: Reg, other: Reg) -> None:
        self.set(dst, self._values[dst] - self._values[other])

    def room(self, registers: int) -> Room:
        lengths = tuple(length for length in _LENGTHS if length <= max(16, _CONVOLUTION_BITS // self.exponent))
        fitting = psutil.virtual_memory().available // 4 // (self.exponent // 8 + 64) - registers
        return Room(max(0, fitting), lengths, _BUTTERFLY_COST)

    def new_spectra(self, count: int) -> list[Spectrum]:
        self._spectra = [mpz(0)] * count
        return list(map(Spectrum, range(count)))

    def prepare(self, dst: Spectrum, src: Reg) -> None:
        self._spectra[dst] = self._values[src]

    def mul_spectrum(self, dst: Reg, by: Spectrum, keep: Spectrum | None = None) -> None:
        if keep is not None:
            self.prepare(keep, dst)
        self._values[dst] = self._fold(self._values[dst] * self._spectra[by])

    def convolve(self, sums: Sequence[Spectrum], taps: Sequence[Spectrum], values: Sequence[Spectrum]) -> None:
        """By Kronecker's substitution."""
        both_ways = [*reversed(taps), *taps[1:]]
        bits = 2 * self.exponent + len(both_ways).bit_length()
        first, second = (gmpy2.pack([self._spectra[one] for one in each], bits) for each in (both_ways, values))
        found = gmpy2.unpack(first * second, bits)[len(both_ways) - 1 :]
        for spectrum, value in zip(sums, chain(found, repeat(mpz(0))), strict=False):
            self._spectra[spectrum] = reduced(value, self.exponent)

    def carry(self, dst: Reg, src: Spectrum) -> None:
        self._values[dst] = self._spectra[src]

    def roundoff(self) -> float:
        return 0.0

    def wait(self) -> None:
        """Nothing is ever queued."""

    def close(self) -> None:
        self._values.clear()
        self._spectra.clear()

    def _fold(self, product: mpz) -> mpz:
        """Reduce a product of two canonical values, using 2**p = 1."""
        folded = (product & self._modulus) + (product >> self.exponent)
        return folded - self._modulus if folded >= self._modulus else folded
