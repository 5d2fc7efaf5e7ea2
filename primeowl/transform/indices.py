"""The kernels' tables of where each row, word and bit lies."""

import functools

import numpy as np

from primeowl.transform import persistent
from primeowl.transform.plan import Plan
from primeowl.transform.tile import Indices


def slot_rows(plan: Plan) -> Indices:
    """The frequency of the row in each slot."""
    rows = np.arange(plan.transform.rows).reshape(plan.carry.radices[0], -1)
    if plan.layout.fold_rows:
        span = rows.shape[1]
        mirrors = np.array([span // 2, *range(span - 1, span // 2, -1)])
        rows = np.stack([rows[:, : span // 2], rows[::-1, mirrors]], axis=-1)
    return rows.ravel()


def paired_rows(plan: Plan) -> Indices:
    """The two frequencies of each tile of the square pass, in memory order, padded to whole vectors."""
    count = plan.transform.rows * plan.middle
    rows = (slot_rows(plan)[:, None] + plan.transform.rows * np.arange(plan.middle)).ravel()
    mirrors = rows * (plan.transform.mirror % count) % count
    pairs = np.stack([rows, mirrors], axis=-1)[np.arange(count) <= np.argsort(rows)[mirrors]]
    return np.pad(pairs, ((0, -len(pairs) % plan.layout.lanes), (0, 0)), mode="edge")


def tile_rows(plan: Plan) -> Indices:
    """The TileRows of cl/square/tile.cl."""
    part, row = np.divmod(paired_rows(plan), plan.transform.rows)
    row_offsets = functools.partial(plan.layout.row_offsets, plan.transform)
    offsets = row_offsets(np.argsort(slot_rows(plan))[row]) + part * plan.square.length * plan.layout.row_block
    first, mirror = offsets.T
    stored, alone = mirror.copy(), first == mirror
    stored[alone] = row_offsets(plan.transform.rows + np.unique(first[alone], return_inverse=True)[1])
    return np.stack([first, mirror, stored, np.arange(len(first))], axis=-1)


def tiles_by_partition(plan: Plan, partitions: Indices) -> Indices:
    """An order of the tiles that gives even groups those of partition 0 and odd groups the others, where it can."""

    def inward(items: Indices, partition: Indices) -> Indices:
        return np.concatenate([items[partition == 0], items[partition != 0][::-1]])

    places = np.arange(plan.square_tiles)
    # The first band has a tile more. With that last, the tiles that share cache lines start together.
    tiles = np.roll(places, -1)
    order = np.empty_like(places)
    order[inward(places, places % persistent.square_groups(plan) % 2)] = inward(tiles, partitions[tiles])
    return order


def places(plan: Plan) -> Indices:
    """The place of each row of words, once the carry pass has transformed back."""
    tile = plan.carry
    rows = tile.prefixes(tile.last) * np.arange(tile.radices[-1])[:, None] + tile.frequencies(tile.last)
    return np.argsort(rows.ravel())


def bit_targets(plan: Plan, exponent: int, bits: Indices) -> Indices:
    """For each bit of the number: its word's index in a buffer of words, and its position in that word."""
    word = bits * plan.words // exponent
    row, column = np.divmod((word + plan.transform.word_shift) % plan.words, 2 * plan.transform.columns)
    lane, column = np.divmod(column, 2 * plan.transform.columns // plan.layout.lanes)
    index = (column * plan.transform.rows + places(plan)[row]) * plan.layout.lanes + lane
    return np.stack([index, bits + -word * exponent // plan.words], axis=-1)
