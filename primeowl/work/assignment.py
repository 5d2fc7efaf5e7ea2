"""What a kind of work provides. Nothing outside its own folder asks which kind an assignment is."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import gmpy2

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.model import ErrorCounts, Finish, ProofInfo, Stage
from primeowl.files.home import Home
from primeowl.files.saves import Saves
from primeowl.runner.workspace import Workspace
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.line import check_number, number_name
from primeowl.work.primenet import Fields, Params

log = logging.getLogger(__name__)


class Kind(str):
    """The name of a kind of work. `name` and `value` are those of a member of an enumeration."""

    @property
    def name(self) -> str:
        return self.upper()

    @property
    def value(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Assignment(ABC):
    """One piece of work on 2**exponent - 1. The fields that are compared say which work it is."""

    exponent: int
    aid: str | None = None  # PrimeNet's assignment ID, in upper case
    factors: tuple[int, ...] = ()  # known factors
    _: KW_ONLY
    may_reserve: bool = field(default=True, compare=False, repr=False)  # False where the line says N/A
    bounds: Bounds = field(default=Bounds(), compare=False, repr=False)  # for P-1

    kind: ClassVar[Kind]
    keywords: ClassVar[tuple[str, ...]]  # of its lines
    worktype: ClassVar[str]  # in its results
    work_types: ClassVar[tuple[int, ...]]  # PrimeNet's numbers for it
    folder_prefix: ClassVar[str]  # before the exponent, in the name of a test's folder
    flag: ClassVar[str | None] = None  # that runs one from the command line
    takes_factors: ClassVar[bool] = False
    is_urgent: ClassVar[bool] = False  # goes first in its file, and does not count as a worker's supply
    needs_id: ClassVar[bool] = False  # PrimeNet has no use for a result without one
    is_careful: ClassVar[bool] = False  # no check catches every error, so it wants the engine's tighter size limit

    # Lines

    @classmethod
    @abstractmethod
    def parse(cls, keyword: str, fields: list[str]) -> Self:
        """From the fields between its ID and its known factors. A SettingError says why they are wrong."""

    @property
    @abstractmethod
    def line(self) -> str:
        """In a form that parse() and AutoPrimeNet both read."""

    def checked(self) -> Self:
        """The assignment itself, or a SettingError."""
        if self.factors and not self.takes_factors:
            raise SettingError("only a PRP test and P-1 can use known factors")
        check_number(self.exponent, self.factors)
        return self

    def same_work(self, other: "Assignment") -> bool:
        """Whether both may name one assignment. Other programs re-spell a line, and may give it an ID mid-test."""
        if (self.kind, self.exponent) != (other.kind, other.exponent):
            return False
        if self.aid and other.aid:
            return self.aid == other.aid
        first, second = (replace(work, aid=None, factors=tuple(sorted(work.factors))) for work in (self, other))
        return first == second

    def is_same(self, other: "Assignment") -> bool:
        """Whether both surely do: they have one ID, or neither has any."""
        return self.aid == other.aid and self.same_work(other)

    @property
    def number(self) -> str:
        return number_name(self.exponent, self.factors)

    @property
    def folder_name(self) -> str:
        return f"{self.folder_prefix}{self.exponent}"

    @property
    def label(self) -> str:
        """Tells it from other assignments, in the name of a file."""
        return f"{self.folder_name}-{self.aid or len(self.factors)}"

    def spell(self, keyword: str, *fields: object) -> str:
        start = [self.aid] if self.aid else [] if self.may_reserve else ["N/A"]
        factors = ['"' + ",".join(map(str, self.factors)) + '"'] if self.factors else []
        return f"{self.bounds.prefix}{keyword}={','.join(map(str, (*start, *fields, *factors)))}"

    # Factoring first

    @property
    def factoring(self) -> Factoring | None:
        """The P-1 that its line wants first."""
        return None

    def after_factoring(self) -> Self:
        """With that marked as done."""
        return self

    def reason_to_skip(self, config: Config) -> str | None:
        """Why it is not worth doing, where it only comes before other work."""
        return None

    # Work and its files

    @property
    @abstractmethod
    def iterations(self) -> int: ...

    @abstractmethod
    def saves(self, folder: Path) -> Saves[Any]: ...

    def stage(self, folder: Path) -> Stage | None:
        """By its files, for work that has stages."""
        return None

    def missing_input(self, config: Config) -> str | None:
        """Why it cannot start yet. This is asked of every line, so it reads no file."""
        return None

    @abstractmethod
    def compute(self, space: Workspace, earlier: Sequence["Result"]) -> "Result | Pending | None":
        """Go on from the files in the workspace; None if the run's iterations were used up first.

        `earlier` are the recorded results of other assignments of this kind and exponent.
        """

    def disk_bytes(self, config: Config, home: Home) -> int:
        """What it keeps besides its saves."""
        return 0

    def clean(self, config: Config, home: Home) -> None:
        """Delete its files, once its result is recorded."""
        self.saves(home.path).remove()

    # PrimeNet

    @classmethod
    @abstractmethod
    def offered_line(cls, offer: Fields, aid: str) -> str:
        """Made only of checked numbers and hex digits."""

    def reservation(self) -> Params | None:
        """The parameters that reserve a line of the user's; None if there is no such thing."""
        return None

    def receive(self, offer: Fields, config: Config) -> None:  # noqa: B027
        """Before its line is queued. A SettingError sends the work back."""

    def release(self, config: Config) -> None:  # noqa: B027
        """As its line is withdrawn."""

    def download_path(self, folder: Path) -> Path | None:
        """Where the start value goes, if the server has one for it."""
        return None

    # Results

    @abstractmethod
    def read_result(self, fields: Mapping[str, Any], **shared: Any) -> "Result":
        """Its result, from the fields of a line. `shared` are the arguments of Result that every kind has."""


