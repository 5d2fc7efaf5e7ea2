"""The plans of one size in which one work-item takes a tile in each vector lane, likeliest fastest first."""

import math
from dataclasses import replace

from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.layout import Layout
from primeowl.transform.plan import Plan, Schedule
from primeowl.transform.target import CodePath, Target
from primeowl.transform.tile import Tile, radices_up_to_8

_GROUPS_A_CORE = 4


def applies(target: Target, arithmetic: str, path: CodePath) -> bool:
    has_vectors = not target.is_gpu and target.vector_doubles >= 2
    return has_vectors and ARITHMETICS[arithmetic].uses_fp64 and path is CodePath.PORTABLE


def plans(target: Target, words: int) -> list[Plan]:
    lanes = 8 if target.vector_doubles >= 8 else 4
    found = []
    for row_bits in range(6, 15):
        rows = words // 2 >> row_bits
        if rows > 0 and rows % 8 == 0 and rows << row_bits == words // 2:
            for lines in (2, 1):
                carry = Tile((*_radices(rows // 4), 4), lines, 1)
                square = Tile((lanes, *_radices((1 << row_bits) // lanes // 4), 4), 2, 1)
                plan = Plan("fp64", CodePath.PORTABLE, carry, square, layout=Layout(4, lines, lanes))
                found.append(_with_walk(plan, target))
    return sorted(found, key=_cost)


def _radices(length: int) -> list[int]:
    """The odd factor comes first. Radix 8 just fits the vector registers."""
    odd = length // (length & -length)
    return [odd] * (odd > 1) + radices_up_to_8(length // odd)


def _with_walk(plan: Plan, target: Target) -> Plan:
    groups = 1 << (_GROUPS_A_CORE * target.compute_units - 1).bit_length()
    return replace(plan, schedule=Schedule(carry_walk=max(plan.carry_tiles // groups, 1)))


def _cost(plan: Plan) -> float:
    """Fewer sweeps over a tile, lines of like length, and one column, whose tile fits the cache beside the next."""
    stages = len(plan.carry.radices) + len(plan.square.radices)
    return stages + abs(math.log2(plan.transform.rows / plan.transform.columns)) + (plan.carry.lines - 1) / 2
