"""How many work-groups a GPU holds at once, and from that a rough time for a plan.

The times are fitted to NVIDIA's Hopper cards. They only have to bring the good plans to the tuner.
"""

import math

from primeowl.transform.plan import Plan
from primeowl.transform.target import Target
from primeowl.transform.tile import Tile

WARP = 32
FULL_VALUES = {"fp64": 16, "int": 8}  # what a work-item can hold in 128 registers

_MOST_GROUPS, _MOST_ITEMS = 8, 1024  # that every multiprocessor takes
# Local memory of a multiprocessor. NVIDIA's driver reports 48 KiB, but allows a fixed array nearly this large.
_NVIDIA_LOCAL_KIB = {"sm_70": 96, "sm_72": 96, "sm_75": 64, "sm_80": 164, "sm_90": 228, "sm_100": 228}
_OTHER_NVIDIA_LOCAL_KIB = 100
_RESERVED_BYTES = 1024  # by NVIDIA's driver, for each group


def _unit_local_bytes(plan: Plan, target: Target) -> int:
    if target.vendor == "nvidia":
        return _NVIDIA_LOCAL_KIB.get(target.architecture, _OTHER_NVIDIA_LOCAL_KIB) << 10
    return max(target.local_bytes, 64 << 10)


def group_local_bytes(plan: Plan, target: Target) -> int:
    return _unit_local_bytes(plan, target) - _RESERVED_BYTES if plan.architecture.startswith("sm_") else target.local_bytes


def _registers_each(groups: int, tile: Tile) -> int:
    """Each of a multiprocessor's four schedulers has 512 registers a lane."""
    return min(512 // math.ceil(groups * tile.group / WARP / 4) // 8 * 8, 255)


def _wanted_registers(plan: Plan, tile: Tile) -> int:
    return 128 if tile.block == FULL_VALUES[plan.arithmetic] else 80


def _tiles(plan: Plan, tile: Tile) -> int:
    if plan.resident:
        return max(plan.carry_tiles, plan.square_tiles)
    return plan.carry_tiles if tile is plan.carry else plan.square_tiles


def groups_at_once(plan: Plan, tile: Tile, target: Target) -> int:
    """On one multiprocessor. A lone group leaves it idle so often that a second is worth some spills."""
    wanted = _wanted_registers(plan, tile)
    local_bytes = plan.local_bytes if plan.resident else plan.tile_local_bytes(tile)
    most = min(
        _MOST_GROUPS,
        _MOST_ITEMS // tile.group,
        _unit_local_bytes(plan, target) // (local_bytes + _RESERVED_BYTES),
        math.ceil(_tiles(plan, tile) / target.compute_units),
    )
    fitting = (groups for groups in range(2, most + 1) if _registers_each(groups, tile) >= wanted * (0.6 if groups == 2 else 1))
    return max(fitting, default=1)


def register_limit(plan: Plan, tile: Tile, target: Target) -> int:
    return _registers_each(groups_at_once(plan, tile, target), tile)


def estimate(plan: Plan, target: Target) -> float:
    """Microseconds a squaring, on a Hopper card with the target's number of multiprocessors."""
    exact = plan.arithmetic == "int"
    line_cost = {1: 1.25, 2: 1.0, 4: 1.0} if exact else {1: 1.5 if plan.walk > 1 else 1.8, 2: 1.3, 4: 1.1}
    total = 2 + plan.resident / 200 if plan.resident else 8.0
    for tile, tiles, factor in (
        (plan.carry, plan.carry_tiles, line_cost[plan.carry.lines]),
        (plan.square, plan.square_tiles, 1.0),
    ):
        groups = groups_at_once(plan, tile, target)
        work = factor * (1 + len(tile.radices)) / 4 * (1 + 0.04 * (plan.turns - 1)) * (4 if exact else 1)
        spills = max(1.0, _wanted_registers(plan, tile) / _registers_each(groups, tile))
        work *= spills ** (0.5 if tile is plan.carry else 1.6)
        # A multiprocessor needs several groups, and about 8192 values, to keep all of its units busy.
        share = max(1.0, tiles / target.compute_units)
        busy = min(1.0, min(groups, share) * tile.size / (512 * FULL_VALUES[plan.arithmetic])) ** 0.5
        overlap = 1 + 0.1 / groups if exact else 0.7 + 0.9 / min(groups, share)
        total += work * (0.2 * tile.held + tile.size / 750 * overlap / busy * share)
    if not plan.waits:
        total *= 1 + 0.3 / plan.walk
    return total + (plan.middle > 1) * plan.register_bytes / 6e5 * 132 / target.compute_units
