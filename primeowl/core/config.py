"""The settings of a run, apart from those of the engine."""

from dataclasses import dataclass, field
from pathlib import Path

MAX_BLOCK = 10_000
MAX_PROOF_POWER = 12
PRPLL_BLOCKS = (200, 400, 500, 1000)
MAX_WORKERS = 64  # on one device
MAX_DAYS = 90
MAX_B1, MAX_B2 = 10**8, 10**13

# PrimeNet's work preferences, for the work that primeowl can do.
WORK_TYPES = {
    "first": 150,
    "double-check": 155,
    "ll-double-check": 101,
    "world-record": 152,
    "100m-digits": 153,
    "cofactor": 160,
    "cofactor-double-check": 161,
    "pm1": 4,
    "first-with-pm1": 154,
}
_DOUBLE_CHECK_WITHOUT_PROOF = 151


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
    b1: int = 0  # of P-1, where a line has no bounds; 0: the best
    b2: int = 0
    log_step: int | None = None  # None: by time

    save_seconds: float = 240.0
    saves_kept: int = 4
    resume_from: int | None = None
    clean: bool = True

    proof_power: int | None = None  # None: the best for the exponent; 0: no proof
    proof_disk: int | None = None  # bytes that one test's proof residues may take
    residue_folder: Path | None = None

    workers: int | None = None  # on each device; None: no supervisor is asked for
    hang_seconds: float = 1200.0  # longer than any of the engine's own time limits

    server: str | None = None  # None: the one that the folder has used, or else PrimeNet
    work_type: str = ""  # not given: prime.ini's, or else first tests
    min_exponent: int | None = None
    max_exponent: int | None = None
    days: float = 3.0
    cert_percent: int = 10
    notify_urls: tuple[str, ...] = field(default=(), repr=False)  # they hold secrets

    @property
    def work_preference(self) -> int:
        without_proof = self.work_type == "double-check" and self.proof_power == 0
        return _DOUBLE_CHECK_WITHOUT_PROOF if without_proof else WORK_TYPES[self.work_type or "first"]

    @property
    def shared_folder(self) -> Path:
        """Where proofs are published."""
        return self.pool or self.folder
