"""What the tables need from an arithmetic."""

from typing import Any, Protocol

from numpy.typing import NDArray

from primeowl.transform import fp64, gf
from primeowl.transform.tile import Indices


class Arithmetic(Protocol):
    """A module that mirrors the headers it names, in cl/arith."""

    NAME: str  # in results
    HEADERS: tuple[str, ...]
    name: str
    uses_fp64: bool
    uses_floats: bool

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        """One Root for each power of the root of unity of that order, over `divisor`."""

    def turn_literals(self, order: int) -> list[str]:
        """A Turn for each power below order / 4."""

    def odd_literals(self, order: int) -> tuple[list[str], ...]:
        """The cosines, sines and ratios of cl/dft/odd.cl."""

    def weights(
        self, fractions: Indices, words: int, *, inverse: bool, scale: int | None = None, shrinkings: int = 0
    ) -> tuple[Indices, Indices]:
        """2**(fraction / words) or its inverse: a Row's, or with `scale` a Column's, over that.

        An arithmetic that keeps its data small multiplies that by its factor to the power `shrinkings`.
        Eight bytes each for the weight, and four for what rounding took from it.
        """

    def roundoff(self, error: int) -> float:
        """An Error from the kernels, on the scale where 0.5 loses digits."""


ARITHMETICS: dict[str, Arithmetic] = {"fp64": fp64, "int": gf}
