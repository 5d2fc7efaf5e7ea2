"""Small plans that a CPU runtime can run, and what every engine must compute."""

from dataclasses import fields, replace

import gmpy2

from primeowl.engine.gmp import GmpEngine
from primeowl.transform.layout import Layout
from primeowl.transform.plan import Plan, Schedule
from primeowl.transform.target import CodePath
from primeowl.transform.tile import Tile


def changed(plan, **options):
    """With other fields of the plan, its layout or its schedule."""
    for name in ("layout", "schedule"):
        part = getattr(plan, name)
        options[name] = replace(part, **{f.name: options.pop(f.name) for f in fields(part) if f.name in options})
    return replace(plan, **options)


def shared(arithmetic, carry, lines, square=(4, 4, 2), group=32, **options):
    return changed(Plan(arithmetic, CodePath.PORTABLE, Tile(carry, lines, group), Tile(square, 2, group)), **options)


def vectors(carry, lines, square, **options):
    return shared("fp64", carry, lines, square, 1, lanes=square[0], row_block=2, column_block=lines, **options)


def alone(plan, **options):
    """A lone persistent group waits only for itself, which a CPU can do."""
    return changed(plan, path=CodePath.VENDOR, carry_walk=plan.carry_tiles, persistent_groups=1, **options)


BLOCKS = {"row_block": 2, "column_block": 2}
PLANS = [
    shared("fp64", (16, 8), 2, (16, 8), **BLOCKS, fold_rows=True, local_tables=True, narrow_carries=True),
    shared("fp64", (18, 2, 2), 4, row_block=2, column_block=4, fold_rows=True, carry_walk=4, portions=2),
    shared("fp64", (15, 4), 1, (2, 8, 2, 2), portions=4, local_tables=True),
    shared("fp64", (12, 2), 8, middle=4, column_block=8),
    vectors((3, 5, 4), 2, (8, 2, 4), carry_walk=2, narrow_carries=True),
    vectors((7, 4), 1, (4, 8, 4), carry_walk=8),
    vectors((11, 4), 2, (4, 4)),
    vectors((13, 2), 2, (8, 4)),
    vectors((20, 14, 2), 1, (4, 4)),
    vectors((10, 6, 4), 1, (4, 4)),
    shared("int", (8, 4), 2, (8, 4), **BLOCKS, carry_walk=2, portions=3),
    shared("int", (9, 2), 1, (16, 2), middle=2, portions=6),
    shared("int", (6, 7, 2), 1, (4, 2)),
    shared("fp32+m31", (16, 8), 2, (16, 8), **BLOCKS, fold_rows=True, local_tables=True),
    shared("fp32+q", (13, 4), 2, (10, 16, 2), **BLOCKS, portions=2, narrow_carries=True),
    shared("fp32+m31+q", (8, 4), 2, (8, 4), **BLOCKS, carry_walk=4, portions=3, reads_ahead=True),
    shared("fp32+q", (9, 8), 1, (15, 4, 2), middle=2),
]
# The carry pass's 64 units are two and two thirds for each producer; the square pass's leave some idle.
# The last groups of both have fewer tiles.
PRODUCERS = Plan(
    "fp64",
    CodePath.PORTABLE,
    Tile((3, 8, 4), 2, 24, producers=24),
    Tile((7, 4, 4), 2, 32, producers=32),
    layout=Layout(**BLOCKS, fold_rows=True),
    schedule=Schedule(carry_walk=9, square_walk=5, local_tables=True),
)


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
