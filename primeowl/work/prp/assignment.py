"""A PRP test's line and course."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from primeowl.core.config import Config
from primeowl.core.errors import BlockedError, SettingError
from primeowl.files.home import Home
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.runner.workspace import Workspace
from primeowl.system.logs import about
from primeowl.work.assignment import Assignment, Kind, Result, introduce_test
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.line import UNKNOWN_DEPTH, decimal, factoring_depth, mersenne_exponent, whole
from primeowl.work.primenet import DECIMAL, RESERVED_MERSENNE, Fields, Params
from primeowl.work.prp.loop import PrpLoop
from primeowl.work.prp.proof_file import read_proof
from primeowl.work.prp.proof_limits import ProofLimits, write_proof_limits
from primeowl.work.prp.prover import Prover, verify
from primeowl.work.prp.residues import Residues
from primeowl.work.prp.result import HALVED_TYPES, PrpResult, final_residue, judge
from primeowl.work.prp.saves import PrpSaves

log = logging.getLogger(__name__)

_TEST = 150  # PrimeNet's type of work
_MAX_BASE = 255  # Prime95's


@dataclass(frozen=True, kw_only=True)
class Prp(Assignment):
    depth: int = field(default=UNKNOWN_DEPTH, compare=False, repr=False)  # of trial factoring, in bits
    tests_saved: float = field(default=0, compare=False, repr=False)  # by a factor; above 0, P-1 is wanted first
    is_double_check: bool = field(default=False, compare=False, repr=False)
    base: int = field(default=0, compare=False, repr=False)  # as asked for; 0 leaves it open
    residue_type: int = field(default=0, compare=False, repr=False)  # likewise

    kind = Kind("PRP")
    keywords = ("PRP", "PRPDC")
    worktype = "PRP-3"
    work_types = (_TEST,)
    folder_prefix = ""
    flag = "-prp"
    takes_factors = True

    @classmethod
    def parse(cls, keyword: str, fields: list[str]) -> Self:
        if len(fields) == 1:
            fields = ["1", "2", fields[0], "-1"]
        if not 4 <= len(fields) <= 8:
            raise SettingError('expected PRP=[AID,]1,2,p,-1[,tf,saved[,base,type]][,"factors"]')
        depth, saved, base, residue_type = fields[4:] + [str(UNKNOWN_DEPTH), "0", "0", "0"][len(fields) - 4 :]
        work = cls(
            mersenne_exponent(fields),
            depth=factoring_depth(depth),
            tests_saved=decimal(saved, "number of tests saved", most=100),
            is_double_check=keyword == "PRPDC",
            base=whole(base, "base"),
            residue_type=whole(residue_type, "residue type"),
        )
        if work.base == 1 or work.base > _MAX_BASE or work.residue_type > 5:
            raise SettingError(f"the base must be from 2 to {_MAX_BASE}, and the residue type from 1 to 5")
        return work

    @property
    def line(self) -> str:
        asked = (self.base, self.residue_type) if self.base or self.residue_type else ()
        saved = f"{self.tests_saved:f}".rstrip("0").rstrip(".")
        return self.spell(
            "PRPDC" if self.is_double_check else "PRP", 1, 2, self.exponent, -1, self.depth, saved, *asked
        )

    @property
    def factoring(self) -> Factoring | None:
        return Factoring(self.depth, self.tests_saved) if self.tests_saved else None

    def after_factoring(self) -> Self:
        return replace(self, tests_saved=0, bounds=Bounds())

    @property
    def iterations(self) -> int:
        return self.exponent

    @property
    def reported_type(self) -> int:
        """Without factors, type 5 is type 1. With them, the other types need another chain."""
        return 5 if self.factors else self.residue_type if self.residue_type in (2, 3, 4) else 1

    @property
    def needs_proof(self) -> bool:
        """A double check of a test in another base, or modulo the cofactor, is settled by a proof in base 3."""
        return self.base not in (0, 3) or (bool(self.factors) and self.residue_type in (1, 2, 3, 4))

    def saves(self, folder: Path) -> PrpSaves:
        return PrpSaves(folder, self.exponent, self.exponent - (self.reported_type in HALVED_TYPES))

    def compute(self, space: Workspace, earlier: Sequence[Result]) -> Result | None:
        introduce_test(self)
        if self.exponent == 2:  # the base is 0 modulo 3
            return PrpResult(self, is_prime=True, res64="0" * 16, res2048="0" * 512)
        config, home, saves = space.session.config, space.home, self.saves(space.home.path)
        self._explain_substitute(config)
        prover = Prover(config, home, self.exponent, self.factors)
        loop = None
        if finish := home.read_finish(self.exponent, saves.end):
            log.info("The test itself is finished; going on with its proof")
            prover.plan(self.exponent)
        elif not (finish := (loop := PrpLoop(space, saves, prover)).run()):
            return None
        elif prover.power or self.factors:
            try:
                with space.session.stop.writing:
                    home.write_finish(finish, self.exponent, saves.end)
            except OSError as error:
                log.warning("Cannot save the finished test before its proof: %s", error)
        result = judge(self, finish.residue, self.reported_type, space.rig).after(finish)
        if loop and (result.is_prime or not config.clean):
            loop.save_last()
        log.info("%s %9d / %d, %s", "PP" if result.is_prime else "CC", self.exponent, self.exponent, result.res64)
        if not prover.power:
            return result
        final = final_residue(finish.residue, self.exponent, self.reported_type)
        if (proof := prover.prove(space.rig, final)) or loop:
            return replace(result, proof=proof)
        log.warning("Nothing confirms the saved last residue, so the test goes back to its last save")
        home.drop_finish()
        return self.compute(space, earlier)

    def disk_bytes(self, config: Config, home: Home) -> int:
        return Residues(config, home, self.exponent).used_bytes()

    def clean(self, config: Config, home: Home) -> None:
        super().clean(config, home)
        Residues(config, home, self.exponent).remove()

    @classmethod
    def offered_line(cls, offer: Fields, aid: str) -> str:
        fields = [aid, offer.mersenne(), offer.depth(), offer.field("saved", DECIMAL, "0")]
        if "base" in offer.fields or "rt" in offer.fields:
            fields.append(f"{offer.number('base', 0)},{offer.number('rt', 0)}")
        return f"{'PRPDC' if 'dc' in offer.fields else 'PRP'}={','.join(fields)}{offer.factors()}"

    def reservation(self) -> Params:
        return RESERVED_MERSENNE | {"w": _TEST, "sf": self.depth, "saved": f"{self.tests_saved:g}"}

    def receive(self, offer: Fields, config: Config) -> None:
        """`ppm` would chain several proofs of power `pp`. One is less load than that, and all that primeowl builds."""
        if self.needs_proof and config.proof_power == 0:
            raise SettingError("its base or residue type can only be settled by a proof, which -proof 0 forbids")
        write_proof_limits(config.folder, ProofLimits.of(offer.number("pp", 0), offer.number("ph", 0)))

    def read_result(self, fields: Mapping[str, Any], **shared: Any) -> Result:
        return PrpResult(self, residue_type=int(fields.get("residue-type", 1)), **shared)

    def _explain_substitute(self, config: Config) -> None:
        if not self.needs_proof:
            return
        asked = f"base {self.base or 3} and residue type {self.residue_type or self.reported_type}"
        if config.proof_power == 0:
            raise BlockedError(f"it asks for {asked}, which primeowl can only settle with a proof; leave out -proof 0")
        log.info(
            "The line asks for %s. This test has base 3 and type %d; its proof settles it", asked, self.reported_type
        )


def verify_file(session: Session, path: Path) -> Result | None:
    """What a proof file proves; None if it proves nothing."""
    proof = read_proof(path)
    with about(proof.exponent), Rig(session, proof.exponent) as rig:
        # No check covers a verification, so a failure is the proof's only if it comes twice.
        if not (verify(rig, proof) or verify(rig, proof)):
            return None
        work = Prp(proof.exponent, factors=proof.factors)
        return judge(work, proof.final, work.reported_type, rig)
