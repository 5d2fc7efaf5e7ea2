"""An LL test's line, course and result."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from primeowl.core.errors import SettingError
from primeowl.core.mersenne import res64
from primeowl.files.text import quoted
from primeowl.runner.workspace import Workspace
from primeowl.work.assignment import Assignment, Kind, Result, introduce_test
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.line import UNKNOWN_DEPTH, exponent_of, factoring_depth
from primeowl.work.ll.loop import LucasLoop
from primeowl.work.ll.saves import LucasSaves
from primeowl.work.ll.sequence import shift_at
from primeowl.work.primenet import Fields, Params

log = logging.getLogger(__name__)

_FIRST_TEST, _DOUBLE_CHECK = 100, 101  # PrimeNet's types of work
_COMPOSITE, _PRIME = 100, 101  # and of result


@dataclass(frozen=True)
class LlResult(Result):
    @property
    def fields(self) -> dict[str, Any]:
        errors = {"Jacobi": self.errors.jacobi, "Roundoff": self.errors.roundoff}
        return {"status": "P" if self.is_prime else "C", "res64": self.res64, "errors": errors}

    @property
    def verdict(self) -> str:
        return f"{self.assignment.number} is {'prime!' if self.is_prime else f'composite: LL residue {self.res64}.'}"

    def report(self) -> Params:
        return {"r": _PRIME} if self.is_prime else {"r": _COMPOSITE, "rd": self.res64}


@dataclass(frozen=True, kw_only=True)
class Ll(Assignment):
    depth: int = field(default=UNKNOWN_DEPTH, compare=False, repr=False)  # of trial factoring, in bits
    wants_pm1: bool = field(default=False, compare=False, repr=False)
    is_double_check: bool = field(default=False, compare=False, repr=False)

    kind = Kind("LL")
    keywords = ("Test", "DoubleCheck", "AdvancedTest")
    worktype = "LL"
    work_types = (_FIRST_TEST, _DOUBLE_CHECK)
    folder_prefix = "ll-"
    flag = "-ll"
    is_careful = True

    @classmethod
    def parse(cls, keyword: str, fields: list[str]) -> Self:
        if not 1 <= len(fields) <= 3:
            raise SettingError("expected Test=[AID,]p[,tf[,pm1done]]")
        exponent, depth, pm1_done = fields + [str(UNKNOWN_DEPTH), "1"][len(fields) - 1 :]
        bits = factoring_depth(depth)
        if pm1_done not in ("0", "1"):
            raise SettingError(f"the P-1 field must be 0 or 1, not {quoted(pm1_done)}")
        is_double_check = keyword == "DoubleCheck"
        return cls(exponent_of(exponent), depth=bits, wants_pm1=pm1_done == "0", is_double_check=is_double_check)

    @property
    def line(self) -> str:
        keyword = "DoubleCheck" if self.is_double_check else "Test"
        return self.spell(keyword, self.exponent, self.depth, int(not self.wants_pm1))

    @property
    def factoring(self) -> Factoring | None:
        """A factor also spares a first test its double check."""
        return Factoring(self.depth, 1 if self.is_double_check else 2) if self.wants_pm1 else None

    def after_factoring(self) -> Self:
        return replace(self, wants_pm1=False, bounds=Bounds())

    @property
    def iterations(self) -> int:
        return self.exponent - 2

    def saves(self, folder: Path) -> LucasSaves:
        return LucasSaves(folder, self.exponent, self.iterations)

    def compute(self, space: Workspace, earlier: Sequence[Result]) -> Result | None:
        introduce_test(self)
        if self.exponent == 2:  # the test has no steps
            return LlResult(self, is_prime=True, res64="0" * 16)
        config, saves = space.session.config, self.saves(space.home.path)
        saves.adopt_gpuowls(was_tested=bool(earlier))
        loop = LucasLoop(space, saves, self._first_shift(config.shift, {result.shift for result in earlier}))
        if not (finish := loop.run()):
            return None
        if finish.residue == 0 or not config.clean:
            loop.save_last()
        return LlResult(self, finish.residue == 0, f"{res64(finish.residue):016x}").after(finish)

    @classmethod
    def offered_line(cls, offer: Fields, aid: str) -> str:
        keyword = "Test" if offer.number("w") == _FIRST_TEST else "DoubleCheck"
        return f"{keyword}={aid},{offer.number('n')},{offer.depth()},{offer.number('p1', 1)}"

    def reservation(self) -> Params:
        work_type = _DOUBLE_CHECK if self.is_double_check else _FIRST_TEST
        return {"w": work_type, "sf": self.depth, "p1": int(not self.wants_pm1)}

    def read_result(self, fields: Mapping[str, Any], **shared: Any) -> Result:
        return LlResult(self, **shared)

    def _first_shift(self, asked: int | None, used: set[int]) -> int:
        """A double check counts only if its last shift is none of those that were used."""
        if asked is not None and not self.aid:
            return asked
        first = 1 + secrets.randbelow(self.exponent - 1) if asked is None else asked
        candidates = (shift for shift in range(first, first + len(used) + 2) if shift % self.exponent or asked == 0)
        shift = next(
            (shift for shift in candidates if shift_at(self.iterations, shift, self.exponent) not in used), first
        )
        if asked not in (None, shift):
            log.info("-shift %d is that of an earlier test of this exponent, so it gives way to %d", asked, shift)
        return shift
