"""What the tables need from a part."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from primeowl.transform.tile import Indices


class Part(Protocol):
    name: str  # in front of its functions and types
    header: str  # in cl/arith/parts
    constants: Mapping[str, int | str]  # that the header needs

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        """One Root for each power of the root of unity of that order, over `divisor`."""

    def turns(self, order: int, count: int) -> NDArray[Any]:
        """A Turn for each of the first powers of the root of that order."""

    def odd_constants(self, order: int) -> list[NDArray[Any]]:
        """The cosines, sines and ratios of cl/fft/dft/odd.cl, as Reals."""

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        """A RowWeight for each 2**(fraction / words), or for its inverse."""

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        """A ColumnWeight for each. With a `divisor` it is the inverse over that, for a product of so many `factors`."""


def literal(value: Any) -> str:
    """A numpy number or array as an initialiser in C, exactly."""
    if value.ndim:
        return "{" + ", ".join(map(literal, value)) + "}"
    return float(value).hex() + "f" * (value.itemsize == 4) if value.dtype.kind == "f" else str(value)
