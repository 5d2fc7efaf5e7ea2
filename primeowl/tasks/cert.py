"""Proof certification: a chain of squarings from the server's start value, reported as a hash."""

import hashlib

from gmpy2 import mpz

from primeowl.core.mersenne import packed


def cert_hash(final: mpz, exponent: int) -> str:
    """PrimeNet reads the digest as one little-endian number."""
    return hashlib.sha3_256(packed(final, exponent)).digest()[::-1].hex()
