"""A PRP test's result, and the verdict of its last residue."""

import logging
import math
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpz

from primeowl.core.config import Config
from primeowl.core.mersenne import low_bits, reduced, res64
from primeowl.files.home import Home
from primeowl.runner.rig import Rig
from primeowl.work.assignment import Assignment, Result
from primeowl.work.primenet import MERSENNE, Params
from primeowl.work.prp.fermat import cofactor_is_probable_prime, fermat_residue, is_probable_prime, third
from primeowl.work.prp.proof_file import ProofShelf

log = logging.getLogger(__name__)

# With M the number, the residue types are 3 to the power of 1: M - 1, 2: (M - 1) / 2, 3: M + 1, and 4: (M + 1) / 2.
# Type 5 is type 1 of M itself, reported for its cofactor.
HALVED_TYPES = (2, 4)
_COMPOSITE, _PROBABLE_PRIME = 150, 151  # PrimeNet's types of result


@dataclass(frozen=True)
class PrpResult(Result):
    residue_type: int = 1

    @property
    def fields(self) -> dict[str, Any]:
        fields = {"status": "P" if self.is_prime else "C", "res64": self.res64, "res2048": self.res2048}
        return fields | {"residue-type": self.residue_type, "errors": {"gerbicz": self.errors.gerbicz}}

    @property
    def verdict(self) -> str:
        outcome = "a probable prime!" if self.is_prime else f"composite: PRP residue {self.res64}."
        return f"{self.assignment.number} is {outcome}"

    def report(self) -> Params:
        params = MERSENNE | {"r": _PROBABLE_PRIME, "base": 3, "gbz": 1}
        if not self.is_prime:
            params |= {"r": _COMPOSITE, "rd": self.res64, "rt": self.residue_type}
        if factors := self.assignment.factors:
            params["nkf"] = len(factors)
        if self.proof:
            params |= {"pp": self.proof.power, "ph": self.proof.md5}
        return params

    def publish(self, config: Config, home: Home) -> None:
        shelf = ProofShelf(config.shared_folder, self.assignment.exponent, home.record.token)
        if not shelf.drafts() and (written_in := home.noted("proof_folder", str)):  # under another -pool
            shelf = ProofShelf(config.folder / written_in, self.assignment.exponent, home.record.token)
        if self.proof and (path := shelf.publish(self.proof)):
            log.info("The proof is in %s", path)


def final_residue(last: mpz, exponent: int, residue_type: int) -> mpz:
    """3**(M + 1), from the last residue of the chain, which for some types stops one squaring short of it."""
    return reduced(last * last, exponent) if residue_type in HALVED_TYPES else last


def judge(work: Assignment, last: mpz, residue_type: int, rig: Rig) -> PrpResult:
    exponent = work.exponent
    fermat = fermat_residue(final_residue(last, exponent, residue_type), exponent)
    if work.factors:
        squarings = 2 * math.prod(work.factors).bit_length()
        is_prime = rig.insist(lambda pacer: cofactor_is_probable_prime(pacer, fermat, work.factors), squarings)
    else:
        is_prime = is_probable_prime(fermat, exponent)
    residue = fermat if residue_type in (1, 5) else third(last, exponent) if residue_type == 2 else last
    res2048 = f"{int(low_bits(residue, 2048)):0512x}"
    return PrpResult(work, is_prime, f"{res64(residue):016x}", res2048, residue_type=residue_type)
