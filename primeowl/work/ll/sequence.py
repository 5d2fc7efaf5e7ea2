"""The Lucas-Lehmer sequence s_0 = 4, s_(k+1) = s_k**2 - 2, held on the engine as s_k * 2**shift."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import gmpy2
from gmpy2 import mpz

from primeowl.core.errors import CheckError
from primeowl.core.mersenne import modulus, res64, rotated
from primeowl.core.model import State
from primeowl.runner.pacer import Pacer
from primeowl.system.background import BackgroundCall

MAX_ROUNDOFF = 0.4
_OWN_PROCESS_FROM = 500_000
_FIXED_POINTS_FROM = 64  # modulo a small number the sequence can reach one by chance


@dataclass(frozen=True, kw_only=True)
class LucasState(State):
    residue: mpz = field(repr=False)  # unshifted
    first_shift: int = 0  # the shift at k = 0


def shift_at(k: int, first_shift: int, exponent: int) -> int:
    return first_shift * pow(2, k, exponent) % exponent


class Lucas:
    def __init__(self, pacer: Pacer, state: LucasState, held: ExitStack) -> None:
        self.k = state.k
        self._pacer = pacer
        self._first_shift = state.first_shift
        self._unwatched = 0
        self.current = held.enter_context(pacer.register(rotated(state.residue, self.shift, state.exponent)))
        pacer.engine.roundoff()  # forget what was seen before a rollback

    @property
    def shift(self) -> int:
        return shift_at(self.k, self._first_shift, self._pacer.exponent)

    def advance(self, count: int) -> None:
        for piece in self._pacer.pieces(count):
            self._pacer.engine.lucas(self.current, piece, self.shift)
            self.k += piece
            self._unwatched += piece
            if self._unwatched >= 10 * self._pacer.stride:  # the engine keeps the worst; asking drains its queue
                self._check_roundoff()

    def res64(self) -> int:
        return self.snapshot().res64

    def snapshot(self) -> LucasState:
        """The unshifted state, after the checks that cost nothing."""
        self._check_roundoff()
        exponent = self._pacer.exponent
        residue = rotated(self._pacer.engine.get(self.current), -self.shift, exponent)
        if has_collapsed(residue, self.k, exponent):
            raise CheckError("the residue has collapsed to zero or to a fixed point", "zero")
        return LucasState(
            exponent=exponent, k=self.k, res64=res64(residue), residue=residue, first_shift=self._first_shift
        )

    def _check_roundoff(self) -> None:
        self._unwatched = 0
        worst = self._pacer.engine.roundoff()
        if not worst <= MAX_ROUNDOFF:  # NaN fails too
            raise CheckError(f"round-off {worst:.3f} is over {MAX_ROUNDOFF}", "roundoff")


def first_state(exponent: int, shift: int) -> LucasState:
    return LucasState(exponent=exponent, k=0, res64=4, residue=mpz(4), first_shift=shift % exponent, verified=True)


def jacobi_passes(residue: mpz, exponent: int) -> bool:
    """(s_k - 2 | M) is -1 for k >= 1, or 0 once a residue has shared a factor with M."""
    return bool(gmpy2.jacobi(residue - 2, gmpy2.bit_mask(exponent)) != 1)


def begin_jacobi_check(residue: mpz, exponent: int) -> BackgroundCall[bool]:
    return BackgroundCall("the Jacobi check", jacobi_passes, residue, exponent, is_short=exponent < _OWN_PROCESS_FROM)


def check_last_step(before: LucasState, last: LucasState) -> None:
    """Zeroed memory looks like a prime and passes the Jacobi check. A true zero follows a square root of 2."""
    root = mpz(1) << (last.exponent + 1) // 2
    if last.residue == 0 and before.residue not in (root, modulus(last.exponent) - root):
        raise CheckError("the last residue is zero, but the one before it is no square root of 2", "zero")


def has_collapsed(residue: mpz, k: int, exponent: int) -> bool:
    """0 leads to -2 and then to the fixed point 2; -1 is the other fixed point."""
    if exponent < _FIXED_POINTS_FROM:
        return False
    return bool(residue == 2 or modulus(exponent) - residue <= 2 or (residue == 0 and k < exponent - 2))
