"""How the matrix lies in a register; the Python side of cl/base/layout.cl and cl/persistent/layout.cl."""

import math
from dataclasses import dataclass

from primeowl.transform.mathematics import Transform
from primeowl.transform.tile import Indices

PARTITION_BIT = 0x100  # of an element's index: address bit 12, the lowest by which an H100 picks a partition


@dataclass(frozen=True)
class Layout:
    row_block: int = 1
    column_block: int = 1
    lanes: int = 1  # tiles side by side in a CPU's vectors; 1 for the GPU shape
    fold_rows: bool = False  # each row lies beside its mirror
    partitioned: bool = False  # each row lies in one partition of the H100's L2 cache

    def band_pitch(self, transform: Transform) -> int:
        """From one row of blocks to the next, in whole vectors."""
        size = self.row_block * transform.columns // self.lanes
        if self.lanes > 1:  # or a column's blocks would crowd a few sets of a CPU's cache
            return size + self.row_block * self.column_block
        return 1 << (size - 1).bit_length() if self.partitioned else size

    def row_offsets(self, transform: Transform, slots: Indices) -> Indices:
        band, within = slots // self.row_block, slots % self.row_block
        which = band % 2 * self.partitioned
        return (band - which) * self.band_pitch(transform) + which * PARTITION_BIT + within * self.column_block

    def elements(self, transform: Transform) -> int:
        """In a register. A row that is its own mirror is twice in a spectrum, and the data has a spare for it."""
        interleaved = 2 if self.partitioned else 1
        bands = interleaved * math.ceil((transform.rows + transform.own_mirrors) / self.row_block / interleaved)
        spectrum = math.ceil(transform.row_pairs / self.lanes) * 2 * transform.columns // transform.middle
        return self.lanes * max(bands * self.band_pitch(transform), spectrum)
