"""Where a plan keeps each row and column; the Python side of cl/layout.cl and cl/runs.cl."""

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


def tile_rows(plan: Plan) -> Indices:
    """The TileRows of cl/square_tile.cl."""
    part, row = np.divmod(paired_rows(plan), plan.rows)
    offsets = _row_offset(plan, np.argsort(slot_rows(plan))[row]) + part * plan.square.length * plan.row_block
    first, mirror = offsets.T
    stored, alone = mirror.copy(), first == mirror
    stored[alone] = _row_offset(plan, plan.rows + np.unique(first[alone], return_inverse=True)[1])
    return np.stack([first, mirror, stored, np.arange(len(first))], axis=-1)


def _row_offset(plan: Plan, slots: Indices) -> Indices:
    band, within = np.divmod(slots, plan.row_block)
    which = band % 2 * plan.halves
    offsets: Indices = (band - which) * plan.band_pitch + which * plan.half_bit + within * plan.column_block
    return offsets


def tiles_by_half(plan: Plan, halves: Indices) -> Indices:
    """An order of the tiles that gives even groups those of half 0, and odd groups the others, as far as they go."""

    def inward(items: Indices, half: Indices) -> Indices:
        return np.concatenate([items[half == 0], items[half != 0][::-1]])

    places = np.arange(plan.square_tiles)
    # The first band has a tile more. With that last, the tiles that share cache lines start together.
    tiles = np.roll(places, -1)
    order = np.empty_like(places)
    order[inward(places, places % plan.square_groups % 2)] = inward(tiles, halves[tiles])
    return order


def place_rows(plan: Plan) -> Indices:
    """The row of words at each place, once the carry pass has transformed back."""
    tile = plan.carry
    return (tile.prefixes(tile.last) * np.arange(tile.radices[-1])[:, None] + tile.frequencies(tile.last)).ravel()


def places(plan: Plan) -> Indices:
    return np.argsort(place_rows(plan))


def bit_targets(plan: Plan, exponent: int, bits: Indices) -> Indices:
    """For each bit of the number: its word's index in a buffer of words, and its position in that word."""
    word = bits * plan.words // exponent
    row, column = np.divmod((word + plan.word_shift) % plan.words, 2 * plan.columns)
    lane, column = np.divmod(column, 2 * plan.columns // plan.lanes)
    index = (column * plan.rows + places(plan)[row]) * plan.lanes + lane
    return np.stack([index, bits + -word * exponent // plan.words], axis=-1)
