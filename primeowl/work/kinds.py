"""Every kind of work."""

from typing import Any

from primeowl.work.assignment import Assignment
from primeowl.work.cert.assignment import Cert
from primeowl.work.cert.primenet import CertTerms
from primeowl.work.ll.assignment import Ll
from primeowl.work.ll.primenet import LlTerms
from primeowl.work.primenet import Terms
from primeowl.work.prp.assignment import Prp
from primeowl.work.prp.primenet import PrpTerms

TERMS: dict[type[Assignment], Terms[Any, Any]] = {Prp: PrpTerms(), Ll: LlTerms(), Cert: CertTerms()}
KINDS = tuple(TERMS)  # a bare exponent is a line of the first


def terms_of(work: Assignment) -> Terms[Any, Any]:
    return TERMS[type(work)]
