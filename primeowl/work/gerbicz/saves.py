"""A chain's savefiles. A checked one from iteration 0 is byte for byte what PRPLL writes."""

from pathlib import Path
from typing import Any

from gmpy2 import mpz

from primeowl.core.config import MAX_BLOCK
from primeowl.core.mersenne import is_residue
from primeowl.files import checkpoint
from primeowl.files.checkpoint import DamagedFileError, Layout
from primeowl.files.saves import Saves
from primeowl.work.gerbicz.chain import GerbiczState

PRP_13 = Layout("OWL PRP 13 N=1*2^{p}-1 k={k} block={block} res64={res64} err={errors} time={seconds}\n")


class GerbiczSaves(Saves[GerbiczState]):
    seed: mpz  # of iteration 0

    def seed_at(self, origin: int) -> mpz:
        """The residue that a saved chain began with."""
        return self.seed

    def encode(self, state: GerbiczState) -> list[bytes]:
        # An unverified save has no k in its name to check the header against, and nothing else would show a wrong k.
        trailer: dict[str, Any] = {} if state.verified else {"verified": False}
        if state.origin:
            trailer["origin"] = state.origin
        return checkpoint.encode(PRP_13.of(state), state.product, state.exponent, trailer)

    def decode(self, path: Path) -> GerbiczState:
        contents, product = checkpoint.read(path, self.exponent, self.layouts)
        saved, origin = contents.progress, contents.trailer.get("origin", 0)
        if not 1 <= saved.block <= MAX_BLOCK or saved.k % saved.block:
            raise DamagedFileError(f"k={saved.k} and block={saved.block} do not fit together")
        if not is_residue(product, self.exponent):
            raise DamagedFileError("its residue is zero or too large")
        return GerbiczState(**vars(saved), seed=self.seed_at(origin), origin=origin, product=product)
