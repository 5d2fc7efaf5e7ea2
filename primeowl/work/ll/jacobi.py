"""The Jacobi check of an LL residue, in a process of its own: gmpy2 holds the interpreter for the whole minute."""

import gmpy2
from gmpy2 import mpz

from primeowl.system.background import BackgroundCall

_OWN_PROCESS_FROM = 500_000  # below this the symbol takes less time than a process takes to start


def jacobi_passes(residue: mpz, exponent: int) -> bool:
    """(s_k - 2 | M) is -1 for k >= 1, or 0 once a residue has shared a factor with M."""
    return bool(gmpy2.jacobi(residue - 2, gmpy2.bit_mask(exponent)) != 1)


class JacobiCheck:
    def __init__(self, residue: mpz, exponent: int) -> None:
        is_long = exponent >= _OWN_PROCESS_FROM
        self._call = BackgroundCall("the Jacobi check", jacobi_passes, residue, exponent) if is_long else None
        self._passes = None if is_long else jacobi_passes(residue, exponent)

    def passes(self, patience: float = 0.0) -> bool | None:
        """Whether the residue passed; None while that is not known."""
        return self._call.result(patience) if self._call else self._passes

    def cancel(self) -> None:
        if self._call:
            self._call.cancel()
