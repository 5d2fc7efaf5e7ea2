"""What NVIDIA's schedules need to know beyond a plan's choices. It is tuned on an H100; see docs/hopper.md."""

import math

from primeowl.transform.plan import Plan

FULL_GROUP = 384  # work-items, consumers and producers, that fill a multiprocessor's registers
_UNEVEN_CONSUMERS = (160, 192)  # five or six warps, on four schedulers
_TABLES_WITH_PRODUCERS = 4  # for the tile that leaves, the consumers', the one that comes, and the next
_LARGEST_EAGER = 1 << 17  # words; up to here a pass may load at once, without slowing the other's stores
_PINNED_BYTES = 12 << 20
_SMALLEST_PINNING = 30 << 20  # bytes; this much data still stays in the L2 cache unaided
_LARGEST_EVICTING = 128 << 20  # bytes


def square_groups(plan: Plan) -> int:
    """That walk through the square pass's tiles."""
    schedule = plan.schedule
    return min(schedule.persistent_groups, plan.square_tiles) or math.ceil(plan.square_tiles / schedule.square_walk)


def square_steps(plan: Plan) -> int:
    """In the longest of those walks."""
    return math.ceil(plan.square_tiles / square_groups(plan))


def square_tables(plan: Plan) -> int:
    """Tiles whose twiddles such a group holds at once."""
    return _TABLES_WITH_PRODUCERS if plan.square.producers else square_steps(plan)


def swaps_warps(plan: Plan) -> bool:
    """See cl/persistent/warp_order.cl."""
    uneven = any(tile.producers and tile.group in _UNEVEN_CONSUMERS for tile in (plan.carry, plan.square))
    return bool(plan.nvidia and plan.schedule.persistent_groups and uneven)


def items(plan: Plan) -> int:
    """In a group of the persistent kernel."""
    return FULL_GROUP if swaps_warps(plan) else max(plan.items(plan.carry), plan.items(plan.square))


def pinned_outputs(plan: Plan) -> int:
    """Of each of the carry pass's last butterflies, those that stay in the L2 cache for the square pass."""
    wanted = plan.nvidia == 90 and plan.square.producers and plan.data_bytes > _SMALLEST_PINNING
    return round(_PINNED_BYTES / plan.data_bytes * plan.carry.radices[0]) if wanted else 0


def evicts_first(plan: Plan) -> bool:
    """Otherwise the data pushes the code and the tables out of the L2 cache. Far larger data gains nothing by it."""
    if plan.carry.producers or plan.schedule.persistent_groups:
        return pinned_outputs(plan) > 0
    return plan.nvidia >= 80 and _SMALLEST_PINNING < plan.data_bytes <= _LARGEST_EVICTING


def awaited_quarters(plan: Plan) -> int:
    """Of the groups, before the next pass reads. The longer a pass, the further apart they end."""
    if plan.carry.producers or not plan.traits.uses_fp64:
        return 4
    return 2 if plan.words > _LARGEST_EAGER else 0