@dataclass(frozen=True)
class Result(ABC):
    """What a finished assignment reports."""

    assignment: Assignment
    is_prime: bool = False  # for PRP, probably prime
    res64: str = ""
    res2048: str = field(default="", repr=False)
    shift: int = 0
    errors: ErrorCounts = field(default_factory=ErrorCounts)
    fft_type: str = ""
    fft_length: int = 0
    proof: ProofInfo | None = None

    @property
    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """Those of its result line that depend on the kind."""

    @property
    @abstractmethod
    def verdict(self) -> str:
        """One sentence for the user."""

    @abstractmethod
    def report(self) -> Params:
        """For PrimeNet: the result's type, and its own parameters."""

    @property
    def is_find(self) -> bool:
        """Whether the user wants to hear of it at once."""
        return self.is_prime

    @property
    def is_trivial(self) -> bool:
        """Whether PrimeNet has no use for it, unless it has asked."""
        return False

    @property
    def may_have_sequel(self) -> bool:
        """Whether other work can follow under its ID."""
        return False

    def sequel(self, work: Assignment) -> Assignment | None:
        """What it makes of another line: the same object, a changed one, or None where that has become needless."""
        return work

    def publish(self, config: Config, home: Home) -> None:  # noqa: B027
        """Put any file that goes with it where uploaders look. It can be done again without harm."""

    def after(self, finish: Finish) -> Self:
        """With what the loop knows of how it was computed."""
        return replace(
            self, shift=finish.shift, errors=finish.errors, fft_type=finish.fft_type, fft_length=finish.fft_length
        )


class Pending(ABC):
    """A result that the host is still working out. The device is free, and the files let a later run go on."""

    @abstractmethod
    def result(self, patience: float) -> Result | None:
        """None if it is still not known after so many seconds."""

    @abstractmethod
    def cancel(self) -> None: ...


def introduce_test(work: Assignment) -> None:
    """The first lines of a test of primality."""
    exponent = work.exponent
    log.info("%s test of %s", work.kind, work.number)
    if not work.factors and not gmpy2.is_prime(exponent):
        factor = next(n for n in range(2, exponent) if exponent % n == 0)
        log.warning(
            "%d is composite (%d x %d), so M%d cannot be prime; testing it as asked",
            *(exponent, factor, exponent // factor, exponent),
        )
