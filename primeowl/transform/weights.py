"""The Row and Column tables of cl/arith, which alone depend on the exponent.

Word j starts at bit ceil(j * p / N), and its weight is 2**(fraction / N) for the fraction -j * p mod N.
Everything is decided in integers, so p may share a factor with N.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.plan import Plan

_COLUMN_FIELDS = (("weight", "<i8"), ("room", "<i4"), ("bits", "<i4"))


def row_table(plan: Plan, exponent: int) -> NDArray[Any]:
    """[inverse, forward][unit]"""
    words = plan.carry.frequencies(plan.carry.last) * 2 * plan.columns
    fractions = -words * exponent % plan.words
    arithmetic = ARITHMETICS[plan.arithmetic]
    weights = (arithmetic.weights(fractions, plan.words, inverse=inverse, scale=None) for inverse in (True, False))
    return np.stack([np.stack([values.view(np.int64), fractions], axis=-1) for values in weights])


def column_table(plan: Plan, exponent: int, scale: int) -> NDArray[Any]:
    """[tile][inverse, forward][run][word]; the inverse weights also divide by `scale`."""
    run, runs = 2 * plan.carry.lines, plan.carry.radices[-1]
    tile, row, column, lane = np.ogrid[: plan.carry_tiles, :runs, : run + 1, : plan.lanes]
    word = row * (plan.words // runs) + lane * (2 * plan.columns // plan.lanes) + tile * run + column
    negated_start, fractions = np.divmod(-word * exponent, plan.words)
    table = np.empty((plan.carry_tiles, 2, runs, run + 1), [(*field, (plan.lanes,)) for field in _COLUMN_FIELDS])
    for direction, (inverse, divisor) in enumerate([(True, scale), (False, 1)]):
        weights = ARITHMETICS[plan.arithmetic].weights(fractions, plan.words, inverse=inverse, scale=divisor)
        table["weight"][:, direction] = weights.view(np.int64)
    table["room"] = (plan.words - 1 - fractions)[:, None]
    table["bits"] = (negated_start - -(word + 1) * exponent // plan.words)[:, None]
    return table
