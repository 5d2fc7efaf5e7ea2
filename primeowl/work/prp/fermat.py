"""What the last residue of a base-3 Fermat test says about 2**p - 1, or about its cofactor."""

import math

import gmpy2
from gmpy2 import mpz

from primeowl.core.errors import CheckError
from primeowl.core.mersenne import modulus, reduced
from primeowl.runner.pacer import Pacer

BASE = mpz(3)


def fermat_residue(final: mpz, exponent: int) -> mpz:
    """3**(M - 1) mod M, from final = 3**(M + 1). It is the residue of types 1 and 5."""
    return third(third(final, exponent), exponent)


def third(power: mpz, exponent: int) -> mpz:
    """The power of 3 before this one, modulo M."""
    # For an even exponent 3 divides M and has no inverse. Both powers are 0 modulo that part of M.
    rest, threes = gmpy2.remove(modulus(exponent), 3)
    part = BASE**threes
    value = power // part
    multiple = -int(value % 3) * pow(int(rest % 3), -1, 3) % 3
    return part * ((value + multiple * rest) // 3)


def is_probable_prime(residue: mpz, exponent: int) -> bool:
    return bool(residue == 1 and gmpy2.is_prime(exponent))


def cofactor_is_probable_prime(pacer: Pacer, residue: mpz, factors: tuple[int, ...]) -> bool:
    """With F the product of the factors, whether residue = 3**(F - 1) modulo M / F."""
    product = math.prod(factors)

    def expected() -> mpz:
        with pacer.register(BASE) as reg:
            pacer.power(reg, product - 1)
            return pacer.engine.get(reg)

    # The Gerbicz check does not reach this power, so it is computed twice.
    value = expected()
    if value == 0 or value != expected():
        raise CheckError("two computations of the cofactor's verdict differ")
    return bool(reduced(abs(residue - value) * product, pacer.exponent) == 0)
