"""The plans of one size in which a work-group shares each tile, likeliest fastest first."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from primeowl.transform.plan import ELEMENT_BYTES, Plan
from primeowl.transform.target import Path, Target
from primeowl.transform.tile import Tile

_WARP = 32
_UNIT_REGISTERS = 65536  # on every NVIDIA multiprocessor
_TURNS = {"fp64": (1, 2, 4), "int": (1, 3, 6)}
_FULL_VALUES = {"fp64": 16, "int": 8}  # what a work-item can hold in 128 registers
_LARGEST_ODD_RADIX = 15
# Local memory of a multiprocessor. NVIDIA's driver reports 48 KiB, but allows a fixed array up to this.
_NVIDIA_LOCAL_KIB = {"sm_70": 96, "sm_72": 96, "sm_75": 64, "sm_80": 163, "sm_90": 227, "sm_100": 227}
_OTHER_NVIDIA_LOCAL_KIB = 99


def has_vendor_path(target: Target) -> bool:
    if not target.is_gpu:
        return False
    if target.vendor == "nvidia":
        return target.architecture[3:].isdigit() and int(target.architecture[3:]) >= 70
    return target.vendor == "amd" and target.architecture.startswith("gfx")


def plans(target: Target, arithmetic: str, path: Path, words: int) -> list[Plan]:
    fitted = (plan for shape in _shapes(target, arithmetic, path, words) for plan in _fit(shape, target))
    return sorted(dict.fromkeys(fitted), key=lambda plan: _cost(plan, target))


def _radices(length: int, lines: int, values: int) -> tuple[int, ...] | None:
    """Whole stages of `values` inside, and whatever remains first, where the odd factor costs no exchange of its own."""
    radices = [values // lines]
    if radices[0] < 2 or length % radices[0] or length <= radices[0]:
        return None
    rest = length // radices[0]
    while rest > 1.25 * values and not (rest % 2 and rest <= _LARGEST_ODD_RADIX):
        radices.insert(0, math.gcd(rest, values) if rest % 2 == 0 else 7)
        rest //= radices[0]
    return (rest, *radices)


def _tile(length: int, lines: int, values: int, max_group: int) -> Tile | None:
    """With the smallest group that has a work-item for each unit of the last stage, and none overloaded."""
    if (radices := _radices(length, lines, values)) is None:
        return None
    fewest = math.ceil(length * lines / values / _WARP) * _WARP
    tiles = (Tile(radices, lines, group) for group in range(fewest, max_group + 1, _WARP))
    return next((tile for tile in tiles if tile.held <= max(1.25 * values, *radices)), None)


def _shapes(target: Target, arithmetic: str, path: Path, words: int) -> Iterator[Plan]:
    full = _FULL_VALUES[arithmetic]
    max_group = min(target.max_group, 640 if path is Path.VENDOR and target.vendor == "nvidia" else 256)
    value_counts = [full, full // 2] if path is not Path.CONSERVATIVE else [full // 2, full]
    for values, lines, middle, row_bits in itertools.product(value_counts, (1, 2, 4, 8), (1, 2, 4, 8, 16), range(3, 13)):
        rows, remainder = divmod(words // 2, middle << row_bits)
        carry, square = _tile(rows, lines, values, max_group), _tile(1 << row_bits, 2, values, max_group)
        if carry and square and not remainder and (middle == 1 or row_bits > 7):
            yield Plan(arithmetic, path, carry, square, middle)


def _groups_a_unit(plan: Plan) -> int:
    """That registers allow at once."""
    per_item = 112 * max(plan.carry.block, plan.square.block) // _FULL_VALUES[plan.arithmetic]
    return max(1, _UNIT_REGISTERS // (max(per_item, 80) * max(plan.carry.group, plan.square.group)))


def _fit(shape: Plan, target: Target) -> Iterator[Plan]:
    """The shape's layout, its use of local memory, and its ways between groups."""
    carry, vendor = shape.carry, shape.path is Path.VENDOR
    span = carry.stride(0)
    plan = replace(shape, architecture=target.architecture if vendor else "")
    if shape.path is not Path.CONSERVATIVE:
        fold = shape.arithmetic == "fp64" and shape.middle == 1 and carry.lines <= 4
        column_block = min(max(carry.lines, 2), shape.square.stride(0))
        plan = replace(plan, row_block=2, column_block=column_block, fold_rows=fold and span % 2 == 0)
        plan = replace(plan, near_tables=shape.arithmetic == "fp64")

    groups, local_bytes = _groups_a_unit(plan), target.local_bytes
    unit_local_bytes = max(local_bytes, 64 << 10)
    if plan.architecture.startswith("sm_"):
        local_bytes = unit_local_bytes = _NVIDIA_LOCAL_KIB.get(target.architecture, _OTHER_NVIDIA_LOCAL_KIB) << 10
        groups = min(groups, math.ceil(max(plan.carry_tiles, plan.square_tiles) / target.compute_units))
        registers = _UNIT_REGISTERS // (math.ceil(groups * max(carry.group, plan.square.group) / 128) * 128)
        plan = replace(plan, max_registers=min(255, max(registers // 8 * 8, 64)))
    # Fewer turns are faster, but not at the price of fewer groups at once.
    options = [replace(plan, turns=turns) for turns in _TURNS[plan.arithmetic]]
    options = [option for option in options if option.local_bytes <= local_bytes]
    if not options:
        return
    roomy = [option for option in options[:2] if (option.local_bytes + 1024) * groups <= unit_local_bytes]
    plan = roomy[0] if roomy else options[min(1, len(options) - 1)]

    if not vendor and shape.path is not Path.CONSERVATIVE:
        walk = max(plan.carry_tiles // (2 * target.compute_units), 1)
        plan = replace(plan, walk=min(1 << walk.bit_length() - 1, 8))
    yield plan
    all_at_once = max(plan.carry_tiles, plan.square_tiles) <= groups * target.compute_units
    if plan.max_registers and plan.middle == 1 and roomy and all_at_once:
        group = max(carry.group, plan.square.group)
        yield replace(plan, resident=max(plan.carry_tiles, plan.square_tiles), carry=replace(carry, group=group), square=replace(plan.square, group=group))


def _cost(plan: Plan, target: Target) -> float:
    """A rough time, in units of one stage over all the data. It only has to bring the good plans to the tuner."""
    run_bytes = plan.carry.lines * ELEMENT_BYTES[plan.arithmetic] * 2
    cost = 6.0 * (plan.middle > 1) + 128 / run_bytes + (0 if plan.resident else 2**22 / plan.words)
    for tile, tiles in ((plan.carry, plan.carry_tiles), (plan.square, plan.square_tiles)):
        crowding = 1.25 if tile.group > 320 else 1.0
        idle = max(1.0, target.compute_units / tiles)
        cost += (2 + len(tile.radices) * (1 + 0.1 * (plan.turns > 1))) * crowding * idle
    return cost
