"""Every kernel against gmpy2: every radix, every way between work-groups, and both ends of a size's range."""

from dataclasses import replace

import gmpy2
import numpy as np
import pyopencl
import pytest

from primeowl.core.errors import DeviceError
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform import layout
from primeowl.transform.plan import Plan
from primeowl.transform.target import Path
from primeowl.transform.tile import Tile


def shared(arithmetic, carry, lines, square=(4, 4, 2), group=32, **options):
    return Plan(arithmetic, Path.PORTABLE, Tile(carry, lines, group), Tile(square, 2, group), **options)


def vectors(carry, lines, square, **options):
    tiles = Tile(carry, lines, 1), Tile(square, 2, 1)
    return Plan("fp64", Path.PORTABLE, *tiles, lanes=square[0], row_block=2, column_block=lines, **options)


BLOCKS = {"row_block": 2, "column_block": 2}
PLANS = [
    shared("fp64", (16, 8), 2, (16, 8), **BLOCKS, fold_rows=True, near_tables=True, narrow_carries=True),
    shared("fp64", (18, 2, 2), 4, row_block=2, column_block=4, fold_rows=True, walk=4, turns=2),
    shared("fp64", (15, 4), 1, (2, 8, 2, 2), turns=4, near_tables=True),
    shared("fp64", (12, 2), 8, middle=4, column_block=8),
    vectors((3, 5, 4), 2, (8, 2, 4), walk=2, narrow_carries=True),
    vectors((7, 4), 1, (4, 8, 4), walk=8),
    vectors((11, 4), 2, (4, 4)),
    vectors((13, 2), 2, (8, 4)),
    vectors((20, 14, 2), 1, (4, 4)),
    vectors((10, 6, 4), 1, (4, 4)),
    shared("int", (8, 4), 2, (8, 4), **BLOCKS, walk=2, turns=3),
    shared("int", (9, 2), 1, (16, 2), middle=2, turns=6),
    shared("int", (6, 7, 2), 1, (4, 2)),
    shared("fp32+m31", (16, 8), 2, (16, 8), **BLOCKS, fold_rows=True, near_tables=True),
    shared("fp32+q", (13, 4), 2, (10, 16, 2), **BLOCKS, turns=2, narrow_carries=True),
    shared("fp32+m31+q", (8, 4), 2, (8, 4), **BLOCKS, walk=2, turns=3),
    shared("fp32+q", (9, 8), 1, (15, 4, 2), middle=2),
]


