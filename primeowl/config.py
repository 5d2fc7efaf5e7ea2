"""The settings of a run, apart from those of the engine."""

from dataclasses import dataclass
from pathlib import Path

MAX_BLOCK = 10_000
MAX_PROOF_POWER = 12
PRPLL_BLOCKS = (200, 400, 500, 1000)


@dataclass(frozen=True)
class Config:
    folder: Path = Path()
    pool: Path | None = None
    results: Path | None = None  # in place of the results file that goes with the work file
    smallest_first: bool = False
    user: str | None = None
    computer: str | None = None

    block: int = 1000
    shift: int | None = None  # None: random
    iterations: int | None = None  # stop after this many more
    inject_at: int | None = None
    log_step: int | None = None  # None: by time

    save_seconds: float = 240.0
    saves_kept: int = 4
    resume_from: int | None = None
    clean: bool = True

    proof_power: int | None = None  # None: the best for the exponent; 0: no proof
    proof_disk: int | None = None  # bytes that one test's proof residues may take
    residue_folder: Path | None = None

    @property
    def shared_folder(self) -> Path:
        """Where proofs are published."""
        return self.pool or self.folder
