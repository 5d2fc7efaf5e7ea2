"""Every kind of work."""

from typing import Any

from primeowl.work.assignment import Assignment
from primeowl.work.cert.assignment import Cert
from primeowl.work.cert.primenet import CertTerms
from primeowl.work.ll.assignment import Ll
from primeowl.work.ll.primenet import LlTerms
from primeowl.work.pm1.assignment import Pm1
from primeowl.work.pm1.primenet import Pm1Terms
from primeowl.work.primenet import Terms
from primeowl.work.prp.assignment import Prp
from primeowl.work.prp.primenet import PrpTerms

TERMS: dict[type[Assignment], Terms[Any, Any]] = {Prp: PrpTerms(), Ll: LlTerms(), Cert: CertTerms(), Pm1: Pm1Terms()}
KINDS = tuple(TERMS)  # a bare exponent is a line of the first


def terms_of(work: Assignment) -> Terms[Any, Any]:
    return TERMS[type(work)]


def prelude_of(work: Assignment) -> Assignment | None:
    """The work that its line wants first. That has the same ID, and a folder and a result of its own."""
    return Pm1.before(work)


def with_prelude(work: Assignment) -> list[Assignment]:
    return [work, *filter(None, [prelude_of(work)])]
