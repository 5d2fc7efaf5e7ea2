"""Sends results, and then their proofs."""

import logging
from functools import partial
from pathlib import Path

from primeowl.files.proof_file import md5_of
from primeowl.primenet import protocol
from primeowl.primenet.link import HopelessError, Link
from primeowl.primenet.protocol import Code, ServerError
from primeowl.primenet.state import Attempts, proof_key
from primeowl.primenet.transfers import upload_proof
from primeowl.queue.outbox import Line, Outbox, mark_sent
from primeowl.system.atomic import move

log = logging.getLogger(__name__)


def send_results(link: Link, *, insist: bool = False) -> bool:
    """Whether all that could be sent were taken. `insist` also tries those that are resting or given up."""
    all_taken = True
    for line in Outbox(link.config).unsent:
        record = link.state.attempts.get(line.key)
        if record and record.rejected:
            if insist:
                log.warning("The result of %s was rejected, and stays in %s: %s", line.name, line.path, record.reason)
            continue
        send = partial(_send_result, link, line, was_tried=record is not None)
        all_taken &= link.attempt(line.key, f"Sending the result of {line.name}", send, insist=insist)
    return all_taken


def send_proofs(link: Link, *, insist: bool = False) -> bool:
    """Only the proofs of this folder's results, and only once the server has ruled on the result."""
    outbox, all_taken = Outbox(link.config), True
    for path, lines in outbox.proofs().items():
        # A rejected result may have reached the server by another way, which then wants its proof.
        ruled = [
            line for line in lines if outbox.is_sent(line) or link.state.attempts.get(line.key, Attempts()).rejected
        ]
        if ruled:
            send = partial(_send_proof, link, path, ruled)
            all_taken &= link.attempt(proof_key(path), f"Uploading {path}", send, insist=insist)
    return all_taken


def _send_result(link: Link, line: Line, *, was_tried: bool) -> None:
    reply = link.call(protocol.report(line, link.state.user, link.state.computer))
    # After a lost reply, the server calls the second copy a duplicate.
    if reply.code == Code.SUCCESS or (reply.code == Code.NO_ASSIGNMENT and was_tried):
        mark_sent(line, link.stop)
        log.info("Sent the result of %s: %s", line.name, reply.detail)
    elif reply.code in protocol.FINAL | protocol.CLIENT_FAULTS:
        link.state.attempts[line.key].rejected = reply.code in protocol.FINAL
        raise HopelessError(str(reply))
    else:
        raise ServerError(str(reply))


def _send_proof(link: Link, path: Path, lines: list[Line]) -> None:
    md5 = md5_of(path)
    if not any(line.result.proof and line.result.proof.md5 == md5 for line in lines):
        raise HopelessError("its MD5 is not the one in the result, so it is damaged or belongs to another test")
    upload_proof(link.transport, path, lines[0].result.assignment.exponent, md5, link.state.user)
    log.info("Uploaded %s", path)
    if link.config.clean:
        path.unlink(missing_ok=True)
    else:
        (kept := link.config.shared_folder / "uploaded").mkdir(exist_ok=True)
        move(path, kept / path.name)
