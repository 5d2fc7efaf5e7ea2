"""The sizes and shapes that P-1 is offered."""

from dataclasses import replace

import pytest

from primeowl.core.model import Headroom
from primeowl.transform import occupancy
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import UnsuitableSizeError, candidates
from primeowl.transform.convolution import convolutions, spectrum_bytes
from primeowl.transform.target import CodePath, Target
from tests.harness import H100

P, M = 150_000_001, 1 << 20
SMALL_GPU = Target("other", True, "", 24, 256, 32 << 10, 8 << 30, 2 << 30, True, 1)


def offered(headroom, **options):
    return candidates(H100, P, arithmetic="fp64", path=CodePath.VENDOR, headroom=headroom, **options)


def test_a_multiplier_keeps_the_size_and_widens_the_carries():
    plain, tripling = offered(Headroom())[0], offered(Headroom(multiplier=3))[0]
    assert (plain.words, plain.narrow_carries, tripling.words, tripling.narrow_carries) == (8 * M, True, 8 * M, False)


def test_the_stash_goes_where_it_was_measured_to_gain():
    assert offered(Headroom(multiplier=3))[0].schedule.stashes
    for exponent in (200_000_033, 332_192_831):
        assert not candidates(H100, exponent, arithmetic="fp64", path=CodePath.VENDOR)[0].schedule.stashes


def test_sums_take_the_next_size_without_padding_whatever_fft_says():
    for fft in (None, "8M"):
        plans = offered(Headroom(terms=481), fft=fft)
        assert plans[0].words == 9 * M and all(spectrum_bytes(plan) < 1.01 * plan.data_bytes for plan in plans)
        assert not any(plan.layout.partitioned for plan in plans)
    assert offered(Headroom(terms=481), fft="10M")[0].words == 10 * M
    with pytest.raises(UnsuitableSizeError):
        offered(Headroom(terms=481), fft="4M")


@pytest.mark.parametrize(
    ("target", "path", "longest"),
    [
        (H100, CodePath.VENDOR, 1024),
        (replace(H100, architecture="sm_75"), CodePath.VENDOR, 512),
        (SMALL_GPU, CodePath.PORTABLE, 256),
        (replace(SMALL_GPU, max_group=64), CodePath.PORTABLE, 256),
    ],
)
def test_every_shape_fits_its_device(target, path, longest):
    for arithmetic, traits in ARITHMETICS.items():
        plan = candidates(target, traits.max_exponent(M // 4), arithmetic=arithmetic, path=path)[0]
        shapes = convolutions(plan, target)
        assert max(shapes) >= longest
        for length, shape in shapes.items():
            assert shape.length == length and shape.group <= target.max_group
            assert shape.cells * traits.element_bytes <= occupancy.group_local_bytes(plan, target)
            assert length // shape.radices[-1] * shape.bins % shape.group == 0, "the last stage has whole rounds"
