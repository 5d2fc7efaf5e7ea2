"""P-1 on PrimeNet."""

from primeowl.work.pm1.assignment import Pm1, Pm1Result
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

_PFACTOR, _PMINUS1 = 4, 3
_FACTOR, _NO_FACTOR = 2, 5


class Pm1Terms(Terms[Pm1, Pm1Result]):
    work_types = (_PFACTOR, _PMINUS1)

    def line(self, offer: Offer, aid: str) -> str:
        if offer.number("w") == _PFACTOR:
            keyword, own = "Pfactor", f"{offered_depth(offer)},{offer.field('saved', DECIMAL)}"
        else:
            keyword, own = "Pminus1", f"{offer.number('B1')},{offer.number('B2', 0)}"
        return f"{keyword}={aid},{offered_number(offer)},{own}{offered_factors(offer)}"

    def report(self, result: Pm1Result) -> Params:
        params = MERSENNE | {"r": _NO_FACTOR, "B1": result.b1} | ({"B2": result.b2} if result.b2 else {})
        return params | ({"r": _FACTOR, "f": ",".join(map(str, result.factors))} if result.factors else {})

    def reservation(self, work: Pm1) -> Params:
        """Here `c` is the worker, so the number's is `C`."""
        number: Params = {"A": 1, "b": 2, "C": -1}
        if work.has_own_bounds:
            return number | {"w": _PMINUS1, "B1": work.bounds.b1, "B2": work.bounds.b2}
        return number | {"w": _PFACTOR, "sf": work.wish.depth, "saved": f"{work.tests_saved:g}"}
