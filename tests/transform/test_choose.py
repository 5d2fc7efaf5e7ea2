"""Sizes, their limits, and the plans offered for described devices."""

import itertools
from dataclasses import replace

import pytest

from primeowl.core.errors import SettingError
from primeowl.engine.api import MAX_EXPONENT
from primeowl.transform import occupancy
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates, requested_words
from primeowl.transform.target import Path, Target
from primeowl.transform.twiddles import TwiddleLayout
from tests.harness import H100

M = 1 << 20
GEFORCE = replace(H100, architecture="sm_86", compute_units=28)
SMALL_GPU = Target("other", True, "", 24, 256, 32 << 10, 8 << 30, 2 << 30, True, 1)
RADEON = replace(SMALL_GPU, vendor="amd", architecture="gfx906", compute_units=60, local_bytes=64 << 10)
CPU = replace(SMALL_GPU, is_gpu=False, compute_units=2, vector_doubles=4)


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


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize(
    ("target", "path"),
    [
        (H100, Path.VENDOR),
        (GEFORCE, Path.VENDOR),
        (RADEON, Path.VENDOR),
        (SMALL_GPU, Path.PORTABLE),
        (SMALL_GPU, Path.CONSERVATIVE),
        (CPU, Path.PORTABLE),
    ],
)
def test_every_size_has_plans_that_fit_the_device(target, path, arithmetic):
    for words in ARITHMETICS[arithmetic].sizes:
        exponent = ARITHMETICS[arithmetic].max_exponent(words)
        plans = candidates(target, exponent, arithmetic=arithmetic, path=path)
        assert plans[0].words == words
        assert len({plan.spec for plan in plans}) == len(plans)
        for plan in plans:
            assert plan.min_exponent() <= exponent <= plan.max_exponent()
            assert max(tile.group + tile.porters for tile in (plan.carry, plan.square)) <= target.max_group
            assert target.vendor == "nvidia" or plan.local_bytes <= target.local_bytes
            assert plan.local_bytes <= occupancy.group_local_bytes(plan, target)
            assert plan.carry.porters or plan.carry_tiles % plan.walk == 0
            if plan.resident:  # or it would wait for ever
                assert plan.resident <= occupancy.groups_at_once(plan, plan.carry, target) * target.compute_units
                assert plan.walk == 1 or plan.carry_groups <= plan.resident
            assert plan.carry.stride(0) % plan.row_block == plan.square.stride(0) % plan.column_block == 0


@pytest.mark.parametrize("target", [H100, replace(H100, architecture="sm_80", compute_units=108)])
def test_plans_with_porters_are_ones_that_the_kernels_can_run(target):
    exponents = (ARITHMETICS["fp64"].max_exponent(words) for words in ARITHMETICS["fp64"].sizes if words > M)
    plans = (plan for p in exponents for plan in candidates(target, p, arithmetic="fp64", path=Path.VENDOR, wide=True))
    with_porters = [plan for plan in plans if plan.carry.porters]
    assert with_porters
    for plan in with_porters:
        assert plan.walk > 1 and plan.turns == 1 and plan.near_tables
        assert plan.max_exponent() <= 21 * plan.words  # or a stashed word would lose bits
        assert bool(plan.resident) == bool(plan.square.porters)
        for tile in (plan.carry, plan.square) if plan.resident else (plan.carry,):
            assert tile.last == 2 and tile.within_warp(1)  # a crew has no barrier of its own
            assert tile.group % 32 == tile.porters % 32 == tile.units(0) % 32 == 0  # no warp splits
            assert plan.items(tile) * tile.registers <= 1 << 16
        if plan.resident:
            assert TwiddleLayout(plan).square_own <= plan.square.group  # the crew fetches one each
            assert TwiddleLayout(plan).square_own <= plan.items(plan.carry)  # none fetches before that pass is over
            twiddle_bytes = 16 * plan.square_tables * TwiddleLayout(plan).square_own
            shelf_bytes = max(map(plan.shelf_bytes, (plan.carry, plan.square)))
            assert plan.room_bytes(plan.square) == 2 * shelf_bytes + twiddle_bytes
            assert plan.resident_items * plan.carry.registers <= 1 << 16
        if plan.halves:  # offsets add up without carrying into the half's bit, and every rank has tiles
            assert plan.square.stride(0).bit_count() == 1 and plan.carry.stride(0) % (2 * plan.row_block) == 0
            assert plan.square_groups == plan.resident


def test_halves_are_for_an_h100s_large_sizes_and_are_timed_against_the_plain_layout():
    def plans(target, exponent):
        return candidates(target, exponent, arithmetic="fp64", path=Path.VENDOR)

    first, second, *_ = plans(H100, 150_000_001)
    assert first.halves and second == replace(first, halves=False)
    h200 = replace(H100, memory_bytes=140 << 30)
    assert not any(plan.halves for plan in plans(h200, 150_000_001) + plans(H100, 77_936_863))


def test_what_a_device_lacks_gives_no_plans():
    assert candidates(replace(CPU, has_fp64=False), 10**6, arithmetic="fp64", path=Path.PORTABLE) == []
    assert candidates(SMALL_GPU, 10**6, arithmetic="fp64", path=Path.VENDOR) == []
    assert candidates(H100, 127, arithmetic="fp64", path=Path.VENDOR) == []


def test_a_careful_test_leaves_a_size_sooner():
    exponent = ARITHMETICS["fp64"].max_exponent(4 * M)
    assert candidates(H100, exponent, arithmetic="fp64", path=Path.VENDOR, careful=True)[0].words > 4 * M


@pytest.mark.parametrize(
    ("text", "words"),
    [("4M", 4 * M), ("7.5m", 15 * M // 2), ("512K", M // 2), ("1K:13:256", 13 * M // 2), ("1:512:8:256:202", 2 * M)],
)
def test_fft_sizes_as_users_write_them(text, words):
    assert requested_words(text) == words


def test_fft_takes_the_name_of_a_plan():
    plan = candidates(H100, 77936867, arithmetic="fp64", path=Path.VENDOR, wide=True)[5]
    assert candidates(H100, 77936867, arithmetic="fp64", path=Path.VENDOR, fft=plan.spec) == [plan]


@pytest.mark.parametrize("fft", ["", "big", "1:2", "2M", "64M", "999999M", "4M; rm", "-4M"])
def test_an_fft_that_cannot_work_is_refused(fft):
    with pytest.raises(SettingError, match="-fft"):
        candidates(H100, 77936867, arithmetic="fp64", path=Path.VENDOR, fft=fft)
