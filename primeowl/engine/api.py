"""What tasks know about arithmetic modulo 2**p - 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NewType, Protocol

from gmpy2 import mpz, xmpz

from primeowl.core.errors import SettingError
from primeowl.core.model import NO_HEADROOM, Headroom

Reg = NewType("Reg", int)
Spectrum = NewType("Spectrum", int)  # holds a factor that is transformed once and used often, or a sum of products

MAX_EXPONENT = 1_250_000_000
MAX_MULTIPLIER, MAX_TERMS = 3, 1023  # of a Headroom
ARITHMETIC_CHOICES = ("auto", "fp64", "nofp64", "int")  # any; with doubles; without; with no floating point at all


def check_exponent(exponent: int) -> None:
    if not 2 <= exponent <= MAX_EXPONENT:
        raise SettingError(f"the exponent must be from 2 to {MAX_EXPONENT:,}")


@dataclass(frozen=True)
class EngineOptions:
    """The user's choices; the defaults mean "pick the best"."""

    device: int | None = None
    pci: str | None = None
    uid: str | None = None
    arithmetic: str = "auto"  # of ARITHMETIC_CHOICES
    fft: str | None = None  # as typed after -fft
    fft_is_standing: bool = False  # from config.txt, so it gives way to an exponent that it does not suit
    use: dict[str, str] = field(default_factory=dict)  # -use KEY[=VALUE], keys in upper case
    max_alloc: int | None = None  # bytes of device memory


@dataclass(frozen=True)
class Workload:
    """What an engine is opened for."""

    exponent: int
    squarings: int  # about
    careful: bool = False  # asks for the tighter size limit of a test that has no Gerbicz check
    min_words: int = 0
    headroom: Headroom = NO_HEADROOM


@dataclass(frozen=True)
class EngineInfo:
    """What logs and results say about an engine."""

    arithmetic: str  # as results name it: "FP64", "M31+M61", "GMP"
    words: int  # transform length; 0 without a transform
    plan: str  # one word that -fft accepts
    device: str
    driver: str
    is_gpu: bool
    # If it stands in for something far faster that failed: the time.monotonic() from which open() tries that again.
    retry_at: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Room:
    """What an engine offers for convolutions."""

    spectra: int  # that fit in its free memory
    lengths: tuple[int, ...]  # rising; a convolution costs as the first that holds it, and none is longer than the last
    butterfly_cost: float  # about what one of length L takes, in squarings, over L log2(L)


class Engine(Protocol):
    """Registers modulo 2**p - 1. Calls may queue work; get(), res64(), roundoff() and wait() wait for it."""

    exponent: int
    info: EngineInfo

    def new(self, value: int | mpz = 0) -> Reg: ...

    def free(self, reg: Reg) -> None: ...

    def set(self, dst: Reg, value: int | mpz | xmpz) -> None: ...

    def get(self, src: Reg) -> mpz:
        """The canonical value: 0 <= value < 2**p - 1."""

    def res64(self, src: Reg) -> int:
        """The low 64 bits of get(src)."""

    def copy(self, dst: Reg, src: Reg) -> None: ...

    def square(self, reg: Reg, count: int = 1) -> None:
        """Square `count` times."""

    def lucas(self, reg: Reg, count: int, shift: int = 0) -> None:
        """Apply s -> s**2 - 2 `count` times to a register that holds s * 2**shift.

        Each step doubles the shift, modulo p. Round-off is watched on every step.
        """

    def square_times(self, reg: Reg, multipliers: Sequence[int]) -> None:
        """For each multiplier in turn, square and then multiply by it. The headroom must allow for them."""

    def mul(self, dst: Reg, by: Reg) -> None: ...

    def add(self, dst: Reg, other: Reg) -> None: ...

    def sub(self, dst: Reg, other: Reg) -> None: ...

    def room(self, registers: int) -> Room:
        """With that many registers in all. Spectra that it has already count as free."""

    def new_spectra(self, count: int) -> list[Spectrum]:
        """They are empty, and replace any that it had. Raises DeviceMemoryError."""

    def prepare(self, dst: Spectrum, src: Reg) -> None:
        """Make it a factor, with the register's value."""

    def mul_spectrum(self, dst: Reg, by: Spectrum, keep: Spectrum | None = None) -> None:
        """Multiply by a factor. On the way, another spectrum can `keep` what prepare() would have made of `dst`."""

    def convolve(self, sums: Sequence[Spectrum], taps: Sequence[Spectrum], values: Sequence[Spectrum]) -> None:
        """With n = len(taps) - 1, make sums[k] the sum of taps[abs(i)] * values[n + k + i] for i from -n to n.

        Its length is len(sums) + 2n, and values that are missing at the end count as 0. Taps and values are factors.
        The sums are not, and may replace them. The headroom must allow for 2n + 1 terms.
        """

    def carry(self, dst: Reg, src: Spectrum) -> None:
        """Give the register the value of a sum."""

    def corrupt(self, reg: Reg) -> None:
        """Flip one bit of the register's data, as faulty memory would."""
        self.set(reg, self.get(reg).bit_flip(self.exponent // 2))

    def roundoff(self) -> float:
        """The worst seen since the last call; 0.5 means lost digits. square() and mul() only sample it."""

    def wait(self) -> None: ...

    def close(self) -> None:
        """Release every register and the device."""


class EngineSource(Protocol):
    """Opens the best engine that can be trusted, and a humbler one when that keeps failing."""

    def open(self, workload: Workload) -> Engine:
        """Raises DeviceLostError where only a new process can use the device."""

    def expect(self, workload: Workload) -> None:
        """Say that such an engine will be opened, so that its kernels can be built beside the work."""

    def demote(self, engine: Engine, reason: str) -> bool:
        """Stop offering the way `engine` computes; False when nothing else is left."""
