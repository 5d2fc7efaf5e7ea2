"""Arithmetic on the host, and counts of errors."""

import gmpy2
from gmpy2 import mpz
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS, reduced, rotated
from primeowl.core.model import ErrorCounts

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@seeded
@given(st.integers(2, 300), st.integers(0, 2**700), st.integers(-1000, 1000))
def test_host_arithmetic(exponent, value, shift):
    modulus = 2**exponent - 1
    assert reduced(mpz(value), exponent) == value % modulus
    assert reduced(mpz(value * modulus), exponent) == 0
    assert rotated(mpz(value), shift, exponent) == value * pow(2, shift, modulus) % modulus


def test_error_code_counters_stick_at_their_maximum():
    assert ErrorCounts(jacobi=1).code == "00000010"
    assert ErrorCounts(gerbicz=1).code == "00100000"
    assert ErrorCounts(roundoff=2, repeated=1, zero=5).code == "01004200"
    assert ErrorCounts(jacobi=99, roundoff=99, gerbicz=99).code == "00F03FF0"


def test_known_primes_are_prime_and_complete_where_that_is_quick_to_see():
    found = {p for p in range(3, 1300) if gmpy2.is_prime(p) and gmpy2.is_prime(2**p - 1)}
    assert found == {p for p in KNOWN_PRIME_EXPONENTS if 2 < p < 1300}
    assert len(KNOWN_PRIME_EXPONENTS) == 52
    assert all(map(gmpy2.is_prime, KNOWN_PRIME_EXPONENTS))
