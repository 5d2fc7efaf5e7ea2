"""One assignment, from taking its folder to removing its line. Each step can be done again after a crash."""

import logging
from dataclasses import replace
from pathlib import Path

from primeowl.core.config import Config
from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS
from primeowl.core.model import Assignment, Kind, Result
from primeowl.files.live import retire_live
from primeowl.files.proof_file import ProofShelf, cert_start_path
from primeowl.files.residues import Residues
from primeowl.files.saves import remove_saves, save_folder
from primeowl.queue.journal import Journal
from primeowl.queue.outbox import Outbox
from primeowl.queue.results import append_result, format_result, parse_result
from primeowl.queue.worktodo import WorkFile, numbered
from primeowl.runner.compute import compute
from primeowl.runner.session import Session
from primeowl.system.locks import exclusive
from primeowl.system.logs import about

log = logging.getLogger(__name__)


def results_path(config: Config, worker: int | None = None) -> Path:
    return config.results or config.folder / numbered("results", worker)


def run_job(session: Session, work: Assignment, results: Path, queue: WorkFile | None = None) -> Result | None:
    """None if the run's iterations were used up first, or the line has left the queue."""
    config = session.config
    journal = Journal(config.folder, work)
    with about(work.exponent), exclusive(save_folder(config.folder, work)):
        if queue and not queue.find(work):  # another process finished it just before the folder was free
            return None
        line = journal.read_line()
        interrupted = line is not None
        if line is None:
            try:
                if not (result := compute(session, work, journal)):
                    return None
            finally:
                retire_live(config.folder, work)
            line = _write_line(session, journal, result, queue)
        result = parse_result(line)
        log.info("%s", line)
        if not journal.is_recorded:
            _publish_proof(config, result)
            append_result(results, line, session.stop, maybe_there=interrupted)
            journal.mark_recorded()
        _announce(result, results, save_folder(config.folder, work))
        journal.drop_finish()
        if config.clean and not result.is_prime:
            _clean(config, work)
        if queue:
            queue.remove(work)
        journal.drop_line()
        if notice := Outbox(config).autoprimenet_notice(just_written=True):
            log.warning("%s", notice)
        return result


def verdict(result: Result) -> str:
    work = result.assignment
    if work.kind is Kind.CERT:
        return f"The Cert of {work.number} is done: hash {result.sha3_hash}."
    if result.is_prime:
        return f"{work.number} is {'prime' if work.kind is Kind.LL else 'a probable prime'}!"
    return f"{work.number} is composite: {work.kind.value} residue {result.res64}."


def _write_line(session: Session, journal: Journal, result: Result, queue: WorkFile | None) -> str:
    """The line is on the disk before the queue's lock is waited for, and gets any ID that the queue has gained."""

    def write(result: Result) -> str:
        line = format_result(result, session.config.user, session.config.computer)
        try:
            with session.stop.writing():
                journal.write_line(line)
        except OSError:
            log.warning("This result could not be written: %s", line)
            raise
        return line

    line = write(result)
    current = queue.find(result.assignment) if queue else None
    if current and current.aid and not result.assignment.aid:
        line = write(replace(result, assignment=current))
    return line


def _publish_proof(config: Config, result: Result) -> None:
    try:
        if result.proof and (
            path := ProofShelf(config.shared_folder, result.assignment.exponent).publish(result.proof)
        ):
            log.info("The proof is in %s", path)
    except OSError as error:
        log.warning("The proof stays in proof-tmp: %s", error)


def _announce(result: Result, results: Path, folder: Path) -> None:
    work = result.assignment
    log.info("%s The result is in %s.", verdict(result), results)
    if not result.is_prime:
        return
    if not work.factors and work.exponent not in KNOWN_PRIME_EXPONENTS:
        banner = "*" * 72
        advice = "Keep it private and report it to GIMPS (https://www.mersenne.org/), who confirm it independently."
        for text in (banner, f"NEW MERSENNE PRIME: 2^{work.exponent} - 1 is not among the known ones!", advice, banner):
            log.warning("%s", text)
    if any(folder.glob(f"{work.exponent}-*")):
        log.info("Its savefiles are kept in %s. Delete that folder to test it again from the start.", folder)


def _clean(config: Config, work: Assignment) -> None:
    try:
        remove_saves(config.folder, work)
        if work.kind is Kind.PRP:
            Residues(work.exponent, config.folder, config.residue_folder).remove()
        if work.kind is Kind.CERT:
            cert_start_path(work.exponent, config.folder, config.pool).unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot clean up: %s", error)
