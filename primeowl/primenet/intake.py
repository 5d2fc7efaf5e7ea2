"""Requests that reserve work. Whatever becomes of a reply, the assignment is queued once, or given back."""

import logging
from collections.abc import Iterator
from functools import partial

from primeowl.core.errors import ServerError, SettingError
from primeowl.primenet import protocol
from primeowl.primenet.link import Link, RejectedError
from primeowl.primenet.protocol import Code, Reply
from primeowl.primenet.reservations import open_work_files, plan_return
from primeowl.queue.outbox import is_candidate
from primeowl.queue.outlook import Outlook
from primeowl.queue.worktodo import WorkFile
from primeowl.work.assignment import Assignment
from primeowl.work.primenet import Params

log = logging.getLogger(__name__)

_RESERVE = "reserve "  # starts the key of its attempts


class RefusedError(ServerError):
    """The server sent work that cannot be queued."""


class Intake:
    def __init__(self, link: Link, workers: int) -> None:
        self._link, self._config, self._workers = link, link.config, workers
        self._queue = WorkFile(link.config.folder / "worktodo.txt", link.stop)

    def ask(self, request: Params) -> Reply:
        reply = self._call(request)
        refusal = self._accept(reply) if reply.code == Code.SUCCESS else None
        self._note_answered()
        if refusal:
            raise RefusedError(refusal)
        return reply

    def reserve_own_lines(self) -> None:
        """Those without an ID. One that the server refuses runs all the same."""
        self.recover()
        requests = {
            entry.work: protocol.reserve(entry.worker or 0, entry.work.exponent, own)
            for entry in Outlook(self._config, self._workers).queued
            if not entry.work.aid and entry.work.may_reserve and is_candidate(entry.work.exponent)
            if (own := entry.work.reservation())
        }
        self._link.drop_attempts(_RESERVE, keep=set(map(_key, requests)))
        for work, request in requests.items():
            self._link.attempt(_key(work), f"Reserving {work.number}", partial(self._reserve, work, request))

    def recover(self) -> None:
        """Queue what a lost reply hid. Any other line that the folder lacks was taken away by the user."""
        account = self._link.account
        if not (account.unanswered or account.has_unlisted):
            return
        for reply in self._held():
            aid = reply.identifier("k").upper()
            if account.unanswered and (aid == account.arriving or aid not in account.assigned):
                self._accept(reply)
            elif aid not in account.assigned:
                account.assigned.append(aid)
        account.has_unlisted = False
        self._note_answered()

    def _call(self, request: Params) -> Reply:
        self.recover()
        self._link.introduce()
        account = self._link.account
        account.unanswered, account.workers = True, max(account.workers, self._workers)
        self._link.store.save()
        return self._link.call(request)

    def _note_arrival(self, aid: str) -> None:
        account = self._link.account
        account.assigned, account.arriving = [*(other for other in account.assigned if other != aid), aid], aid
        self._link.store.save()

    def _note_answered(self) -> None:
        self._link.account.unanswered, self._link.account.arriving = False, ""
        self._link.store.save()

    def _held(self) -> Iterator[Reply]:
        """The assignments that the server holds for this computer."""
        for worker in range(max(self._workers, self._link.account.workers)):
            reply = self._link.call(protocol.recover(worker, 0))
            has_none = reply.code in protocol.FINAL | protocol.CLIENT_FAULTS
            for index in range(0 if has_none else protocol.recovered_count(reply.require())):
                if (reply := self._link.call(protocol.recover(worker, index + 1))).code not in protocol.FINAL:
                    yield reply.require()

    def _accept(self, reply: Reply) -> str | None:
        """Queue the assignment, or say why not."""
        aid, outlook = reply.identifier("k").upper(), Outlook(self._config)
        if aid in outlook.aids or aid in self._link.account.returning:
            return f"the server sent the assignment {aid} again"
        self._note_arrival(aid)
        try:
            line, work = protocol.work_line(reply)
            work.receive(reply, self._config)
        except (ServerError, SettingError) as reason:
            log.warning("Giving back the assignment %s: %s", aid, reason)
            plan_return(self._link, aid)
            return "the server sent work that primeowl cannot do"
        # It may be the reservation of a line that is here already.
        tried = self._link.account.attempts.get(_key(work))
        own = (entry.work for entry in outlook.queued if not entry.work.aid and _key(entry.work) == _key(work))
        if not (tried and not tried.rejected and any(self._give_id(other, aid) for other in own)):
            with self._queue.editing() as queue:
                queue.append([line])
            log.info("Got %s of %s from the server", work.kind, work.number)
        return None

    def _reserve(self, work: Assignment, request: Params) -> None:
        reply = self._call(request)
        if reply.code == Code.SUCCESS:
            self._note_arrival(aid := reply.identifier("k").upper())
            if not self._give_id(work, aid):  # its test has just ended
                plan_return(self._link, aid)
        self._note_answered()
        if reply.code in protocol.FINAL | protocol.CLIENT_FAULTS:
            raise RejectedError(str(reply))
        reply.require()

    def _give_id(self, work: Assignment, aid: str) -> bool:
        for file in open_work_files(self._link):
            with file.editing() as worklist:
                if work in worklist.assignments:
                    worklist.give_id(work, aid)
                    log.info("Reserved %s of %s as %s", work.kind, work.number, aid)
                    return True
        return False


def _key(work: Assignment) -> str:
    return f"{_RESERVE}{work.kind} M{work.exponent}"
