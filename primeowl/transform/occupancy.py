"""How many work-groups a GPU holds at once, and from that a rough time for a plan.

The times are fitted to NVIDIA's Hopper cards. They only have to bring the good plans to the tuner.
"""

import math
import re

from primeowl.transform import memory, persistent
from primeowl.transform.plan import Plan
from primeowl.transform.target import WARP, Target, local_kib, nvidia_capability
from primeowl.transform.tile import Tile

_MOST_REGISTERS = 255
_MOST_GROUPS, _MOST_ITEMS = 8, 1024  # that every multiprocessor takes
_CACHED_BYTES = 32 << 20
_PRODUCERS_CACHE_BYTES = 32 << 10
_LARGE_TILE, _LARGE_GROUP_OVERLAP = 5120, 1.7  # beyond these elements, a lone group's warps overlap as groups do
_RESERVED_BYTES = 1024  # by NVIDIA's driver, for each group


def _unit_local_bytes(plan: Plan, target: Target) -> int:
    if target.vendor == "nvidia":
        return local_kib(nvidia_capability(target.architecture)) << 10
    is_rdna = re.fullmatch("gfx1...", target.architecture)  # whose drivers count pairs of compute units
    return max(target.local_bytes, (128 if is_rdna else 64) << 10)


def group_local_bytes(plan: Plan, target: Target) -> int:
    return _unit_local_bytes(plan, target) - _RESERVED_BYTES if plan.nvidia else target.local_bytes


def _registers_each(groups: int, tile: Tile) -> int:
    """Each of a multiprocessor's four schedulers has 512 registers a lane."""
    return min(512 // math.ceil(groups * tile.group / WARP / 4) // 8 * 8, _MOST_REGISTERS)


def _wanted_registers(plan: Plan, tile: Tile) -> int:
    return 128 if tile.block == plan.traits.full_values else 80


def _tiles(plan: Plan, tile: Tile) -> int:
    if plan.schedule.persistent_groups:
        return max(plan.carry_tiles, plan.square_tiles)
    return plan.carry_tiles if tile is plan.carry else plan.square_tiles


def groups_at_once(plan: Plan, tile: Tile, target: Target) -> int:
    """On one multiprocessor. A small lone group leaves it idle so often that a second is worth some spills."""
    if tile.producers or (tile is plan.carry and plan.schedule.reads_ahead):
        return 1
    wanted = _wanted_registers(plan, tile)
    local_bytes = memory.local_bytes(plan) if plan.schedule.persistent_groups else memory.pass_local_bytes(plan, tile)
    most = min(
        _MOST_GROUPS,
        _MOST_ITEMS // tile.group,
        _unit_local_bytes(plan, target) // (local_bytes + _RESERVED_BYTES),
        math.ceil(_tiles(plan, tile) / target.compute_units),
    )
    least = {2: 0.6 * wanted} if tile.size <= _LARGE_TILE else {}
    fitting = (groups for groups in range(2, most + 1) if _registers_each(groups, tile) >= least.get(groups, wanted))
    return max(fitting, default=1)


def starves_cache(plan: Plan, target: Target) -> bool:
    """Local memory is taken from NVIDIA's L1 cache, through which the loads pass."""
    used = groups_at_once(plan, plan.carry, target) * memory.pass_local_bytes(plan, plan.carry)
    return used > 0.72 * _unit_local_bytes(plan, target)


def starves_producers(plan: Plan, target: Target) -> bool:
    """Their loads wait in that cache, and with too little of it they hold up the whole group."""
    return memory.pass_local_bytes(plan, plan.carry) > group_local_bytes(plan, target) - _PRODUCERS_CACHE_BYTES


def register_limit(plan: Plan, tile: Tile, target: Target) -> int:
    return _registers_each(groups_at_once(plan, tile, target), tile)


def estimate(plan: Plan, target: Target) -> float:
    """Microseconds a squaring, on a Hopper card with the target's number of multiprocessors."""
    groups = plan.schedule.persistent_groups
    total = 2 + groups / 200 + plan.data_bytes / 1e7 if groups else 8.0
    for tile in (plan.carry, plan.square):
        total += _producers_estimate(plan, tile) if tile.producers else _pass_estimate(plan, tile, target)
    if not plan.waits:
        total *= 1 + 0.3 / plan.schedule.carry_walk
    if plan.middle > 1:
        total += plan.data_bytes / (4500 if plan.traits.uses_fp64 else 2000) / target.compute_units
    return total


def _uncached(plan: Plan) -> float:
    return min(max(plan.data_bytes / _CACHED_BYTES - 1, 0), 1)


def _producers_estimate(plan: Plan, tile: Tile) -> float:
    """Consumers are as slow as the scheduler that has the most of them, and over eight leave too few producers."""
    carries, size = tile is plan.carry, tile.size / 4096
    if size > 1:
        share = (1.35 if carries else 1.2) * size
    elif tile.group > 4 * WARP:
        share = max(1 - (0.6 if carries else 0.7) * (1 - size), 0.72)
    else:
        share = 0.58 if carries else 0.5
    if carries:  # the fewer lines, the shorter the runs
        share *= {1: 1.22, 2: 1.05, 4: 1.0}[tile.lines]
    elif plan.carry.lines == 1:
        share *= min(max(1.0, 1.35 * size), 1.2)
    walk = plan.schedule.carry_walk if carries else persistent.square_steps(plan)
    return (3 if plan.schedule.persistent_groups else 7) + walk * share * (4.3 + 1.1 * _uncached(plan))


def _pass_estimate(plan: Plan, tile: Tile, target: Target) -> float:
    carries, groups = tile is plan.carry, groups_at_once(plan, tile, target)
    share = max(1.0, (plan.carry_tiles if carries else plan.square_tiles) / target.compute_units)
    together = min(groups, share)
    if not plan.traits.uses_fp64:  # bound by its instructions
        factor = 3.8 * {1: 1.2, 2: 1.0, 4: 0.86}[tile.lines] * (1 if together > 1 else 1.1 if carries else 1.3)
    else:  # bound by short runs, by carries, and by how well groups overlap
        line_cost = {1: 1.8 if plan.schedule.carry_walk > 1 else 2.3, 2: 1.4, 4: 1.1}[tile.lines]
        run_cost = line_cost if carries else (1.1 + 0.12 * _uncached(plan)) * (1.1 if plan.carry.lines == 1 else 1)
        overlap = max(together, _LARGE_GROUP_OVERLAP if tile.size > _LARGE_TILE else 1)
        factor = run_cost * (0.62 + 0.8 / min(overlap, 2.5 if carries else 4))
    factor *= (1 + len(tile.radices)) / 4 * (1 + 0.02 * (plan.schedule.portions - 1))
    if plan.traits.uses_fp64 or not carries:
        spills = max(1.0, _wanted_registers(plan, tile) / _registers_each(groups, tile))
        factor *= spills ** (1.8 if not plan.traits.uses_fp64 else 0.4 if tile.lines > 2 else 0.9)
    busy = min(1.0, together * tile.size / (512 * plan.traits.full_values)) ** 0.5
    return float(0.25 * tile.held + factor * tile.size * share / 750 / busy)
