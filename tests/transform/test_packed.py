"""The host's half of packing."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.transform import packed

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
