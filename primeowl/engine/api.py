"""What tasks know about arithmetic modulo 2**p - 1."""

from dataclasses import dataclass, field
from typing import NewType, Protocol

from gmpy2 import mpz, xmpz

Reg = NewType("Reg", int)

MAX_EXPONENT = 1_250_000_000
ARITHMETIC_CHOICES = ("auto", "fp64", "nofp64", "int")  # any; with doubles; without; with no floating point at all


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

    def mul(self, dst: Reg, by: Reg) -> None: ...

    def corrupt(self, reg: Reg) -> None:
        """Flip one bit of the register's data, as faulty memory would."""

    def roundoff(self) -> float:
        """The worst seen since the last call; 0.5 means lost digits. square() and mul() only sample it."""

    def wait(self) -> None: ...

    def close(self) -> None:
        """Release every register and the device."""


class EngineSource(Protocol):
    """Opens the best engine that can be trusted, and a humbler one when that keeps failing."""

    def open(self, exponent: int, *, squarings: int, careful: bool = False, min_words: int = 0) -> Engine:
        """An engine for about `squarings` more squarings, of at least `min_words` words.

        `careful` asks for the tighter size limit of a test that has no Gerbicz check.
        Raises DeviceLostError where only a new process can use the device.
        """

    def demote(self, engine: Engine, reason: str) -> bool:
        """Stop offering the way `engine` computes; False when nothing else is left."""
