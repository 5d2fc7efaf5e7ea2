"""Keeps a test's proof residues, then builds and verifies the proof. A fault costs power, never the result."""

import bisect
import logging
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from gmpy2 import mpz
from tqdm import tqdm

from primeowl.core.config import Config
from primeowl.core.errors import DeviceHungError, PrimeowlError, SettingError
from primeowl.core.model import Assignment, Proof, ProofInfo
from primeowl.files.checkpoint import DamagedFileError
from primeowl.files.proof_file import ProofShelf, md5_of, read_proof
from primeowl.files.residues import Residues
from primeowl.runner.pacer import Pacer
from primeowl.runner.rig import Rig
from primeowl.system.atomic import BackgroundWriter
from primeowl.tasks.proof import (
    Challenges,
    best_power,
    build_middle,
    highest_power,
    level_points,
    proof_holds,
    proof_points,
    spans,
)

log = logging.getLogger(__name__)

_SPARE_SHARE = 0.1  # of the free disk, left to others
_SQUARINGS_PER_CHALLENGE = 100


class Prover:
    def __init__(self, config: Config, work: Assignment, writer: BackgroundWriter) -> None:
        self.power = 0
        self._config, self._work, self._writer = config, work, writer
        self._residues = Residues(work.exponent, config.folder, config.residue_folder)
        self._shelf = ProofShelf(config.shared_folder, work.exponent)
        self._points: list[int] = []

    def plan(self, k: int) -> None:
        """Choose the highest power that has all its residues up to k, and room for the rest."""
        exponent, asked = self._work.exponent, self._config.proof_power
        wanted = min(best_power(exponent) if asked is None else asked, highest_power(exponent))
        present, obstacle = self._residues.present(), None
        self._set_power(wanted)
        while self.power and (reason := self._obstacle(k, present)):
            obstacle = reason
            self._set_power(self.power - 1)
        if obstacle:
            log.warning(
                "%s, not power %d: %s", f"Proof power {self.power}" if self.power else "No proof", wanted, obstacle
            )
        elif self.power:
            size = tqdm.format_sizeof(self._bytes(self._points), "B")
            log.info("Proof power %d, with %s of residues", self.power, size)

    def next_point(self, k: int) -> int:
        points = self._points
        index = bisect.bisect_right(points, k)
        return points[index] if index < len(points) else 0

    def needs(self, k: int) -> bool:
        return self.next_point(k - 1) == k

    def record(self, k: int, residue: mpz) -> None:
        """A rollback passes k again, which replaces a residue that was written after an error."""
        self._writer.submit(partial(self._write, k, residue))

    def prove(self, rig: Rig, final: mpz) -> ProofInfo | None:
        """Leave a verified proof on the shelf, ready to publish."""
        self._writer.flush()
        try:
            if info := self._prove(rig, final):
                return info
        except DeviceHungError:
            raise
        except (PrimeowlError, OSError, MemoryError) as error:
            log.warning("The proof failed: %s", str(error) or "out of memory")
        with suppress(OSError):
            self._shelf.discard_drafts()
        log.warning("The result is reported without a proof")
        return None

    def _prove(self, rig: Rig, final: mpz) -> ProofInfo | None:
        proof = self._interrupted_draft(final) or self._build(rig, final)
        lowest, rebuilt = min(5, proof.power - 3), False
        while proof.power >= max(lowest, 1):
            path = self._shelf.write_draft(proof)
            proof = read_proof(path)  # what is verified is what gets uploaded
            if verify(rig, proof):
                return ProofInfo(proof.power, md5_of(path))
            log.warning("EE the proof of power %d is not valid", proof.power)
            if rebuilt:  # so a residue is at fault; the first middles of a proof are a proof of lower power
                proof = replace(proof, middles=proof.middles[:-1])
            else:
                rig.enlarge()
                proof, rebuilt = self._build(rig, final), True
        return None

    def _interrupted_draft(self, final: mpz) -> Proof | None:
        for path in self._shelf.drafts():
            with suppress(SettingError):
                if (proof := read_proof(path)).final == final:
                    return replace(proof, factors=self._work.factors)
        return None

    def _build(self, rig: Rig, final: mpz) -> Proof:
        exponent, started = self._work.exponent, time.monotonic()
        log.info("Building the proof of power %d", self.power)
        challenges = Challenges(final, exponent)
        middles: list[mpz] = []

        def next_middle(pacer: Pacer) -> mpz:
            with closing(self._residues.stream(level_points(exponent, len(middles) + 1))) as residues:
                return build_middle(pacer, challenges.values, residues)

        try:
            while len(middles) < self.power:
                middles.append(rig.insist(next_middle, _SQUARINGS_PER_CHALLENGE << self.power))
                challenges.add(middles[-1])
        except DamagedFileError as damage:
            log.warning("The proof's power drops to %d: %s", len(middles), damage)
        log.info("Built in %.1f s", time.monotonic() - started)
        return Proof(exponent, self._work.factors, final, tuple(middles))

    def _set_power(self, power: int) -> None:
        self.power, self._points = power, proof_points(self._work.exponent, power)

    def _bytes(self, points: list[int]) -> int:
        return len(points) * self._residues.file_size

    def _obstacle(self, k: int, present: set[int]) -> str | None:
        missing = [point for point in self._points if point not in present]
        if missing and missing[0] <= k:
            return f"the residue of iteration {missing[0]} is missing"
        if not missing:
            return None
        if self._config.proof_disk is not None and self._bytes(self._points) > self._config.proof_disk:
            return "more would not fit in -proofDisk"
        proof_and_saves = (self.power + 1 + self._config.saves_kept + 3) * self._residues.file_size
        if self._bytes(missing) + proof_and_saves > self._residues.free_bytes() * (1 - _SPARE_SHARE):
            return "the disk has no room for more (-tmpDir chooses another)"
        return None

    def _write(self, k: int, residue: mpz) -> None:
        """On the writer's thread. Each power given up frees half of the space."""
        while self.needs(k):
            try:
                self._residues.write(k, residue)
                return
            except OSError as error:
                self._set_power(self.power - 1)
                log.warning("The proof's power drops to %d: %s", self.power, error)
                with suppress(OSError):
                    self._residues.keep_only(self._points)


def verify(rig: Rig, proof: Proof) -> bool:
    squarings, started = spans(proof.exponent, proof.power)[-1], time.monotonic()
    log.info("Verifying the proof of power %d: %d squarings", proof.power, squarings)
    in_all = squarings + 2 * proof.power * _SQUARINGS_PER_CHALLENGE
    valid = rig.insist(lambda pacer: proof_holds(pacer, proof), in_all)
    if valid:
        log.info("Verified in %.1f s", time.monotonic() - started)
    return valid
