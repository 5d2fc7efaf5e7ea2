"""LL tests on PrimeNet."""

from primeowl.work.ll.assignment import Ll, LlResult
from primeowl.work.primenet import Offer, Params, Terms, offered_depth

_FIRST_TEST, _DOUBLE_CHECK = 100, 101
_COMPOSITE, _PRIME = 100, 101


class LlTerms(Terms[Ll, LlResult]):
    work_types = (_FIRST_TEST, _DOUBLE_CHECK)

    def line(self, offer: Offer, aid: str) -> str:
        keyword = "Test" if offer.number("w") == _FIRST_TEST else "DoubleCheck"
        return f"{keyword}={aid},{offer.number('n')},{offered_depth(offer)},{offer.number('p1', 1)}"

    def report(self, result: LlResult) -> Params:
        return {"r": _PRIME} if result.is_prime else {"r": _COMPOSITE, "rd": result.res64}

    def reservation(self, work: Ll) -> Params:
        work_type = _DOUBLE_CHECK if work.is_double_check else _FIRST_TEST
        return {"w": work_type, "sf": work.depth, "p1": int(not work.wants_pm1)}
