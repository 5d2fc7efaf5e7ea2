"""Sends results, and then their proofs. Only the word of the server that the work is for settles either."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from primeowl.core.errors import ServerError
from primeowl.files.disk import md5_of
from primeowl.primenet import protocol
from primeowl.primenet.link import HopelessError, Link, RejectedError
from primeowl.primenet.protocol import Code, Reply, UnheardError
from primeowl.primenet.state import Attempts, proof_key
from primeowl.primenet.transfers import upload_proof
from primeowl.queue.outbox import Outbox, ResultLine
from primeowl.queue.outlook import Outlook
from primeowl.queue.results import append_result
from primeowl.system.atomic import make_folder, move, remove
from primeowl.system.locks import guarded

log = logging.getLogger(__name__)


def send_results(link: Link, *, insist: bool = False) -> bool:
    """Whether all that could be sent were taken. `insist` also tries those that are resting or given up."""
    all_taken = True
    with guarded(link.config.shared_folder / "outbox", link.stop):  # a pool's results are every machine's to send
        outbox = Outbox(link.config)
        for line in (line for line in outbox.unsent if line.sent_path not in outbox.unreadable):
            is_rejected = link.account.attempts.get(line.key, Attempts()).rejected
            if link.may_hear_of(line.aid) and not (is_rejected or line.key in link.account.copies):
                send = partial(_send_result, link, line)
                all_taken &= link.attempt(line.key, f"Sending the result of {line.name}", send, insist=insist)
    return all_taken


def send_proofs(link: Link, *, insist: bool = False) -> bool:
    """Only the proofs of this folder's results, and only once the server has ruled on the result."""
    outbox, account, all_taken = Outbox(link.config), link.account, True

    def is_ruled(line: ResultLine) -> bool:
        # A rejected result may have reached the server by another way, which then wants its proof.
        is_rejected = account.attempts.get(line.key, Attempts()).rejected
        return link.may_hear_of(line.aid) and (outbox.is_sent(line) or is_rejected or line.key in account.copies)

    for path, lines in outbox.proofs().items():
        with suppress(FileNotFoundError):  # another uploader has just finished it
            if any(map(is_ruled, lines)) and (key := proof_key(path)) not in account.copies:
                ruled = list(filter(is_ruled, lines))
                if _may_be_of(path, ruled, lines):
                    send = partial(_send_proof, link, path, ruled)
                    all_taken &= link.attempt(key, f"Uploading {path}", send, insist=insist)
    return all_taken


def _may_be_of(path: Path, ruled: list[ResultLine], lines: list[ResultLine]) -> bool:
    """An exponent can have two proofs, and this one's result may still be on its way."""
    return len(ruled) == len(lines) or md5_of(path) in (line.proof_md5 for line in ruled)


def _send_result(link: Link, line: ResultLine) -> None:
    account = link.account
    was_in_doubt = line.key in account.in_doubt
    is_last = not _has_sequel(link, line)
    reply = _report(link, line, is_last=is_last)
    if reply.code == Code.UNKNOWN_ASSIGNMENT and line.aid and not line.result.assignment.needs_id:
        log.warning("The server no longer knows the ID of %s, so its result goes without one", line.name)
        reply = _report(link, line, with_id=False)
    # After a lost reply, the server calls the second copy a duplicate.
    if reply.code == Code.SUCCESS or (reply.code == Code.NO_ASSIGNMENT and was_in_doubt):
        if link.owns(line.aid):
            append_result(line.sent_path, line.text, link.stop)
            if is_last and not line.proof_md5:
                account.settle(line.aid)
        else:
            account.copies.append(line.key)
        account.in_doubt.remove(line.key)
        log.info("Sent the result of %s: %s", line.name, reply.detail)
    elif reply.code in protocol.FINAL:
        raise RejectedError(str(reply))
    else:
        raise (HopelessError if reply.code in protocol.CLIENT_FAULTS else ServerError)(str(reply))


def _has_sequel(link: Link, line: ResultLine) -> bool:
    """Whether work of another kind goes on under its ID, or has done so."""
    if not (line.aid and line.result.may_have_sequel):
        return False
    outlook, kind = Outlook(link.config), line.result.assignment.kind
    others = [*(entry.work for entry in outlook.entries), *(other.result.assignment for other in outlook.outbox.own)]
    return any(work.aid == line.aid and work.kind != kind for work in others)


def _report(link: Link, line: ResultLine, *, with_id: bool = True, is_last: bool = True) -> Reply:
    """The result is in doubt from before its request, until it is known that this copy was not taken."""
    account, before = link.account, link.account.in_doubt

    def set_doubts(keys: list[str]) -> None:
        account.in_doubt = keys
        link.store.save()

    set_doubts(list({*before, line.key}))
    try:
        reply = link.call(protocol.report(line, account.user, account.computer, with_id=with_id, is_last=is_last))
    except UnheardError:
        set_doubts(before)
        raise
    if reply.code != Code.SUCCESS:
        set_doubts(before)
    return reply


def _send_proof(link: Link, path: Path, lines: list[ResultLine]) -> None:
    md5 = md5_of(path)
    if not (own := [line for line in lines if line.proof_md5 == md5]):
        raise HopelessError("its MD5 is not the one in the result, so it is damaged or belongs to another test")
    upload_proof(link.transport, path, own[0].result.assignment.exponent, md5, link.account.user)
    log.info("Uploaded %s", path)
    if not all(link.owns(line.aid) for line in own):
        link.account.copies.append(proof_key(path))
        return
    if link.config.clean:
        remove(path)
    else:
        move(path, make_folder(path.parents[1], "uploaded") / path.name)
    link.account.settle(own[0].aid)
