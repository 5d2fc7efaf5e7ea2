"""From an assignment to its result."""

import logging
import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gmpy2
from gmpy2 import mpz

from primeowl.core.mersenne import low_bits, res64
from primeowl.core.model import Assignment, Finish, Kind, Result
from primeowl.files.proof_file import cert_start_path, read_cert_start, read_proof
from primeowl.queue.journal import Journal
from primeowl.runner.gerbicz_loop import GerbiczLoop
from primeowl.runner.lucas_loop import LucasLoop
from primeowl.runner.proving import Prover, verify
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.system.atomic import BackgroundWriter
from primeowl.system.logs import about
from primeowl.tasks.cert import cert_hash
from primeowl.tasks.prp import BASE, cofactor_is_probable_prime, fermat_residue, is_probable_prime

log = logging.getLogger(__name__)


def compute(session: Session, work: Assignment, journal: Journal) -> Result | None:
    """None if the run's iterations were used up first. A proof is left on the shelf, for the caller to publish."""
    _introduce(work)
    if work.exponent == 2 and work.kind is not Kind.CERT:
        # Neither test applies to 3: LL has no steps, and the base is 0.
        return _with_residue(Result(work, is_prime=True), mpz(0))
    with Rig(session, work.exponent, careful=work.kind is Kind.LL) as rig, closing(BackgroundWriter()) as writer:
        if work.kind is Kind.PRP:
            return _prp(session, work, rig, writer, journal)
        return (_ll if work.kind is Kind.LL else _cert)(session, work, rig, writer)


def verify_file(session: Session, path: Path) -> Result | None:
    """What a proof file proves; None if it proves nothing."""
    proof = read_proof(path)
    with about(proof.exponent), Rig(session, proof.exponent) as rig:
        # No check covers a verification, so a failure is the proof's only if it comes twice.
        if not (verify(rig, proof) or verify(rig, proof)):
            return None
        return _judge_prp(Assignment(Kind.PRP, proof.exponent, factors=proof.factors), Finish(proof.final), rig)


def _prp(session: Session, work: Assignment, rig: Rig, writer: BackgroundWriter, journal: Journal) -> Result | None:
    prover = Prover(session.config, work, writer)
    if finish := journal.read_finish():
        log.info("The test itself is finished; going on with its proof")
        prover.plan(work.exponent)
        result = _judge_prp(work, finish, rig)
    else:
        loop = GerbiczLoop(session, work, rig, writer, BASE, prover)
        if not (finish := loop.run()):
            return None
        if prover.power or work.factors:
            try:
                with session.stop.writing():
                    writer.flush()
                    journal.write_finish(finish)
            except OSError as error:
                log.warning("Cannot save the finished test before its proof: %s", error)
        result = _judge_prp(work, finish, rig)
        if result.is_prime or not session.config.clean:
            loop.save_last()
    log.info("%s %9d / %d, %s", "PP" if result.is_prime else "CC", work.exponent, work.exponent, result.res64)
    return replace(result, proof=prover.prove(rig, finish.residue)) if prover.power else result


def _judge_prp(work: Assignment, finish: Finish, rig: Rig) -> Result:
    residue = fermat_residue(finish.residue, work.exponent)
    if work.factors:
        squarings = 2 * math.prod(work.factors).bit_length()
        is_prime = rig.insist(lambda pacer: cofactor_is_probable_prime(pacer, residue, work.factors), squarings)
    else:
        is_prime = is_probable_prime(residue, work.exponent)
    return _with_residue(_result(work, finish, is_prime), residue)


def _ll(session: Session, work: Assignment, rig: Rig, writer: BackgroundWriter) -> Result | None:
    loop = LucasLoop(session, work, rig, writer)
    if not (finish := loop.run()):
        return None
    if finish.residue == 0 or not session.config.clean:
        loop.save_last()
    return _with_residue(_result(work, finish, finish.residue == 0), finish.residue)


def _cert(session: Session, work: Assignment, rig: Rig, writer: BackgroundWriter) -> Result | None:
    start = read_cert_start(cert_start_path(work.exponent, session.config.folder, session.config.pool), work.exponent)
    if not (finish := GerbiczLoop(session, work, rig, writer, start, None).run()):
        return None
    return replace(_result(work, finish), sha3_hash=cert_hash(finish.residue, work.exponent))


def _result(work: Assignment, finish: Finish, is_prime: bool = False) -> Result:
    return Result(
        work, is_prime, shift=finish.shift, errors=finish.errors, fft_type=finish.fft_type, fft_length=finish.fft_length
    )


def _with_residue(result: Result, residue: mpz) -> Result:
    res2048 = f"{int(low_bits(residue, 2048)):0512x}" if result.assignment.kind is Kind.PRP else ""
    return replace(result, res64=f"{res64(residue):016x}", res2048=res2048)


def _introduce(work: Assignment) -> None:
    exponent = work.exponent
    log.info("%s of %s", "Cert" if work.kind is Kind.CERT else f"{work.kind.value} test", work.number)
    if work.kind is not Kind.CERT and not work.factors and not gmpy2.is_prime(exponent):
        factor = next(n for n in range(2, exponent) if exponent % n == 0)
        log.warning(
            "%d is composite (%d x %d), so M%d cannot be prime; testing it as asked",
            *(exponent, factor, exponent // factor, exponent),
        )
    if work.wants_pm1:
        log.info("The assignment asks for P-1 factoring first, which primeowl does not do; going straight to the test")
