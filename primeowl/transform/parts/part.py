"""What the tables need from a part."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from primeowl.transform.tile import Indices


class Part(Protocol):
    @property
    def name(self) -> str:
        """In front of its functions and types."""

    @property
    def header(self) -> str: ...

    @property
    def constants(self) -> Mapping[str, int | str]:
        """That its header needs."""

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        """One Root for each power of the root of unity of that order, over `divisor`."""

    def turn_literals(self, order: int) -> list[str]:
        """A Turn for each power below order / 4."""

    def odd_literals(self, order: int) -> tuple[list[str], ...]:
        """The cosines, sines and ratios of cl/fft/dft/odd.cl."""

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        """A RowWeight for each 2**(fraction / words), or for its inverse."""

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        """A ColumnWeight for each. With a `divisor` it is the inverse over that, for a product of so many `factors`."""
