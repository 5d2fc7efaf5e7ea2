"""The plans offered for described devices."""

from dataclasses import replace

import pytest

from primeowl.core.errors import SettingError
from primeowl.transform import memory, occupancy, persistent
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates, requested_words
from primeowl.transform.target import CodePath, Target
from primeowl.transform.twiddles import TwiddleLayout
from tests.harness import H100
from tests.kernels.plans import changed

M = 1 << 20
GEFORCE = replace(H100, architecture="sm_86", compute_units=28)
SMALL_GPU = Target("other", True, "", 24, 256, 32 << 10, 8 << 30, 2 << 30, True, 1)
RADEON = replace(SMALL_GPU, vendor="amd", architecture="gfx906", compute_units=60, local_bytes=64 << 10)
CPU = replace(SMALL_GPU, is_gpu=False, compute_units=2, vector_doubles=4)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize(
    ("target", "path"),
    [
        (H100, CodePath.VENDOR),
        (H100, CodePath.PORTABLE),
        (GEFORCE, CodePath.VENDOR),
        (RADEON, CodePath.VENDOR),
        (SMALL_GPU, CodePath.PORTABLE),
        (SMALL_GPU, CodePath.CONSERVATIVE),
        (CPU, CodePath.PORTABLE),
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
            assert max(tile.group + tile.producers for tile in (plan.carry, plan.square)) <= target.max_group
            assert plan.nvidia or memory.local_bytes(plan) <= target.local_bytes
            assert memory.local_bytes(plan) <= occupancy.group_local_bytes(plan, target)
            if plan.schedule.persistent_groups:  # or it would wait for ever
                assert (
                    plan.schedule.persistent_groups
                    <= occupancy.groups_at_once(plan, plan.carry, target) * target.compute_units
                )


@pytest.mark.parametrize("target", [H100, replace(H100, architecture="sm_80", compute_units=108)])
def test_the_twiddles_of_a_plan_with_producers_fit_their_room(target):
    exponents = (ARITHMETICS["fp64"].max_exponent(words) for words in ARITHMETICS["fp64"].sizes if words > M)
    plans = [plan for p in exponents for plan in candidates(target, p, arithmetic="fp64", path=CodePath.VENDOR)]
    plans = [plan for plan in plans if plan.square.producers]
    assert plans
    for plan in plans:
        twiddle_bytes = 16 * persistent.square_tables(plan) * TwiddleLayout(plan).square_own
        buffer_bytes = max(memory.buffer_bytes(plan, tile) for tile in (plan.carry, plan.square))
        assert memory.room_bytes(plan, plan.square) == 2 * buffer_bytes + twiddle_bytes
        assert persistent.items(plan) * plan.carry.registers <= 1 << 16


def test_partitions_are_for_an_h100s_large_sizes_and_are_timed_against_the_plain_layout():
    def plans(target, exponent):
        return candidates(target, exponent, arithmetic="fp64", path=CodePath.VENDOR)

    first, second, *_ = plans(H100, 150_000_001)
    assert first.layout.partitioned and second == changed(first, partitioned=False)
    h200 = replace(H100, memory_bytes=140 << 30)
    assert not any(plan.layout.partitioned for plan in plans(h200, 150_000_001) + plans(H100, 77_936_863))


@pytest.mark.parametrize(("target", "place"), [(H100, 0), (SMALL_GPU, 1)])
def test_a_portable_walk_reads_ahead_untimed_only_where_its_registers_are_known_to_be_there(target, place):
    plans = candidates(target, 150_000_001, arithmetic="fp64", path=CodePath.PORTABLE)
    assert [at for at, plan in enumerate(plans) if plan.schedule.reads_ahead] == [place]
    assert not any(
        plan.schedule.reads_ahead for plan in candidates(CPU, 10**8, arithmetic="int", path=CodePath.PORTABLE)
    )


@pytest.mark.parametrize(
    ("target", "exponent", "wave"), [(H100, 150_000_001, 264), (H100, 77_936_863, 0), (GEFORCE, 150_000_001, 0)]
)
def test_groups_prefetch_only_data_that_outgrows_a_large_cache(target, exponent, wave):
    assert candidates(target, exponent, arithmetic="fp32+m31", path=CodePath.VENDOR)[0].schedule.wave == wave


def test_what_a_device_lacks_gives_no_plans():
    assert candidates(replace(CPU, has_fp64=False), 10**6, arithmetic="fp64", path=CodePath.PORTABLE) == []
    assert candidates(SMALL_GPU, 10**6, arithmetic="fp64", path=CodePath.VENDOR) == []
    assert candidates(H100, 127, arithmetic="fp64", path=CodePath.VENDOR) == []


def test_a_careful_test_leaves_a_size_sooner():
    exponent = ARITHMETICS["fp64"].max_exponent(4 * M)
    assert candidates(H100, exponent, arithmetic="fp64", path=CodePath.VENDOR, careful=True)[0].words > 4 * M


@pytest.mark.parametrize(
    ("text", "words"),
    [("4M", 4 * M), ("7.5m", 15 * M // 2), ("512K", M // 2), ("1K:13:256", 13 * M // 2), ("1:512:8:256:202", 2 * M)],
)
def test_fft_sizes_as_users_write_them(text, words):
    assert requested_words(text) == words


def test_fft_takes_the_name_of_a_plan():
    plan = candidates(H100, 77936867, arithmetic="fp64", path=CodePath.VENDOR, wide=True)[5]
    assert candidates(H100, 77936867, arithmetic="fp64", path=CodePath.VENDOR, fft=plan.spec) == [plan]


@pytest.mark.parametrize("fft", ["", "big", "1:2", "2M", "64M", "999999M", "4M; rm", "-4M"])
def test_an_fft_that_cannot_work_is_refused(fft):
    with pytest.raises(SettingError, match="-fft"):
        candidates(H100, 77936867, arithmetic="fp64", path=CodePath.VENDOR, fft=fft)
