"""The RowWeights and ColumnWeights of cl/arith/joins, which alone depend on the exponent.

Word j starts at bit ceil(j * p / N), and its weight is 2**(fraction / N) for the fraction -j * p mod N.
Everything is decided in integers, so p may share a factor with N.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.arithmetic import structs
from primeowl.transform.plan import Plan


def row_table(plan: Plan, exponent: int) -> NDArray[Any]:
    """For each unit's distance from its tile's first word, and then for each tile's first word."""
    row_words, lanes = 2 * plan.transform.columns, plan.layout.lanes
    units = np.repeat(plan.carry.frequencies(plan.carry.last)[:, None] * row_words, lanes, axis=1)
    tile, lane = np.ogrid[: plan.carry_tiles, :lanes]
    tiles = lane * (row_words // lanes) + tile * 2 * plan.carry.lines - plan.transform.word_shift
    fractions = -np.concatenate([units, tiles]) * exponent % plan.words
    return structs(plan.join.row_fields(fractions), 1, alignment=16)


def column_table(plan: Plan, exponent: int, *, of_product: bool) -> NDArray[Any]:
    """[run][word]; the inverse weights also undo the growth of a product's transforms, or of a register's."""
    divisor, factors = (plan.words // 2, 2) if of_product else (plan.transform.rows, 1)
    run, runs = 2 * plan.carry.lines, plan.carry.radices[-1]
    row, column = np.ogrid[:runs, : run + 1]
    word = row * (plan.words // runs) + column
    negated_start, fractions = np.divmod(-word * exponent, plan.words)
    bits = negated_start - -(word + 1) * exponent // plan.words
    return structs(plan.join.column_fields(fractions, bits, divisor, factors), 2)
