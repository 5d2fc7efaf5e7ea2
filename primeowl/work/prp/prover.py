"""Keeps a test's proof residues, then builds and verifies the proof.

A residue that is damaged or finds no room costs power. A trouble that may pass stops the test instead, with its cause.
"""

import bisect
import logging
import time
from contextlib import closing, suppress
from dataclasses import replace

from gmpy2 import mpz
from tqdm import tqdm

from primeowl.core.config import MAX_PROOF_POWER, Config
from primeowl.core.errors import PrimeowlError, SettingError
from primeowl.core.model import ProofInfo
from primeowl.files.checkpoint import DamagedFileError
from primeowl.files.disk import is_full, md5_of
from primeowl.files.home import Home
from primeowl.files.places import portable
from primeowl.runner.pacer import Pacer
from primeowl.runner.rig import Rig
from primeowl.work.prp.proof import (
    Challenges,
    Proof,
    best_power,
    build_middle,
    highest_power,
    level_points,
    proof_holds,
    proof_points,
    spans,
)
from primeowl.work.prp.proof_file import ProofShelf, read_proof
from primeowl.work.prp.proof_limits import read_proof_limits
from primeowl.work.prp.residues import Residues

log = logging.getLogger(__name__)

_SPARE_SHARE = 0.1  # of the free disk, left to others
_SQUARINGS_PER_CHALLENGE = 100


