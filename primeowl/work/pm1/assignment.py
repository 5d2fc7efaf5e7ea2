"""A P-1's line and result."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import gmpy2

from primeowl.core.config import Config
from primeowl.core.errors import BlockedError, SettingError
from primeowl.core.model import Stage
from primeowl.files.home import Home
from primeowl.runner.workspace import Workspace
from primeowl.work.assignment import Assignment, Kind, Pending, Result
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.line import decimal, factoring_depth, mersenne_exponent, whole
from primeowl.work.pm1.bounds import EXPONENTS_PER_B1, SQUARINGS_PER_B1, can_pay
from primeowl.work.pm1.course import Course
from primeowl.work.pm1.factors import FactorSearch
from primeowl.work.pm1.saves import Files, Outcome, Stage1Saves
from primeowl.work.primenet import DECIMAL, MERSENNE, RESERVED_MERSENNE, Fields, Params

log = logging.getLogger(__name__)

_FIRST_TEST_SAVED = 1.3  # as Prime95 values a factor before a first PRP test
_PFACTOR, _PMINUS1 = 4, 3  # PrimeNet's types of work
_FACTOR, _NO_FACTOR = 2, 5  # and of result
_B2_PER_B1 = 100  # where a Pminus1 line has 0
_LEAST_SENT_FACTOR, _LEAST_SENT_B1 = 10**20, 50_000  # as for Prime95


@dataclass(frozen=True)
class Pm1Result(Result):
    factors: tuple[int, ...] = ()  # those found; one that could not be split quickly is composite
    b1: int = 0
    b2: int = 0  # 0 if stage 2 did not run
    b2_start: int = 0  # where stage 2 began, if the line put that above B1

    @property
    def fields(self) -> dict[str, Any]:
        optional = {"factors": list(map(str, self.factors)), "b1": self.b1, "b2": self.b2, "b2-start": self.b2_start}
        errors = {"gerbicz": self.errors.gerbicz, "Roundoff": self.errors.roundoff}
        return {"status": "F" if self.factors else "NF", **{k: v for k, v in optional.items() if v}, "errors": errors}

    @property
    def verdict(self) -> str:
        bounds = f"B1 = {self.b1}" + (f" and B2 = {self.b2}" if self.b2 else "")
        if not self.factors:
            return f"P-1 found no factor of {self.assignment.number} with {bounds}."
        factors = ", ".join(map(str, self.factors))
        return f"{self.assignment.number} has the factor{'s' * (len(self.factors) > 1)} {factors}! P-1 had {bounds}."

    def report(self) -> Params:
        params = MERSENNE | {"r": _NO_FACTOR, "B1": self.b1} | ({"B2": self.b2} if self.b2 else {})
        return params | ({"r": _FACTOR, "f": ",".join(map(str, self.factors))} if self.factors else {})

    @property
    def is_find(self) -> bool:
        return bool(self.factors)

    @property
    def is_trivial(self) -> bool:
        return max(self.factors) < _LEAST_SENT_FACTOR if self.factors else self.b1 < _LEAST_SENT_B1

    @property
    def may_have_sequel(self) -> bool:
        return not self.factors

    def sequel(self, work: Assignment) -> Assignment | None:
        """Mlucas puts a line of P-1 ahead of the test, with the same ID."""
        own = self.assignment
        shares_id = own.aid and (own.aid, own.exponent) == (work.aid, work.exponent) and own.kind != work.kind
        if not (shares_id or ((prelude := Pm1.before(work)) and prelude.is_same(own))):
            return work
        return None if self.factors else work.after_factoring() if work.factoring else work


@dataclass(frozen=True, kw_only=True)
class Pm1(Assignment):
    depth: int | None = field(default=None, compare=False, repr=False)  # of trial factoring, in bits
    tests_saved: float = field(default=_FIRST_TEST_SAVED, compare=False, repr=False)  # by a factor
    b2_start: int = field(default=0, compare=False, repr=False)
    has_own_bounds: bool = field(default=False, compare=False, repr=False)  # it is a Pminus1 line
    precedes_test: bool = field(default=False, compare=False, repr=False)

    kind = Kind("P-1")
    keywords = ("Pfactor", "Pminus1")
    worktype = "P-1"
    work_types = (_PFACTOR, _PMINUS1)
    folder_prefix = "pm1-"
    flag = "-pm1"
    takes_factors = True

    @classmethod
    def before(cls, test: Assignment) -> Self | None:
        """The P-1 that a test's line asks for."""
        if not (wish := test.factoring):
            return None
        return cls(
            test.exponent,
            test.aid,
            test.factors,
            may_reserve=test.may_reserve,
            bounds=test.bounds,
            depth=wish.depth,
            tests_saved=wish.tests_saved,
            precedes_test=True,
        )

    @classmethod
    def parse(cls, keyword: str, fields: list[str]) -> Self:
        return cls._parse_pminus1(fields) if keyword == "Pminus1" else cls._parse_pfactor(fields)

    @classmethod
    def _parse_pfactor(cls, fields: list[str]) -> Self:
        if len(fields) == 3 and fields[2] in ("0", "1"):  # the old form, whose last field marks a double check
            fields = ["1", "2", fields[0], "-1", fields[1], "1" if fields[2] == "1" else str(_FIRST_TEST_SAVED)]
        if len(fields) != 6:
            raise SettingError('expected Pfactor=[AID,]1,2,p,-1,tf,saved[,"factors"]')
        exponent, depth = mersenne_exponent(fields), factoring_depth(fields[4])
        return cls(exponent, depth=depth, tests_saved=decimal(fields[5], "number of tests saved", most=100))

    @classmethod
    def _parse_pminus1(cls, fields: list[str]) -> Self:
        if not 6 <= len(fields) <= 8:
            raise SettingError('expected Pminus1=[AID,]1,2,p,-1,B1,B2[,tf[,B2start]][,"factors"]')
        exponent, b1 = mersenne_exponent(fields), whole(fields[4], "bound B1")
        if not b1:
            raise SettingError("the bound B1 cannot be 0")
        return cls(
            exponent,
            bounds=Bounds(b1, whole(fields[5], "bound B2") or _B2_PER_B1 * b1),
            depth=factoring_depth(fields[6]) if len(fields) > 6 else None,
            b2_start=whole(fields[7], "start of stage 2") if len(fields) > 7 else 0,
            has_own_bounds=True,
        )

    @property
    def line(self) -> str:
        number, wish = (1, 2, self.exponent, -1), self.wish
        if not self.has_own_bounds:
            return self.spell("Pfactor", *number, wish.depth, f"{wish.tests_saved:f}".rstrip("0").rstrip("."))
        rest = (wish.depth, self.b2_start) if self.b2_start else () if self.depth is None else (self.depth,)
        return replace(self, bounds=Bounds()).spell("Pminus1", *number, self.bounds.b1, self.bounds.b2, *rest)

    def checked(self) -> Self:
        super().checked()
        if self.exponent < 11 or not gmpy2.is_prime(self.exponent):
            raise SettingError("P-1 needs a prime exponent, from 11 up")
        return self

    @property
    def wish(self) -> Factoring:
        """Without a depth, about that to which GIMPS takes such a number."""
        usual = max(0, round(3 * math.log2(self.exponent) - 4.5))
        return Factoring(usual if self.depth is None else self.depth, self.tests_saved)

    @property
    def iterations(self) -> int:
        """A guess, with stage 2 as long as stage 1."""
        return round(2 * SQUARINGS_PER_B1 * (self.bounds.b1 or self.exponent / EXPONENTS_PER_B1))

    def saves(self, folder: Path) -> Stage1Saves:
        return Files(folder, self.exponent).stage_1

    def stage(self, folder: Path) -> Stage | None:
        return Files(folder, self.exponent).stage()

    def reason_to_skip(self, config: Config) -> str | None:
        try:
            self.checked()
        except SettingError as reason:
            return str(reason)
        if not self._asked(config) and not can_pay(self.exponent, self.wish):
            return "no bounds would save time"
        return None

    def compute(self, space: Workspace, earlier: Sequence[Result]) -> Pending | None:
        log.info("P-1 of %s", self.number)
        asked = self._asked(space.session.config)
        course = Course(space, self.exponent, self.factors, self.wish, asked, self.b2_start)
        ended = course.run(precedes_test=self.precedes_test)
        return ended and _PendingResult(self, Files(space.home.path, self.exponent), *ended)

    def clean(self, config: Config, home: Home) -> None:
        Files(home.path, self.exponent).remove()

    @classmethod
    def offered_line(cls, offer: Fields, aid: str) -> str:
        if offer.number("w") == _PFACTOR:
            keyword, own = "Pfactor", f"{offer.depth()},{offer.field('saved', DECIMAL)}"
        else:
            keyword, own = "Pminus1", f"{offer.number('B1')},{offer.number('B2', 0)}"
        return f"{keyword}={aid},{offer.mersenne()},{own}{offer.factors()}"

    def reservation(self) -> Params:
        if self.has_own_bounds:
            return RESERVED_MERSENNE | {"w": _PMINUS1, "B1": self.bounds.b1, "B2": self.bounds.b2}
        return RESERVED_MERSENNE | {"w": _PFACTOR, "sf": self.wish.depth, "saved": f"{self.tests_saved:g}"}

    def read_result(self, fields: Mapping[str, Any], **shared: Any) -> Result:
        b1, b2 = (int(fields.get(name) or fields.get(name.upper()) or 0) for name in ("b1", "b2"))
        factors, b2_start = tuple(map(int, fields.get("factors", ()))), int(fields.get("b2-start", 0))
        return Pm1Result(self, factors=factors, b1=b1, b2=b2, b2_start=b2_start, **shared)

    def _asked(self, config: Config) -> Bounds:
        """The line's bounds win over the flags'."""
        return self.bounds or Bounds(config.b1, config.b2)


class _PendingResult(Pending):
    def __init__(self, work: Pm1, files: Files, outcome: Outcome, search: FactorSearch) -> None:
        self._work, self._files, self._search = work, files, search
        b2_start = outcome.low if outcome.low > outcome.b1 else 0
        self._result = Pm1Result(work, b1=outcome.b1, b2=outcome.b2, b2_start=b2_start).after(outcome.finish)
        if search.result() is None:
            log.info("The last GCD is under way on the CPU")

    def result(self, patience: float) -> Result | None:
        if (factors := self._search.result(patience)) is None:
            return None
        exponent, product = self._work.exponent, math.prod(factors)
        if (product * math.prod(self._work.factors)).bit_length() >= exponent:
            self._files.remove()
            raise BlockedError(f"P-1 gave all of {self._work.number}, which is no factor; lower the bounds")
        if product > 1 and gmpy2.powmod(2, exponent, product) != 1:
            raise BlockedError(f"the GCD does not divide {self._work.number}; check this computer's memory")
        return replace(self._result, factors=factors)

    def cancel(self) -> None:
        self._search.cancel()
