"""Frozen records that the layers share."""

from dataclasses import dataclass, field, replace

from gmpy2 import mpz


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
    block: int = 1  # iterations from one state that can be saved to the next


@dataclass(frozen=True)
class Finish:
    """The checked, unshifted residue after a test's last iteration."""

    residue: mpz = field(repr=False)
    errors: ErrorCounts = ErrorCounts()
    shift: int = 0
    fft_type: str = ""
    fft_length: int = 0


@dataclass(frozen=True)
class Stage:
    """How far work has got that is not one run of squarings."""

    name: str  # as PrimeNet has it
    share: float  # of this stage that is done
    squarings_left: int  # what the rest of the work costs


@dataclass(frozen=True)
class Headroom:
    """What an engine's words must leave room for, beyond a plain product."""

    multiplier: int = 1  # the largest in square_times()
    terms: int = 1  # the most products in one sum of convolve()


NO_HEADROOM = Headroom()


@dataclass(frozen=True)
class ProofInfo:
    power: int
    md5: str
    hash_bits: int = field(default=64, repr=False)
