"""Linear-time arithmetic modulo 2**p - 1 on the host, and facts about Mersenne numbers."""

import gmpy2
from gmpy2 import mpz

from primeowl.core import limbs

# https://www.mersenne.org/primes/
KNOWN_PRIME_EXPONENTS = frozenset({
    2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279, 2203, 2281, 3217, 4253, 4423, 9689, 9941, 11213,
    19937, 21701, 23209, 44497, 86243, 110503, 132049, 216091, 756839, 859433, 1257787, 1398269, 2976221, 3021377,
    6972593, 13466917, 20996011, 24036583, 25964951, 30402457, 32582657, 37156667, 42643801, 43112609, 57885161,
    74207281, 77232917, 82589933, 136279841,
})  # fmt: skip


def modulus(exponent: int) -> mpz:
    return gmpy2.bit_mask(exponent)


def reduced(value: mpz, exponent: int) -> mpz:
    """The canonical form of a value that is not negative."""
    while value.bit_length() > exponent:
        value = low_bits(value, exponent) + (value >> exponent)
    return mpz(0) if value.bit_scan0() == exponent else value


def is_residue(value: mpz, exponent: int) -> bool:
    """Whether a chain of squarings can start from it: it fits, and is not zero in either form."""
    return bool(value.bit_length() <= exponent and reduced(value, exponent) != 0)


def rotated(value: mpz, shift: int, exponent: int) -> mpz:
    """value * 2**shift; the shift may be negative."""
    return reduced(value << shift % exponent, exponent)


def low_bits(value: mpz, count: int) -> mpz:
    return gmpy2.f_mod_2exp(value, count)


def res64(value: mpz) -> int:
    return int(low_bits(value, 64))


def byte_size(exponent: int) -> int:
    return -(-exponent // 8)


def packed(value: mpz, exponent: int) -> bytes:
    """The little-endian bytes that proofs hold and hash."""
    return limbs.to_array(value, byte_size(exponent)).tobytes()
