"""Arithmetic in GF(q**2), for a prime q that is 7 modulo 8: on integers, or on arrays of them."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np

from primeowl.transform.tile import Indices

Complex = tuple[Any, Any]


@dataclass(frozen=True)
class Field:
    modulus: int  # under 2**31, or 2**61 - 1
    order: int  # of the generator; every root of unity in use is a power of that

    def product(self, a: Any, b: Any) -> Any:
        if self.modulus < 2**31:
            return a * b % self.modulus
        (a1, a0), (b1, b0) = divmod(a, 1 << 31), divmod(b, 1 << 31)  # halves that do not overflow an int64
        cross_high, cross_low = divmod(a1 * b0 + a0 * b1, 1 << 30)
        return (a0 * b0 % self.modulus + 2 * a1 * b1 + cross_high + (cross_low << 31)) % self.modulus

    def mul(self, a: Complex, b: Complex) -> Complex:
        real = self.product(a[0], b[0]) - self.product(a[1], b[1])
        return real % self.modulus, (self.product(a[0], b[1]) + self.product(a[1], b[0])) % self.modulus

    def power(self, base: Complex, exponent: int) -> Complex:
        result: Complex = (1, 0)
        for bit in f"{exponent:b}":
            result = self.mul(result, result)
            if bit == "1":
                result = self.mul(result, base)
        return result

    def balanced(self, values: Any) -> Any:
        half = self.modulus // 2
        return (values + half) % self.modulus - half

    def root_of_unity(self, order: int) -> Complex:
        return self.power(_generator(self), self.order // order)

    def powers(self, base: Complex, exponents: Indices, bound: int, factor: int = 1) -> Complex:
        """factor * base**exponent, for exponents from 0 to below `bound`."""
        step = math.isqrt(bound) + 1
        coarse, fine = np.divmod(exponents, step)
        a = self.product(self._first_powers(self.power(base, step), step), factor % self.modulus)[:, coarse]
        b = self._first_powers(base, step)[:, fine]
        return self.mul((a[0], a[1]), (b[0], b[1]))

    def roots(self, powers: Indices, order: int, factor: int = 1) -> Indices:
        """Times `factor` and balanced, with the real and imaginary parts along a new last axis."""
        roots = self.powers(self.root_of_unity(order), powers % order, order, factor)
        return np.asarray(self.balanced(np.stack(roots, axis=-1)))

    def odd_constants(self, order: int) -> list[Indices]:
        """The cosines, sines and ratios of cl/fft/dft/odd.cl, balanced."""
        real, imaginary = self.roots(np.arange(order), order).T.tolist()
        cosines, sines = real, [-part for part in imaginary]  # over the sine unit, -i
        if not any(imaginary):  # the roots are real, and the sine unit is 1
            half = self.inverse(2)
            cosines, sines = ([(real[k] + sign * real[-k]) * half for k in range(order)] for sign in (1, -1))
        outputs = range(1, order // 2 + 1)
        ratios = [sines[j * k % order] * self.inverse(sines[k]) for k in outputs for j in outputs]
        return [np.array(list(map(self.balanced, table)), np.int64) for table in (cosines, sines, ratios)]

    def inverse(self, value: int) -> int:
        return pow(value, -1, self.modulus)

    def _first_powers(self, base: Complex, count: int) -> Indices:
        table = np.array([[1], [0]], np.int64)
        while table.shape[1] < count:
            table = np.hstack([table, self.mul((table[0], table[1]), base)])
            base = self.mul(base, base)
        return table


@functools.cache
def _generator(field: Field) -> Complex:
    """Its eighth root is (1 - i) times that square root of a half which is a square itself, as the kernels assume."""
    modulus, order = field.modulus, field.order
    cosine = pow(field.inverse(2), (modulus + 1) // 4, modulus)
    primes = [prime for prime in range(3, 64) if order % prime == 0 and gmpy2.is_prime(prime)]
    candidates = (field.power((real, 1), (modulus**2 - 1) // order) for real in itertools.count(2))
    return next(
        root
        for root in candidates
        if field.power(root, order // 8) == (cosine, modulus - cosine)
        and all(field.power(root, order // prime) != (1, 0) for prime in primes)
    )