def transcript(engine):
    """The values that every operation gives, on dense numbers and on those whose carries run far."""
    exponent = engine.exponent
    state = gmpy2.random_state(exponent)
    x, y = (engine.new(gmpy2.mpz_urandomb(state, exponent)) for _ in range(2))
    steps = [
        lambda: None,
        lambda: engine.square(x),
        lambda: engine.square(x, 5),
        lambda: engine.mul(x, y),
        lambda: engine.mul(x, y),
        lambda: engine.square(y),
        lambda: engine.mul(x, y),
        lambda: engine.mul(x, x),
        lambda: engine.mul(x, x),
        lambda: engine.lucas(x, 3),
        lambda: engine.lucas(x, 40, exponent // 3),
        lambda: engine.lucas(x, 1, exponent // 2),
        lambda: engine.corrupt(x),
        lambda: engine.copy(x, y),
    ]
    for value in (0, 1, -1, -(2**70), 2 ** (exponent - 1), 2**exponent - 1, 2 ** (exponent // 2) - 1):
        steps += [lambda value=value: engine.set(x, value), lambda: engine.lucas(x, 1)]
    values = []
    for step in steps:
        step()
        values.append((engine.get(x), engine.res64(x), engine.res64(y)))
    return values


def wrong_steps(engine):
    pairs = zip(transcript(engine), transcript(GmpEngine(engine.exponent)), strict=True)
    return [step for step, (got, expected) in enumerate(pairs) if got != expected]


@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: plan.spec)
def test_operations_match_gmpy2_over_the_whole_range(device, plan):
    whole_bits = plan.max_exponent() // plan.words * plan.words
    for exponent in (plan.min_exponent(), whole_bits, plan.max_exponent()):
        engine = OpenCLEngine(device, plan, exponent)
        assert wrong_steps(engine) == []
        roundoff = engine.roundoff()
    assert 0.05 < roundoff < 0.42, "the limit is neither wasteful nor reckless"
    assert engine.roundoff() == 0


@pytest.mark.parametrize("plan", [PLANS[0], PLANS[10], PLANS[13]], ids=lambda plan: plan.arithmetic)
def test_too_many_bits_show_as_roundoff(device, plan):
    exponent = plan.max_exponent() + 3 * plan.words // 2
    engine = OpenCLEngine(device, plan, exponent)
    engine.lucas(engine.new(gmpy2.mpz_urandomb(gmpy2.random_state(1), exponent)), 3)
    assert engine.roundoff() > 0.49


@pytest.mark.parametrize("plan", [PLANS[0], PLANS[4], PLANS[13]], ids=lambda plan: plan.spec)
def test_no_wrong_square_hides_from_the_watch(device, plan):
    """Just past the limit only a word or two goes wrong, whose rounding then shows as nearly a half."""
    watched = []
    for step in range(60):
        exponent = plan.max_exponent() + plan.words * (20 + step // 2) // 50 + step
        engine = OpenCLEngine(device, replace(plan, narrow_carries=False), exponent)
        value = gmpy2.mpz_urandomb(gmpy2.random_state(step), exponent)
        engine.square(reg := engine.new(value))
        roundoff = engine.roundoff()
        if engine.get(reg) != value**2 % gmpy2.bit_mask(exponent):
            watched.append(roundoff)
    assert len(watched) > 10 and min(watched) > 0.4


@pytest.mark.parametrize("narrow", [False, True])
def test_a_narrow_carry_that_overflows_shows_as_roundoff(device, narrow):
    """Equal digits pile up in every output, and round well all the same."""
    plan = replace(PLANS[13], narrow_carries=narrow)
    engine = OpenCLEngine(device, plan, exponent := 18 * plan.words + 1)
    value = sum(gmpy2.bit_mask(17) << -(-word * exponent // plan.words) for word in range(plan.words))
    engine.square(reg := engine.new(value))
    assert (engine.roundoff() > 0.49) == narrow
    assert (engine.get(reg) == value**2 % gmpy2.bit_mask(exponent)) != narrow


@pytest.mark.parametrize("plan", [PLANS[index] for index in (0, 3, 4, 11)], ids=lambda plan: plan.spec)
def test_an_engine_takes_no_more_memory_than_its_plan_says(device, monkeypatch, plan):
    sizes, allocate = [], pyopencl.Buffer

    def counted(*arguments, **options):
        sizes.append((buffer := allocate(*arguments, **options)).size)
        return buffer

    monkeypatch.setattr(pyopencl, "Buffer", counted)
    engine = OpenCLEngine(device, plan, plan.max_exponent())
    assert sum(sizes) <= plan.engine_bytes
    sizes.clear()
    for _ in range(3):
        x, y = engine.new(3), engine.new(5)
        engine.mul(x, y)
        assert engine.get(x) == 15
        engine.free(x)
        engine.free(y)
    assert sizes == [plan.register_bytes] * 2


def test_a_full_size_group_on_pocl(pocl):
    plan = replace(shared("fp64", (16, 16, 4), 4, (4, 4), group=256, near_tables=True), square=Tile((4, 4), 2, 32))
    assert wrong_steps(OpenCLEngine(pocl, plan, plan.max_exponent())) == []


# The carry pass's 64 units are two and two thirds for each porter; the square pass's leave some idle.
TILES = Tile((3, 8, 4), 2, 24, porters=24), Tile((7, 4, 2), 2, 32, porters=32)
PORTERS = Plan("fp64", Path.PORTABLE, *TILES, **BLOCKS, fold_rows=True, near_tables=True)


def alone(plan):
    """A lone resident group waits only for itself, which a CPU can do."""
    return replace(plan, path=Path.VENDOR, walk=plan.carry_tiles, resident=1)


@pytest.mark.parametrize(
    "plan",
    [
        replace(PORTERS, walk=9, square_stint=5),  # the last groups have fewer tiles
        replace(PORTERS, path=Path.VENDOR, walk=PORTERS.carry_tiles),  # a lone group waits for itself
        replace(PORTERS, path=Path.VENDOR, walk=PORTERS.carry_tiles, near_aside=True),
        alone(replace(PORTERS, carry=Tile((4, 8, 4), 2, 32, porters=32), near_aside=True)),
    ],
    ids=["portable", "waiting", "near aside", "resident"],
)
def test_porters_on_pocl(pocl, plan):
    engine = OpenCLEngine(pocl, plan, plan.max_exponent())
    assert wrong_steps(engine) == []
    assert 0.05 < engine.roundoff() < 0.42


RESIDENT = [alone(shared(arithmetic, (4, 4, 2), 2, near_tables=True)) for arithmetic in ("fp64", "int", "fp32+q")]


@pytest.mark.parametrize("plan", RESIDENT, ids=lambda plan: plan.arithmetic)
def test_stamps_leave_a_resident_launchs_values_alone(intel, plan):
    assert wrong_steps(OpenCLEngine(intel, plan, plan.max_exponent())) == []


def test_a_resident_launch_takes_the_tiles_in_any_order(intel, monkeypatch):
    options = {"row_block": 4, "column_block": 2, "fold_rows": True, "near_tables": True, "halves": True}
    plan, by_half = alone(shared("fp64", (4, 4, 2), 2, (3, 8, 4), **options)), layout.tiles_by_half
    guesses = np.random.default_rng(1)
    monkeypatch.setattr(
        layout, "tiles_by_half", lambda plan, found: by_half(plan, guesses.integers(2, size=len(found)))
    )
    assert wrong_steps(OpenCLEngine(intel, plan, plan.max_exponent())) == []


@pytest.mark.parametrize("plan", RESIDENT, ids=lambda plan: plan.arithmetic)
def test_spoiled_stamps_end_in_a_bad_roundoff_and_not_in_a_hang(intel, plan):
    engine = OpenCLEngine(intel, plan, plan.max_exponent())
    reg = engine.new(3)
    engine._stream.write(engine._registers[reg], np.random.default_rng(1).integers(0, 256, plan.register_bytes, "u1"))
    engine.square(reg)
    assert engine.roundoff() > 0.49
    engine.set(reg, 3)
    engine.square(reg, 5)
    assert engine.get(reg) == 3**32


@pytest.mark.parametrize(("damaged_reads", "recovers"), [(2, True), (3, False)])
@pytest.mark.parametrize("damage", [lambda values: values.fill(0), lambda values: values.put(0, values[0] ^ 4)])
def test_a_damaged_readback_is_read_again(device, monkeypatch, damage, damaged_reads, recovers):
    engine = OpenCLEngine(device, PLANS[0], PLANS[0].max_exponent())
    reg, fetch, fetches = engine.new(12345), engine._stream._fetch, []

    def faulty_fetch(values, buffer):
        fetch(values, buffer)
        fetches.append(buffer)
        if len(fetches) <= 2 * damaged_reads and buffer is engine._transfer.number:
            damage(values)

    monkeypatch.setattr(engine._stream, "_fetch", faulty_fetch)
    if recovers:
        assert engine.get(reg) == 12345
    else:
        with pytest.raises(DeviceError, match="checksum"):
            engine.get(reg)
