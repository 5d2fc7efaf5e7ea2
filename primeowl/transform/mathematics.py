"""What a plan computes, wherever its data lies and whoever does the work."""

import math
from dataclasses import dataclass
from functools import cached_property

from primeowl.transform.arithmetic import ARITHMETICS


@dataclass(frozen=True)
class Transform:
    """Pairs of words form a complex matrix. The carry pass transforms its columns, and the square pass its rows."""

    arithmetic: str  # a key of ARITHMETICS
    column_radices: tuple[int, ...]
    middle: int  # the first radix along the rows, if that has a pass of its own; otherwise 1
    row_radices: tuple[int, ...]

    @cached_property
    def rows(self) -> int:
        return math.prod(self.column_radices)

    @cached_property
    def columns(self) -> int:
        return self.middle * math.prod(self.row_radices)

    @cached_property
    def words(self) -> int:
        return 2 * self.rows * self.columns

    @property
    def odd_part(self) -> int:
        return self.words // (self.words & -self.words)

    @cached_property
    def conjugate_inverts(self) -> bool:
        return not ARITHMETICS[self.arithmetic].has_real_odd_roots or self.odd_part == 1

    @property
    def mirror(self) -> int:
        """Conjugation raises a root of unity to this power."""
        if self.conjugate_inverts:
            return -1
        even_part = self.words // self.odd_part
        return 2 * even_part * pow(even_part, -1, self.odd_part) - 1

    @cached_property
    def own_mirrors(self) -> int:
        """Rows of the square pass that are their own mirrors."""
        return math.gcd(self.mirror - 1, self.rows * self.middle)

    @cached_property
    def row_pairs(self) -> int:
        """One for each row and its mirror, and for each row that is its own."""
        return (self.rows * self.middle + self.own_mirrors) // 2

    def centre(self, stage: int) -> int:
        """A stage of the square pass numbers its inputs from minus this, which halves its table of twiddles."""
        return (self.row_radices[stage] - 1) // 2 if self.conjugate_inverts else 0

    @property
    def word_shift(self) -> int:
        """The matrix therefore starts this many words below the number's lowest."""
        radices = self.row_radices
        return 2 * sum(self.centre(stage) * math.prod(radices[stage + 1 :]) for stage in range(len(radices)))
