"""The plans of one size in which a work-group shares each tile, likeliest fastest first."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from primeowl.transform import memory, occupancy
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.layout import Layout
from primeowl.transform.persistent import FULL_GROUP
from primeowl.transform.plan import Plan, Schedule, UnfitPlanError
from primeowl.transform.target import WARP, CodePath, Target, nvidia_capability
from primeowl.transform.tile import Tile

_PORTIONS = {16: (1, 2, 4), 24: (1, 3, 6)}  # by an element's bytes
_MOST_PERSISTENT_TILES = 1200  # beyond this the time between launches hardly counts
_FIRST_WITH_PRODUCERS = 2
_BEST_SHAPES = 4  # of which one may read ahead
_LONE_GROUP = 256  # work-items that can keep a compute unit busy
_LONGEST_WALK = 16
_PRODUCERS = 128  # for two units each; more are slower
_PRODUCERS_REGISTERS = 168  # in a FULL_GROUP
_CONSUMERS = range(128, 289)  # fewer leave a scheduler idle, and more leave too few producers
_SMALLEST_WITH_PRODUCERS = 15 << 17  # words; below this a pass is too short to repay their start
_LARGE_CACHES = (80, 89, 90, 100, 120)  # architectures whose L2 cache holds the tiles of two waves
_PREFETCHED_BYTES = range(48 << 20, 129 << 20)
_H100_MEMORY_BYTES = 80 << 30
_SMALLEST_PARTITIONED = 36 << 20  # bytes; less data nearly fits the cache as it is
_LARGEST_PARTITIONED = 128 << 20  # bytes; the next size would be padded to twice this, and measures slower
_LARGEST_PERSISTENT_INT = 1 << 19  # words; both passes of the integer arithmetic overflow the instruction cache


def has_vendor_path(target: Target) -> bool:
    if not target.is_gpu:
        return False
    if target.vendor == "nvidia":
        return nvidia_capability(target.architecture) >= 70
    return target.vendor == "amd" and target.architecture.startswith("gfx")


@functools.lru_cache(maxsize=256)  # planning takes most of a second, and one line of P-1 asks for over 30 of these
def plans(target: Target, arithmetic: str, path: CodePath, words: int, narrow_carries: bool) -> Sequence[Plan]:
    shapes = _shapes(target, arithmetic, path, words, narrow_carries)
    fitted = (plan for shape in shapes for plan in _variants(shape, target))
    ranked = sorted(dict.fromkeys(fitted), key=lambda plan: occupancy.estimate(plan, target))
    if ahead := next(filter(None, (_reading_ahead(plan, target) for plan in ranked[:_BEST_SHAPES])), None):
        # It takes twice the registers. NVIDIA's compiler does that for any portable walk; elsewhere tuning decides.
        ranked.insert(0 if target.vendor == "nvidia" else 1, ahead)
    # Producers gain nothing where FP64 is slow, so they must not take all of the tuner's few tries.
    surplus = set([plan for plan in ranked if plan.carry.producers][_FIRST_WITH_PRODUCERS:])
    return tuple(sorted(ranked, key=lambda plan: plan in surplus))


def _radices(length: int, lines: int, values: int) -> tuple[int, ...] | None:
    """Whole stages of `values` inside, and whatever remains first, where an odd factor needs no exchange of its own."""
    radices = [values // lines]
    if radices[0] < 2 or length % radices[0] or length <= radices[0]:
        return None
    rest = length // radices[0]
    while rest > 1.25 * values and rest % 2 == 0:
        radices.insert(0, math.gcd(rest, values))
        rest //= radices[0]
    return (rest, *radices)


def _tile(length: int, lines: int, values: int, max_group: int) -> Tile | None:
    """With the smallest group that has a work-item for each unit of the last stage, and none overloaded."""
    fewest = math.ceil(length * lines / values / WARP) * WARP
    if fewest > max_group or (radices := _radices(length, lines, values)) is None:
        return None
    tiles = (Tile(radices, lines, group) for group in range(fewest, max_group + 1, WARP))
    return next((tile for tile in tiles if tile.held <= max(values + 4, *radices)), None)


def _shapes(target: Target, arithmetic: str, path: CodePath, words: int, narrow_carries: bool) -> Iterator[Plan]:
    traits = ARITHMETICS[arithmetic]
    full, odd = traits.full_values, words // (words & -words)
    architecture = target.architecture if path is CodePath.VENDOR else ""
    max_group = min(target.max_group, 640 if nvidia_capability(architecture) else 256)
    # With real odd roots, the carry pass's twiddles divide by the odd factor.
    factors = [1] if traits.has_real_odd_roots else [factor for factor in range(1, odd + 1) if odd % factor == 0]
    row_lengths = [factor << bits for factor in factors for bits in range(3, 13)]
    for values, middle, length in itertools.product((full, full // 2), (1, 2, 4, 8, 16), sorted(row_lengths)):
        rows, remainder = divmod(words // 2, middle * length)
        if remainder or (middle > 1 and length < 256) or not (square := _tile(length, 2, values, max_group)):
            continue
        for lines in (1, 2, 4):
            if carry := _tile(rows, lines, values, max_group):
                yield Plan(
                    arithmetic, path, carry, square, middle, narrow_carries=narrow_carries, architecture=architecture
                )


def _variants(shape: Plan, target: Target) -> Iterator[Plan]:
    if shape.path is not CodePath.CONSERVATIVE:
        shape = _with_layout(shape)
    if not (plan := _fitted(shape, target)):
        return
    plan = _with_walk(plan, target)
    yield _with_wave(plan, target)
    if plan.nvidia and plan.middle == 1:
        if persistent := _persistent(shape, target):
            yield persistent
        yield from (plan for plan in _with_producers(plan, target) if _has_room(plan, target))


def _with_wave(plan: Plan, target: Target) -> Plan:
    """See cl/fft/wave.cl. A wave's rows fill whole blocks."""
    gains = plan.layout.fold_rows and plan.schedule.carry_walk == 1 and plan.data_bytes in _PREFETCHED_BYTES
    if not gains or plan.nvidia not in _LARGE_CACHES:
        return plan
    groups = occupancy.groups_at_once(plan, plan.carry, target)
    return _rescheduled(plan, wave=groups * target.compute_units // 4 * 4) if groups > 1 else plan


def _has_room(plan: Plan, target: Target) -> bool:
    return memory.local_bytes(plan) <= occupancy.group_local_bytes(plan, target)


def _persistent(shape: Plan, target: Target) -> Plan | None:
    """With as many groups as the device holds at once, since they wait for one another."""
    groups = max(shape.carry_tiles, shape.square_tiles)
    if groups > _MOST_PERSISTENT_TILES or (not shape.traits.uses_fp64 and shape.words > _LARGEST_PERSISTENT_INT):
        return None
    items = max(shape.carry.group, shape.square.group)
    shape = replace(shape, carry=replace(shape.carry, group=items), square=replace(shape.square, group=items))
    # Fewer groups take more tiles each, and so more local memory.
    while groups > 1 and (plan := _fitted(_rescheduled(shape, persistent_groups=groups), target)):
        groups = occupancy.groups_at_once(plan, plan.carry, target) * target.compute_units
        if plan.schedule.persistent_groups <= groups:
            return plan
    return None


def _with_producers(plain: Plan, target: Target) -> Iterator[Plan]:
    """With a lone group on each multiprocessor in the carry pass; and then in both passes, persistent."""

    def lone(tile: Tile, tiles: int) -> tuple[Tile, int] | None:
        consumers = math.ceil(tile.units(tile.last) / WARP) * WARP
        producers = min(_PRODUCERS, FULL_GROUP - consumers)
        tile = replace(tile, group=consumers, producers=producers, registers=_PRODUCERS_REGISTERS)
        walk = math.ceil(tiles / target.compute_units)
        return (tile, walk) if tile.block == plain.traits.full_values and consumers in _CONSUMERS and walk > 1 else None

    if not plain.traits.uses_fp64 or plain.words < _SMALLEST_WITH_PRODUCERS:
        return
    if carry := lone(plain.carry, plain.carry_tiles):
        schedules = (Schedule(carry[1], local_tables=True, stashes=stashes) for stashes in (True, False))
        options = filter(None, (_if_fit(plain, carry=carry[0], schedule=schedule) for schedule in schedules))
        if not (plan := next((plan for plan in options if not occupancy.starves_producers(plan, target)), None)):
            return
        yield plan
        if square := lone(plain.square, plain.square_tiles):
            schedule = replace(plan.schedule, square_walk=square[1], persistent_groups=target.compute_units)
            layouts = (replace(plan.layout, partitioned=True),) * _gains_by_partitions(plan, target) + (plan.layout,)
            yield from filter(None, (_if_fit(plan, square=square[0], layout=one, schedule=schedule) for one in layouts))


def _reading_ahead(plain: Plan, target: Target) -> Plan | None:
    """With a lone group on each compute unit, in place of the producers that the portable path cannot have."""
    tiles, units = plain.carry_tiles, target.compute_units
    if plain.path is not CodePath.PORTABLE or not target.is_gpu or plain.carry.group < _LONE_GROUP or tiles < 2 * units:
        return None
    walks = (walk for walk in range(2, _LONGEST_WALK + 1) if tiles % walk == 0)
    walk = min(walks, key=lambda walk: math.ceil(tiles / walk / units) * (walk + 1))  # its first tile counts twice
    plan = _if_fit(plain, schedule=replace(plain.schedule, carry_walk=walk, reads_ahead=True))
    return plan and _fitted(plan, target)


def _if_fit(plan: Plan, **changes: Any) -> Plan | None:
    try:
        return replace(plan, **changes)
    except UnfitPlanError:
        return None


def _rescheduled(plan: Plan, **changes: Any) -> Plan:
    return replace(plan, schedule=replace(plan.schedule, **changes))


def _gains_by_partitions(plan: Plan, target: Target) -> bool:
    """Hopper cards with more memory than an H100 have other caches."""
    is_h100 = plan.nvidia == 90 and target.memory_bytes <= _H100_MEMORY_BYTES
    return is_h100 and _SMALLEST_PARTITIONED <= plan.data_bytes <= _LARGEST_PARTITIONED


def _with_layout(shape: Plan) -> Plan:
    """Blocks in which the carry pass touches a cache line at a time, where the rows allow."""
    carry = shape.carry
    row_block = math.gcd(max((8 if shape.traits.element_bytes == 16 else 4) // carry.lines, 2), carry.stride(0))
    column_block = math.gcd(carry.lines, shape.square.stride(0))
    fold = not shape.traits.has_real_odd_roots and shape.middle == 1 and carry.radices[1] % 2 == 0
    return replace(shape, layout=Layout(row_block, column_block, fold_rows=fold), schedule=Schedule(local_tables=True))


def _fitted(shape: Plan, target: Target) -> Plan | None:
    """Within the device's local memory and registers. Fewer portions are faster, but less so than more groups."""
    choices = itertools.product((shape.schedule.local_tables, False), _PORTIONS[shape.traits.element_bytes])
    options = [_rescheduled(shape, local_tables=local, portions=portions) for local, portions in choices]
    if not (options := [plan for plan in options if _has_room(plan, target)]):
        return None
    plan = max(options, key=lambda plan: min(occupancy.groups_at_once(plan, plan.carry, target), 2))
    if not plan.nvidia:
        return plan
    if plan.traits.element_bytes == 24 and plan.schedule.portions == 1 and occupancy.starves_cache(plan, target):
        plan = _rescheduled(plan, portions=3)
    carry, square = (
        replace(tile, registers=occupancy.register_limit(plan, tile, target)) for tile in (plan.carry, plan.square)
    )
    return replace(plan, carry=carry, square=square)


def _with_walk(plan: Plan, target: Target) -> Plan:
    """Walking saves the portable path most of a pass. Where groups may wait, it pays only for a single line."""
    slots = occupancy.groups_at_once(plan, plan.carry, target) * target.compute_units
    walk = math.gcd(1 << max(round(math.log2(plan.carry_tiles / slots)), 0), plan.carry_tiles, 8)
    if plan.path is CodePath.CONSERVATIVE or (
        plan.waits and (plan.carry.lines > 1 or not plan.traits.uses_fp64 or walk < 8)
    ):
        return plan
    walking = _rescheduled(plan, carry_walk=walk)
    return walking if _has_room(walking, target) else plan
