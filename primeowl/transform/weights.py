"""The Row and Column tables of cl/arith, which alone depend on the exponent.

Word j starts at bit ceil(j * p / N), and its weight is 2**(fraction / N) for the fraction -j * p mod N.
Everything is decided in integers, so p may share a factor with N.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform import layout
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.plan import Plan


def row_table(plan: Plan, exponent: int, *, inverse: bool) -> NDArray[Any]:
    fractions = -layout.place_rows(plan) * 2 * plan.columns * exponent % plan.words
    weights = ARITHMETICS[plan.arithmetic].weights(fractions, plan.words, inverse=inverse, scale=None)
    return np.stack([weights.view(np.int64), fractions], axis=-1)


def column_table(plan: Plan, exponent: int, *, inverse: bool, scale: int = 1) -> NDArray[Any]:
    """One entry more than a lane has words in a row, since a carry needs to know the word that it enters."""
    lane_words = 2 * plan.columns // plan.lanes
    word = np.arange(lane_words + 1)[:, None] + lane_words * np.arange(plan.lanes)
    negated_start, fractions = np.divmod(-word * exponent, plan.words)
    table = np.empty(lane_words + 1, [(name, kind, (plan.lanes,)) for name, kind in _COLUMN_FIELDS])
    weights = ARITHMETICS[plan.arithmetic].weights(fractions, plan.words, inverse=inverse, scale=scale)
    table["weight"] = weights.view(np.int64)
    table["room"] = plan.words - 1 - fractions
    table["bits"] = negated_start - -(word + 1) * exponent // plan.words
    return table


_COLUMN_FIELDS = (("weight", "<i8"), ("room", "<i4"), ("bits", "<i4"))
