"""PRP tests on PrimeNet."""

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.work.primenet import (
    DECIMAL,
    MERSENNE,
    Offer,
    Params,
    Terms,
    offered_depth,
    offered_factors,
    offered_number,
)
from primeowl.work.prp.assignment import Prp
from primeowl.work.prp.proof_limits import ProofLimits, write_proof_limits
from primeowl.work.prp.result import PrpResult

_TEST = 150
_COMPOSITE, _PROBABLE_PRIME = 150, 151


class PrpTerms(Terms[Prp, PrpResult]):
    work_types = (_TEST,)

    def line(self, offer: Offer, aid: str) -> str:
        fields = [aid, offered_number(offer), offered_depth(offer), offer.field("saved", DECIMAL, "0")]
        if "base" in offer.fields or "rt" in offer.fields:
            fields.append(f"{offer.number('base', 0)},{offer.number('rt', 0)}")
        return f"{'PRPDC' if 'dc' in offer.fields else 'PRP'}={','.join(fields)}{offered_factors(offer)}"

    def report(self, result: PrpResult) -> Params:
        params = MERSENNE | {"r": _PROBABLE_PRIME, "base": 3, "gbz": 1}
        if not result.is_prime:
            params |= {"r": _COMPOSITE, "rd": result.res64, "rt": result.residue_type}
        if factors := result.assignment.factors:
            params["nkf"] = len(factors)
        if result.proof:
            params |= {"pp": result.proof.power, "ph": result.proof.md5}
        return params

    def reservation(self, work: Prp) -> Params:
        """Here `c` is the worker, so the number's is `C`."""
        return {"w": _TEST, "A": 1, "b": 2, "C": -1, "sf": work.depth, "saved": f"{work.tests_saved:g}"}

    def receive(self, work: Prp, offer: Offer, config: Config) -> None:
        """`ppm` would chain several proofs of power `pp`. One is less load than that, and all that primeowl builds."""
        if work.needs_proof and config.proof_power == 0:
            raise SettingError("its base or residue type can only be settled by a proof, which -proof 0 forbids")
        write_proof_limits(config.folder, ProofLimits.of(offer.number("pp", 0), offer.number("ph", 0)))
