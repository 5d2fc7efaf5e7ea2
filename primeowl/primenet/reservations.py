"""Keeps the server told of the work that this folder holds, and gives work back."""

import logging
import time
from collections.abc import Iterator
from functools import partial

from primeowl.core.errors import SettingError
from primeowl.primenet import protocol
from primeowl.primenet.link import Link
from primeowl.primenet.protocol import Code, Reply
from primeowl.queue.homes import hold_idle
from primeowl.queue.outlook import Entry, Outlook
from primeowl.queue.worktodo import WorkFile, work_files
from primeowl.system.locks import BusyError
from primeowl.work.assignment import Assignment

log = logging.getLogger(__name__)


class CheckIns:
    """Each assignment is reported when it is new, when it starts or gets an ETA, and every few hours."""

    def __init__(self, link: Link, workers: int) -> None:
        self._link, self._workers = link, workers
        self._last: dict[tuple[str | None, bool, bool], float] = {}

    def report(self) -> None:
        account = self._link.account
        outlook = Outlook(self._link.config, self._workers)
        entries = {(e.work.aid, e.k > 0, e.seconds_left is None): e for e in outlook.queued if e.work.aid}
        self._last = {phase: at for phase, at in self._last.items() if phase in entries}
        for phase, entry in entries.items():
            is_due = abs(time.time() - self._last.get(phase, 0)) >= protocol.CHECK_IN_SECONDS
            is_reserved = entry.work.aid not in account.lapsed + account.returning
            if is_due and is_reserved and self._link.may_hear_of(entry.work.aid):
                reply = self._link.call(protocol.progress(entry))
                if reply.code in protocol.NOT_RESERVED and self._link.owns(entry.work.aid):
                    self._lapse(entry, reply, still_queued={aid for aid, _, _ in entries})
                elif reply.code in protocol.FINAL | protocol.CLIENT_FAULTS:
                    log.warning("The server did not take the progress of %s: %s", entry.work.number, reply)
                else:
                    reply.require()
                self._last[phase] = time.time()

    def _lapse(self, entry: Entry, reply: Reply, still_queued: set[str | None]) -> None:
        """Work that has begun is finished, since its result still counts as a double check."""
        work, account = entry.work, self._link.account
        if not entry.k and _withdraw(self._link, work, note=f"PrimeNet error {reply.code}"):
            log.warning("%s is no longer reserved, so its line is now a comment: %s", work.number, reply)
        else:
            log.warning("%s is no longer reserved, but its test has begun and goes on: %s", work.number, reply)
            account.lapsed = [aid for aid in account.lapsed if aid in still_queued] + [str(work.aid)]
            self._link.store.save()


def withdraw(link: Link, exponent: int | None) -> bool:
    """Take the exponent's lines out of the queue, or all that have an ID, to be given back. Savefiles stay.

    False if a test is running, whose line stays.
    """
    reserved = [entry.work for entry in Outlook(link.config).queued if entry.work.aid]
    chosen = [work for work in reserved if exponent in (None, work.exponent)]
    if exponent and not chosen and not link.account.returning:
        raise SettingError(f"no line for M{exponent} in the work files of {link.config.folder} has an assignment ID")
    all_gone = True
    for work in chosen:
        plan_return(link, aid := str(work.aid))
        if not _withdraw(link, work):
            for account in link.store.accounts:
                account.returning = [other for other in account.returning if other != aid]
            link.store.save()
            log.error("%s is being tested. Stop that run first, and then give it back.", work.number)
            all_gone = False
    return all_gone


def plan_return(link: Link, aid: str) -> None:
    """The intent is on the disk before the line goes, so that no crash leaves work reserved and forgotten."""
    for account in (link.store.owner(aid), *[link.account] * link.may_hear_of(aid)):
        if aid not in account.returning:
            account.returning.append(aid)
    link.store.save()


def send_returns(link: Link, *, insist: bool = False) -> bool:
    for aid in link.account.returning.copy():
        lines = (entry.work for entry in Outlook(link.config).queued if entry.work.aid == aid)
        if all(_withdraw(link, work) for work in lines):
            link.attempt(f"return {aid}", f"Giving back {aid}", partial(_give_back, link, aid), insist=insist)
    return not link.account.returning


def _give_back(link: Link, aid: str) -> None:
    reply = link.call(protocol.give_back(aid))
    if reply.code not in protocol.FINAL:
        reply.require()
    link.account.returning.remove(aid)
    log.info("Gave back the assignment %s%s", aid, "" if reply.code == Code.SUCCESS else f": {reply}")


def open_work_files(link: Link) -> Iterator[WorkFile]:
    """In the order in which lines move, so that none slips past."""
    for path in work_files(link.config.folder).values():
        file = WorkFile(path, link.stop, quiet=True)
        file.merge_additions()
        yield file


def _withdraw(link: Link, work: Assignment, note: str = "") -> bool:
    """Remove its line, or with a note make that a comment. False if its test is running."""
    try:
        with hold_idle(link.config.folder, work, link.stop):
            work.release(link.config)
            for file in open_work_files(link):
                with file.editing() as worklist:
                    if (found := worklist.find(work)) and found.aid == work.aid:
                        comment = f"# {note}: {worklist.line_of(found)}"
                        worklist.remove(found)
                        if note:
                            worklist.append([comment])
    except BusyError:
        return False
    return True
