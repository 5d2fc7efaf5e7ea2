"""Between bytes and gmpy2's limbs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core import limbs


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
