"""Frozen records that the layers share."""

from dataclasses import dataclass, field, replace
from enum import Enum

from gmpy2 import mpz


class Kind(Enum):
    PRP = "PRP"
    LL = "LL"
    CERT = "Cert"


@dataclass(frozen=True)
class Assignment:
    """One piece of work on 2**exponent - 1."""

    kind: Kind
    exponent: int
    aid: str | None = None  # PrimeNet's assignment ID, in upper case
    factors: tuple[int, ...] = ()  # known factors, which make a PRP test a cofactor test
    squarings: int = 0  # Cert only
    wants_pm1: bool = field(default=False, compare=False)

    @property
    def number(self) -> str:
        """The number under test, as proof files spell it."""
        return "/".join([f"M{self.exponent}", *map(str, self.factors)])

    @property
    def iterations(self) -> int:
        return {Kind.PRP: self.exponent, Kind.LL: self.exponent - 2, Kind.CERT: self.squarings}[self.kind]

    def same_work(self, other: "Assignment") -> bool:
        """Whether both name one assignment. Other programs re-spell a line, and may give it an ID mid-test."""
        if (self.kind, self.exponent) != (other.kind, other.exponent):
            return False
        if self.aid and other.aid:
            return self.aid == other.aid
        return (sorted(self.factors), self.squarings) == (sorted(other.factors), other.squarings)


@dataclass(frozen=True)
class ErrorCounts:
    """Errors that were caught and rolled back."""

    gerbicz: int = 0
    jacobi: int = 0
    roundoff: int = 0
    zero: int = 0  # the data collapsed to zero or to a fixed point
    repeated: int = 0  # round-off errors that came again on the retry

    def plus(self, counter: str) -> "ErrorCounts":
        return replace(self, **{counter: getattr(self, counter) + 1})

    @property
    def total(self) -> int:
        return self.gerbicz + self.jacobi + self.roundoff + self.zero

    @property
    def code(self) -> str:
        """PrimeNet's error code, whose counters stick at their maximum."""
        fields = (
            (self.jacobi, 15, 4),
            (self.roundoff, 63, 8),
            (self.zero, 1, 14),
            (self.gerbicz, 15, 20),
            (self.repeated, 63, 24),
        )
        return f"{sum(min(count, most) << position for count, most, position in fields):08X}"


@dataclass(frozen=True, kw_only=True)
class State:
    """A test after k iterations, in canonical integers, so that it resumes on any engine."""

    exponent: int
    k: int
    res64: int
    errors: ErrorCounts = ErrorCounts()
    seconds: float = 0.0
    verified: bool = False


@dataclass(frozen=True, kw_only=True)
class GerbiczState(State):
    """A chain of squarings at a block boundary. The product determines the residue."""

    block: int
    product: mpz = field(repr=False)  # of the residues at every earlier boundary
    residue: mpz | None = field(default=None, repr=False)  # savefiles do not hold it


@dataclass(frozen=True, kw_only=True)
class LucasState(State):
    residue: mpz = field(repr=False)  # unshifted
    first_shift: int = 0  # the shift at k = 0


@dataclass(frozen=True)
class Finish:
    """The checked, unshifted residue after a test's last iteration."""

    residue: mpz = field(repr=False)
    errors: ErrorCounts = ErrorCounts()
    shift: int = 0
    fft_type: str = ""
    fft_length: int = 0


@dataclass(frozen=True)
class Proof:
    exponent: int
    factors: tuple[int, ...]
    final: mpz = field(repr=False)  # 3**(2**exponent)
    middles: tuple[mpz, ...] = field(repr=False)
    hash_bits: int = 64

    @property
    def power(self) -> int:
        return len(self.middles)


@dataclass(frozen=True)
class ProofInfo:
    power: int
    md5: str


@dataclass(frozen=True)
class Result:
    """What a finished assignment reports."""

    assignment: Assignment
    is_prime: bool = False  # for PRP, probably prime
    res64: str = ""
    res2048: str = field(default="", repr=False)  # PRP only
    sha3_hash: str = ""  # Cert only
    shift: int = 0
    errors: ErrorCounts = ErrorCounts()
    fft_type: str = ""
    fft_length: int = 0
    proof: ProofInfo | None = None
