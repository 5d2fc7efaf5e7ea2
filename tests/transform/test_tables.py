"""Roots of unity against their definitions, and the host's half of packing."""

import gmpy2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core import limbs
from primeowl.transform import packed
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


LONGS = st.sampled_from([0, 1, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.lists(LONGS, min_size=3, max_size=3),
    st.lists(st.sampled_from([-1, 0, 1]) | st.integers(-(2**60), 2**60), min_size=4, max_size=4),
    st.sampled_from([0, 1, 70, 1023]),
)
def test_leftovers_carry_through_any_run_of_bits(pattern, leftovers, top_bits):
    exponent = 3 * 64 * packed.CHUNK + top_bits
    packing = packed.Packing(exponent)
    data = np.zeros(packing.longs, np.uint64)
    data[: 4 * packed.CHUNK] = ([pattern[0], pattern[1]] + [pattern[2]] * (packed.CHUNK - 2)) * 4
    expected = int.from_bytes(data.tobytes(), "little")
    for chunk, leftover in enumerate(leftovers):
        data[packing.chunks * packed.CHUNK + chunk] = leftover % 2**64
        expected += leftover << 64 * packed.CHUNK * (chunk + 1)
    expected %= 2**exponent - 1
    ends = np.concatenate([data[start : start + length] for start, length in packing.ends()])
    assert packing.low_bits(ends) in (None, expected % 2**64)
    assert packing.number(data) == expected


@settings(derandomize=True)
@given(st.binary(max_size=40))
def test_bytes_round_trip_through_limbs(data):
    value = limbs.from_bytes(data)
    assert value == int.from_bytes(data, "little")
    assert limbs.to_array(value, len(data)).tobytes() == data


@pytest.mark.parametrize("value", [-1, 256])
def test_a_value_that_does_not_fit_is_refused(value):
    with pytest.raises(OverflowError):
        limbs.to_array(value, 1)
