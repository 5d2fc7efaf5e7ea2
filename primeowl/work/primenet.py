"""What a kind of work provides for PrimeNet: its numbers there, and its share of the requests and replies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Generic, Protocol, TypeVar

from primeowl.core.config import Config
from primeowl.work.assignment import Assignment, Result
from primeowl.work.line import UNKNOWN_DEPTH

Params = dict[str, str | int]

MERSENNE: Params = {"A": 1, "b": 2, "c": -1}  # A * b**n + c
DECIMAL = r"[0-9]{1,3}(?:\.[0-9]{1,20})?"

_Work = TypeVar("_Work", bound=Assignment)
_Result = TypeVar("_Result", bound=Result)


class Offer(Protocol):
    """The server's reply with an assignment. A value that is missing or malformed raises."""

    @property
    def fields(self) -> Mapping[str, str]: ...

    def field(self, name: str, pattern: str, default: str | None = None) -> str: ...

    def number(self, name: str, default: int | None = None) -> int: ...


class Terms(ABC, Generic[_Work, _Result]):
    work_types: ClassVar[tuple[int, ...]]

    @abstractmethod
    def line(self, offer: Offer, aid: str) -> str:
        """Made only of checked numbers and hex digits."""

    @abstractmethod
    def report(self, result: _Result) -> Params:
        """The result's type, and its own parameters."""

    def reservation(self, work: _Work) -> Params | None:
        """The parameters that reserve a line of the user's; None if there is no such thing."""
        return None

    def receive(self, work: _Work, offer: Offer, config: Config) -> None:
        """Before its line is queued. A SettingError sends the work back."""

    def release(self, work: _Work, config: Config) -> None:
        """As its line is withdrawn."""

    def download_path(self, work: _Work, folder: Path) -> Path | None:
        """Where the start value goes, if the server has one for it."""
        return None


def offered_number(offer: Offer) -> str:
    multiplier = offer.field("A", r"1(?:\.0*)?")[0]
    return f"{multiplier},{offer.number('b')},{offer.number('n')},{offer.number('c')}"


def offered_depth(offer: Offer) -> str:
    return offer.field("sf", DECIMAL, str(UNKNOWN_DEPTH)).partition(".")[0]  # AutoPrimeNet reads no fraction here


def offered_factors(offer: Offer) -> str:
    """The end of a line."""
    return f',"{factors}"' if (factors := offer.field("kf", "[0-9,]*", "")) else ""
