"""The Row and Column tables of cl/arith, which alone depend on the exponent.

Word j starts at bit ceil(j * p / N), and its weight is 2**(fraction / N) for the fraction -j * p mod N.
Everything is decided in integers, so p may share a factor with N.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.plan import Plan

_DIRECTIONS = {"inverse": True, "forward": False}
_WEIGHTS = [("inverse", "<i8"), ("forward", "<i8")]
_ROW = [*_WEIGHTS, ("inverse_tail", "<i4"), ("forward_tail", "<i4"), ("fraction", "<i4"), ("unused", "<i4")]
_COLUMN = [*_WEIGHTS, ("room", "<i4"), ("bits", "<i4"), ("scale", "<f8"), ("inverse_scale", "<f8")]


def row_table(plan: Plan, exponent: int) -> NDArray[Any]:
    """For each unit's distance from its tile's first word, and then for each tile's first word."""
    units = np.repeat(plan.carry.frequencies(plan.carry.last)[:, None] * 2 * plan.columns, plan.lanes, axis=1)
    tile, lane = np.ogrid[: plan.carry_tiles, : plan.lanes]
    tiles = lane * (2 * plan.columns // plan.lanes) + tile * 2 * plan.carry.lines - plan.word_shift
    fractions = -np.concatenate([units, tiles]) * exponent % plan.words
    table = np.zeros(len(fractions), [(*field, (plan.lanes,)) for field in _ROW])
    for name, inverse in _DIRECTIONS.items():
        table[name], table[f"{name}_tail"] = ARITHMETICS[plan.arithmetic].weights(
            fractions, plan.words, inverse=inverse
        )
    table["fraction"] = fractions
    return table


def column_table(plan: Plan, exponent: int, *, of_product: bool) -> NDArray[Any]:
    """[run][word]; the inverse weights also undo the growth of a product's transforms, or of a register's."""
    divisor, factors = (plan.words // 2, 2) if of_product else (plan.rows, 1)
    run, runs = 2 * plan.carry.lines, plan.carry.radices[-1]
    row, column = np.ogrid[:runs, : run + 1]
    word = row * (plan.words // runs) + column
    negated_start, fractions = np.divmod(-word * exponent, plan.words)
    table = np.empty(word.shape, _COLUMN)
    arithmetic = ARITHMETICS[plan.arithmetic]
    for name, inverse in _DIRECTIONS.items():
        scale, shrinkings = (divisor, -factors) if inverse else (1, 1)
        table[name], _ = arithmetic.weights(fractions, plan.words, inverse=inverse, scale=scale, shrinkings=shrinkings)
    table["room"] = plan.words - 1 - fractions
    table["bits"] = bits = negated_start - -(word + 1) * exponent // plan.words
    table["scale"], table["inverse_scale"] = np.ldexp(1.0, bits), np.ldexp(1.0, -bits)
    return table
