"""The Jacobi check of an LL residue, in a process of its own: gmpy2 holds the interpreter for the whole minute.

This file is also that process's script, so it imports nothing of primeowl's.
"""

import ctypes
import os
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait

import gmpy2
from gmpy2 import mpz

_OWN_PROCESS_FROM = 500_000  # below this the symbol takes less time than a process takes to start
_ATTEMPTS = 3
_PR_SET_PDEATHSIG = 1


def jacobi_passes(residue: mpz, exponent: int) -> bool:
    """(s_k - 2 | M) is -1 for k >= 1, or 0 once a residue has shared a factor with M."""
    return bool(gmpy2.jacobi(residue - 2, gmpy2.bit_mask(exponent)) != 1)


class JacobiCheck:
    def __init__(self, residue: mpz, exponent: int) -> None:
        self._residue, self._exponent = residue, exponent
        self._attempts = 0
        self._verdict = jacobi_passes(residue, exponent) if exponent < _OWN_PROCESS_FROM else None
        if self._verdict is None:
            self._start()

    def verdict(self, patience: float = 0.0) -> bool | None:
        """Whether the residue passed; None while that is not known."""
        if self._verdict is None and wait([self._answer], patience).done:
            answer, complaint = self._answer.result()
            if answer in (b"pass", b"fail"):
                self._verdict = answer == b"pass"
            elif self._attempts < _ATTEMPTS:
                self._start()  # killed from outside, which says nothing about the residue
            else:
                cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
                raise ChildProcessError(f"the Jacobi check keeps dying: {cause or 'is memory short?'}")
        return self._verdict

    def cancel(self) -> None:
        if self._attempts:
            self._process.kill()
            wait([self._answer])

    def _start(self) -> None:
        self._attempts += 1
        # Not multiprocessing, whose spawn would run the user's own script again.
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self._exponent), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        courier = ThreadPoolExecutor(1, "jacobi")
        self._answer: Future[tuple[bytes, bytes]] = courier.submit(
            self._process.communicate, gmpy2.to_binary(self._residue)
        )
        courier.shutdown(wait=False)


def _serve(exponent: int, parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            return
    residue = gmpy2.from_binary(sys.stdin.buffer.read())
    sys.stdout.write("pass" if jacobi_passes(residue, exponent) else "fail")


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
