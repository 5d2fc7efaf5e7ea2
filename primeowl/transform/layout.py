"""Where a plan keeps each row and column; the Python side of cl/base.cl and cl/runs.cl."""

import numpy as np

from primeowl.transform.plan import Plan
from primeowl.transform.tile import Indices


def slot_rows(plan: Plan) -> Indices:
    """The frequency of the row in each slot."""
    rows = np.arange(plan.rows).reshape(plan.carry.radices[0], -1)
    if plan.fold_rows:
        span = rows.shape[1]
        mirrors = np.array([span // 2, *range(span - 1, span // 2, -1)])
        rows = np.stack([rows[:, : span // 2], rows[::-1, mirrors]], axis=-1)
    return rows.ravel()


def paired_rows(plan: Plan) -> Indices:
    """The two frequencies of each tile of the square pass, in memory order, padded to whole vectors."""
    count = plan.rows * plan.middle
    rows = (slot_rows(plan)[:, None] + plan.rows * np.arange(plan.middle)).ravel()
    mirrors = rows * (plan.mirror % count) % count
    pairs = np.stack([rows, mirrors], axis=-1)[np.arange(count) <= np.argsort(rows)[mirrors]]
    return np.pad(pairs, ((0, -len(pairs) % plan.lanes), (0, 0)), mode="edge")


def row_offsets(plan: Plan, frequencies: Indices) -> Indices:
    """The first element of each row of the square pass."""
    part, row = np.divmod(frequencies, plan.rows)
    block, within = np.divmod(np.argsort(slot_rows(plan))[row], plan.row_block)
    first_column = block * (plan.columns // plan.lanes) + part * plan.square.length
    offsets: Indices = first_column * plan.row_block + within * plan.column_block
    return offsets


def place_rows(plan: Plan) -> Indices:
    """The row of words at each place, once the carry pass has transformed back."""
    tile = plan.carry
    return (tile.prefixes(tile.last) * np.arange(tile.radices[-1])[:, None] + tile.frequencies(tile.last)).ravel()


def places(plan: Plan) -> Indices:
    return np.argsort(place_rows(plan))


def previous_places(plan: Plan) -> Indices:
    return places(plan)[place_rows(plan) - 1]


def bit_targets(plan: Plan, exponent: int, bits: Indices) -> Indices:
    """For each bit of the number: its word's index in a buffer of words, and its position in that word."""
    word = bits * plan.words // exponent
    row, column = np.divmod((word + plan.word_shift) % plan.words, 2 * plan.columns)
    lane, column = np.divmod(column, 2 * plan.columns // plan.lanes)
    index = (column * plan.rows + places(plan)[row]) * plan.lanes + lane
    return np.stack([index, bits + -word * exponent // plan.words], axis=-1)
