"""Every kind of work."""

from primeowl.work.assignment import Assignment
from primeowl.work.cert.assignment import Cert
from primeowl.work.ll.assignment import Ll
from primeowl.work.prp.assignment import Prp

KINDS: tuple[type[Assignment], ...] = (Prp, Ll, Cert)  # a bare exponent is a line of the first