class Prover:
    def __init__(self, config: Config, home: Home, exponent: int, factors: tuple[int, ...]) -> None:
        self.power = 0
        self._config, self._home, self._exponent, self._factors = config, home, exponent, factors
        self._residues = Residues(config, home, exponent)
        self._shelf = ProofShelf(config.shared_folder, exponent, home.record.token)
        self._points: list[int] = []

    def plan(self, k: int) -> None:
        """Choose the highest power that has all its residues up to k, and room for the rest."""
        asked = self._config.proof_power
        begun_with = self._home.noted("proof_power", int)  # None for a test that another program began
        usual = max(best_power(self._exponent), begun_with or 0)
        wanted = min(usual if asked is None else asked, highest_power(self._exponent))
        wanted = min(wanted, read_proof_limits(self._config.folder).power or wanted)
        self._set_power(wanted if begun_with is None else min(wanted, begun_with))
        folders = self._residues.folders
        folders.search(self._missing(k))
        has_no_trace = begun_with is None and not self._residues.files()
        if missing := self._missing(k):
            folders.require(has_record=not has_no_trace)
        # Then they may be under a -tmpDir that the next start will name.
        is_waiting = bool(missing) and bool(self._home.record.notes.get("awaits_residues", has_no_trace))
        if begun_with is None:
            self._spare_foreign_residues(wanted)
        folders.choose(may_add=bool(wanted) and not is_waiting)

        self._set_power(wanted)
        obstacle = None
        while self.power and (reason := self._obstacle(0 if is_waiting else k, begun_with or 0)):
            obstacle = reason
            self._set_power(self.power - 1)
        self._home.note(proof_power=max(self.power, begun_with or 0), awaits_residues=is_waiting)
        if is_waiting:
            log.warning(
                "The proof needs the residues up to iteration %d, and %s has none. If they are elsewhere, stop, and"
                " name their place with -tmpDir.",
                *(missing[-1], folders.for_writing / "proof"),
            )
        elif obstacle:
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

    def keep(self, k: int, residue: mpz) -> None:
        """On the writer's thread. On a full disk a power is given up, if that frees room: about half of it."""
        while self.needs(k):
            try:
                self._residues.write(k, residue)
                return
            except OSError as error:
                fewer = proof_points(self._exponent, self.power - 1)
                if not (is_full(error) and fewer and self._residues.present() & set(self._points).difference(fewer)):
                    raise
                self._set_power(self.power - 1)
                log.warning("The proof's power drops to %d: %s", self.power, error)
                self._residues.keep_only(self._points)

    def prove(self, rig: Rig, final: mpz) -> ProofInfo | None:
        """Leave a verified proof on the shelf, ready to publish. None if the residues make none."""
        try:
            self._home.note(proof_folder=portable(self._config.shared_folder, self._config.folder))
            info = self._prove(rig, final)
        except (PrimeowlError, OSError, MemoryError):
            log.warning("The proof is not finished, and the next start tries again. -proof 0 reports without it.")
            raise
        if not info:
            self._shelf.discard_drafts()
            log.warning("The result is reported without a proof")
        return info

    def _prove(self, rig: Rig, final: mpz) -> ProofInfo | None:
        proof = self._interrupted_draft(final) or self._build(rig, final)
        lowest, rebuilt = min(5, proof.power - 3), False
        while proof.power >= max(lowest, 1):
            path = self._shelf.write_draft(proof)
            proof = read_proof(path)  # what is verified is what gets uploaded
            if verify(rig, proof):
                return ProofInfo(proof.power, md5_of(path), proof.hash_bits)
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
                    return replace(proof, factors=self._factors)
        return None

    def _build(self, rig: Rig, final: mpz) -> Proof:
        exponent, started = self._exponent, time.monotonic()
        limits = read_proof_limits(self._config.folder)
        self._set_power(min(self.power, limits.power or self.power))
        log.info("Building the proof of power %d", self.power)
        challenges = Challenges(final, exponent, limits.hash_bits)
        middles: list[mpz] = []

        def next_middle(pacer: Pacer) -> mpz:
            with closing(self._residues.stream(level_points(exponent, len(middles) + 1))) as residues:
                return build_middle(pacer, challenges.values, residues)

        try:
            while len(middles) < self.power:
                middles.append(rig.insist(next_middle, _SQUARINGS_PER_CHALLENGE << self.power))
                challenges.add(middles[-1])
        except DamagedFileError as damage:
            self._residues.folders.require()
            log.warning("The proof's power drops to %d: %s", len(middles), damage)
        log.info("Built in %.1f s", time.monotonic() - started)
        return Proof(exponent, self._factors, final, tuple(middles), limits.hash_bits)

    def _set_power(self, power: int) -> None:
        self.power, self._points = power, proof_points(self._exponent, power)

    def _bytes(self, points: list[int]) -> int:
        return len(points) * self._residues.file_size

    def _missing(self, k: int) -> list[int]:
        present = self._residues.present()
        return [point for point in self._points if point <= k and point not in present]

    def _obstacle(self, k: int, begun_with: int) -> str | None:
        if not (missing := self._missing(self._exponent)):
            return None
        if missing[0] <= k:
            return f"the residue of iteration {missing[0]} is missing"
        if self._config.proof_disk is not None and self._bytes(self._points) > self._config.proof_disk:
            return "more would not fit in -proofDisk"
        # The disk may be full only for the moment. So that neither lowers the power of a begun test, nor ends a proof.
        proof_and_saves = (self.power + 1 + self._config.saves_kept + 3) * self._residues.file_size
        is_short = self._bytes(missing) + proof_and_saves > self._residues.free_bytes() * (1 - _SPARE_SHARE)
        if is_short and self.power > max(begun_with, 1):
            return "the disk has no room for more (-tmpDir chooses another)"
        return None

    def _spare_foreign_residues(self, wanted: int) -> None:
        """gpuowl 6 keeps residues of other iterations, for a proof of version 1."""
        if not (paths := {int(path.name): path for path in self._residues.files() if path.name.isdecimal()}):
            return
        # The first residue of a proof is at its shortest span.
        power = sum(span > min(paths) for span in spans(self._exponent, MAX_PROOF_POWER))
        if foreign := set(paths).difference(proof_points(self._exponent, max(power, wanted))):
            self._residues.spare(paths)
            log.warning(
                "%s and the residues beside it are for gpuowl 6's kind of proof. They cannot be used, and are kept.",
                paths[min(foreign)],
            )


def verify(rig: Rig, proof: Proof) -> bool:
    squarings, started = spans(proof.exponent, proof.power)[-1], time.monotonic()
    log.info("Verifying the proof of power %d: %d squarings", proof.power, squarings)
    in_all = squarings + 2 * proof.power * _SQUARINGS_PER_CHALLENGE
    valid = rig.insist(lambda pacer: proof_holds(pacer, proof), in_all)
    if valid:
        log.info("Verified in %.1f s", time.monotonic() - started)
    return valid
