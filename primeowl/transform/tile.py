"""The shape of a tile: the lines that one work-group transforms, and the stages in which it does so."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

BANK_ELEMENTS = 8  # that span local memory's banks


def radices_up_to_8(length: int) -> list[int]:
    """The fewest stages for a power of two, as equal as can be, and the larger first."""
    levels = length.bit_length() - 1
    stages = math.ceil(levels / 3)
    return [1 << (levels + stage) // stages for stage in reversed(range(stages))]


@dataclass(frozen=True)
class Tile:
    radices: tuple[int, ...]
    lines: int
    group: int  # work-items
    registers: int = 0  # the most that NVIDIA's compiler may give each
    producers: int = 0  # further work-items, which take the first stage; see cl/persistent/producers.cl

    def __str__(self) -> str:
        limit = f"r{self.registers}" if self.registers else ""
        return f"{'.'.join(map(str, self.radices))}x{self.lines}/{self.group + self.producers}{limit}"

    @property
    def length(self) -> int:
        return math.prod(self.radices)

    @property
    def size(self) -> int:
        return self.length * self.lines

    @property
    def last(self) -> int:
        return len(self.radices) - 1

    @property
    def block(self) -> int:
        """The values in a unit of the last stage: one butterfly of every line."""
        return self.radices[-1] * self.lines

    @property
    def gap(self) -> int:
        """Padding after each block, which makes their stride odd."""
        return 1 - self.block % 2

    @property
    def positions(self) -> int:
        return self.size // self.block * (self.block + self.gap)

    def values(self, stage: int) -> int:
        """In one unit of work."""
        return self.block if stage == self.last else self.radices[stage]

    def units(self, stage: int) -> int:
        return self.size // self.values(stage)

    def rounds(self, stage: int) -> int:
        return math.ceil(self.units(stage) / self.group)

    @property
    def held(self) -> int:
        """The most values that a work-item has at once."""
        return max(self.rounds(stage) * self.values(stage) for stage in range(len(self.radices)))

    def prefixes(self, stage: int) -> int:
        """Combinations of the digits that earlier stages transform."""
        return math.prod(self.radices[:stage])

    def has_few_twiddles(self, stage: int) -> bool:
        """So few that a table for each tile is small beside the data."""
        return stage == 0 or 8 * self.prefixes(stage + 1) <= self.size

    def stride(self, stage: int) -> int:
        """Between a butterfly's inputs, along the line."""
        return math.prod(self.radices[stage + 1 :])

    def frequencies(self, stage: int) -> Indices:
        """The frequency that each prefix stands for: its digits in reverse order."""
        return np.arange(self.prefixes(stage)).reshape(self.radices[:stage][::-1]).T.ravel()

    def within_warp(self, stage: int) -> bool:
        """Whether the exchange after `stage` stays among aligned sets of 32 work-items.

        The first one never does in a larger group, since its barrier also covers the tables in local memory.
        """
        single_round = self.rounds(stage) == self.rounds(stage + 1) == 1
        same_items = self.values(stage) == self.values(stage + 1) and 32 % (self.stride(stage) * self.lines) == 0
        return self.group % 32 == 0 and (self.group == 32 or (stage > 0 and single_round and same_items))
