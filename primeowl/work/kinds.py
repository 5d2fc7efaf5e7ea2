"""Every kind of work."""

from primeowl.work.assignment import Assignment
from primeowl.work.cert.assignment import Cert
from primeowl.work.ll.assignment import Ll
from primeowl.work.pm1.assignment import Pm1
from primeowl.work.prp.assignment import Prp

KINDS: tuple[type[Assignment], ...] = (Prp, Ll, Cert, Pm1)  # a bare exponent is a line of the first


def prelude_of(work: Assignment) -> Assignment | None:
    """The work that its line wants first. That has the same ID, and a folder and a result of its own."""
    return Pm1.before(work)


def with_prelude(work: Assignment) -> list[Assignment]:
    return [work, *filter(None, [prelude_of(work)])]
