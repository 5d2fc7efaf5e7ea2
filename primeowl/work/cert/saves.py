"""A Cert's savefiles. PRPLL's hold a plain residue, from which a new chain begins."""

from dataclasses import replace
from pathlib import Path

from gmpy2 import mpz

from primeowl.core.mersenne import is_residue
from primeowl.files import checkpoint
from primeowl.files.checkpoint import DamagedFileError, Layout
from primeowl.work.gerbicz.chain import GerbiczState, first_state
from primeowl.work.gerbicz.saves import PRP_13, GerbiczSaves

_PRPLL = Layout("OWL CERT 1 N=1*2^{p}-1 k={k} squarings={squarings} time={seconds}\n")
_COPYING_SECONDS = 600  # between the times of two files that were copied together


class CertSaves(GerbiczSaves):
    suffix = "crt"  # AutoPrimeNet takes any .prp file for a PRP test's progress
    layouts = (PRP_13, _PRPLL)
    peers_names = ("{p}-*.cert",)

    def start_from(self, seed: mpz, written_at: float, block: int) -> None:
        """Needed for loading: the start value, the time of its file, and the block length that is wanted."""
        self.seed, self._seed_written_at, self._block = seed, written_at, block

    def seed_at(self, origin: int) -> mpz:
        if not origin:
            return self.seed
        for path in self.folder.glob(f"{self.exponent}-*.cert"):
            if (state := self.decode(path)).k == origin:
                return state.seed
        raise DamagedFileError(f"PRPLL's save of iteration {origin}, which it goes on from, is missing")

    def decode(self, path: Path) -> GerbiczState:
        if path.suffix != ".cert":
            return super().decode(path)
        contents, residue = checkpoint.read(path, self.exponent, [_PRPLL])
        saved = contents.progress
        if not is_residue(residue, self.exponent):
            raise DamagedFileError("its residue is zero or too large")
        # No arithmetic short of the whole Cert shows which start value it came from.
        is_older = path.stat().st_mtime < self._seed_written_at - _COPYING_SECONDS
        if is_older or int(contents.header["squarings"]) != self.end:
            raise DamagedFileError("it is from another Cert of this exponent")
        block = max(length for length in range(1, self._block + 1) if saved.k % length == 0)
        return replace(first_state(self.exponent, residue, block, saved.k), seconds=saved.seconds)
