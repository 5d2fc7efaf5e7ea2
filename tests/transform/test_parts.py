"""Roots of unity against their definitions."""

import gmpy2
import numpy as np
import pytest

from primeowl.transform.parts.floats import Float
from primeowl.transform.parts.mersenne import Mersenne
from primeowl.transform.parts.prime import Prime


@pytest.mark.parametrize("order", [8, 15 << 18, 36 << 20])
def test_fp64_roots_are_correctly_rounded(order):
    powers = np.random.default_rng(order).integers(0, order, 300)
    with gmpy2.context(precision=200):
        exact = [gmpy2.root_of_unity(order, int(-power % order)) for power in powers]
        for got, want in zip(Float(64).roots(powers, order).view(complex).ravel(), exact, strict=True):
            assert abs(got.real - want.real) <= np.spacing(abs(got.real)) / 2 + 2**-75
            assert abs(got.imag - want.imag) <= np.spacing(abs(got.imag)) / 2 + 2**-75


def test_integer_roots_of_odd_order_are_real_and_primitive():
    for bits in (31, 61):
        real, imaginary = Mersenne(bits).field.root_of_unity(63)
        assert imaginary == 0
        assert [power for power in range(1, 64) if pow(real, power, 2**bits - 1) == 1] == [63]


@pytest.mark.parametrize("words", [2048, 9 << 19, 13 << 20, 15 << 20])
def test_a_primes_roots_are_primitive_and_conjugation_inverts_them(words):
    field, order = Prime(words).field, words // 2
    real, imaginary = root = field.root_of_unity(order)
    assert gmpy2.is_prime(field.modulus) and (real**2 + imaginary**2) % field.modulus == 1
    assert field.power(root, order // 4) == (0, field.modulus - 1)
    assert all(field.power(root, order // prime) != (1, 0) for prime in (3, 5, 13) if order % prime == 0)
