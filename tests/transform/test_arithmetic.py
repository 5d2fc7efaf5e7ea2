"""Sizes and their limits."""

import itertools

import pytest

from primeowl.engine.api import MAX_EXPONENT
from primeowl.transform.arithmetic import ARITHMETICS

M = 1 << 20


def largest_step(arithmetic, low, high):
    return max(b / a for a, b in itertools.pairwise(ARITHMETICS[arithmetic].sizes) if b > low and a < high)


def test_neighbouring_sizes_are_close():
    assert largest_step("fp64", 2 * M, 20 * M) <= 1.125
    assert largest_step("int", M, 12 * M) < 1.35


def test_from_70m_to_400m_the_limits_without_fp64_are_close():
    records = [record for record in ARITHMETICS.values() if record.uses_floats and not record.uses_fp64]
    limits = sorted(record.max_exponent(words) for record in records for words in record.sizes)
    assert max(b / a for a, b in itertools.pairwise(limits) if b > 70e6 and a < 400e6) <= 1.125


@pytest.mark.parametrize("arithmetic", ["fp64", "int"])
def test_ranges_leave_no_gap_up_to_the_largest_exponent(arithmetic):
    for smaller, larger in itertools.pairwise(ARITHMETICS[arithmetic].sizes):
        assert ARITHMETICS[arithmetic].min_exponent(larger) < ARITHMETICS[arithmetic].max_exponent(
            smaller, careful=True
        )
    assert ARITHMETICS[arithmetic].max_exponent(ARITHMETICS[arithmetic].sizes[-2], careful=True) > MAX_EXPONENT
