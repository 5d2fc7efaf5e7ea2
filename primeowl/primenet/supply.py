"""Keeps the queue stocked, with the start values that its Cert lines need."""

import logging
import time
from collections.abc import Iterator
from functools import partial

from primeowl.files.disk import free_bytes
from primeowl.files.proof_limits import write_proof_limits
from primeowl.primenet import protocol
from primeowl.primenet.link import Link
from primeowl.primenet.protocol import Code, Params, Reply, ServerError
from primeowl.primenet.reservations import plan_return
from primeowl.primenet.state import Attempts
from primeowl.primenet.transfers import download_cert_start
from primeowl.primenet.wishes import Wishes
from primeowl.queue.outlook import Outlook
from primeowl.queue.worktodo import WorkFile, numbered
from primeowl.system.atomic import write_atomically
from primeowl.work.assignment import Assignment
from primeowl.work.cert.start import bare_path

log = logging.getLogger(__name__)

_DAY_SECONDS = 24 * 3600
_MOST_LINES_PER_WORKER = 25  # however short they are
_MOST_REFUSALS = 3  # in one round
_CERT_GAP_SECONDS = 3600
_CERT_WAIT_SECONDS = 600
_MOST_DOWNLOAD_FAILURES = 8


class _RefusedError(ServerError):
    """The server sent work that cannot be queued."""


class Supply:
    def __init__(self, link: Link, workers: int, wishes: Wishes) -> None:
        self._link, self._config, self._workers, self._wishes = link, link.config, workers, wishes
        self._queue = WorkFile(link.config.folder / numbered("worktodo", None), link.stop)

    def restock(self) -> None:
        """Work that is refused goes back only afterwards, so that the server has to offer something else."""
        self.recover()
        refusals = 0
        for _ in range(self._workers * _MOST_LINES_PER_WORKER):
            if (worker := self._hungry_worker(self._outlook())) is None:
                return
            try:
                request = protocol.get_work(worker, self._disk_bytes(), self._wishes.least, self._wishes.greatest)
                self._ask(request).require()
            except _RefusedError:
                if (refusals := refusals + 1) == _MOST_REFUSALS:
                    raise
                self._link.repeat_options()  # the preference may have been changed on the web site

    def ask_for_cert(self) -> None:
        """The operators want a Cert at once, so ask only for a worker that is free, or nearly."""
        account, percent = self._link.account, self._config.cert_percent
        if not (percent and self._config.days) or time.time() < account.next_cert_at:
            return
        outlook = self._outlook()
        worker = outlook.next_to_finish(within=_CERT_WAIT_SECONDS)
        if worker is None or any(entry.work.is_urgent for entry in outlook.entries):
            return
        self.recover()
        least, greatest = self._wishes.least_cert, self._wishes.greatest
        reply = self._ask(protocol.get_work(worker, self._disk_bytes(), least, greatest, percent))
        if reply.code not in protocol.FINAL:
            reply.require()
        busy = sum(entry.own_seconds or 0 for entry in self._outlook().entries if entry.work.is_urgent)
        account.next_cert_at = time.time() + max(_CERT_GAP_SECONDS, busy * 100 / percent)
        self._link.store.save()

    def download_cert_starts(self) -> None:
        """Workers pass over a Cert line until its start value is there."""
        for work in (entry.work for entry in self._outlook().entries):
            path = bare_path(self._config.folder, work.exponent)
            if not work.aid or not work.missing_input(self._config) or not self._link.may_hear_of(work.aid):
                continue
            key = f"start value {work.aid}"
            self._link.attempt(key, f"Downloading {path.name}", partial(self._download, work))
            failures = self._link.account.attempts.get(key, Attempts()).failures
            if failures >= _MOST_DOWNLOAD_FAILURES and self._link.owns(work.aid):
                del self._link.account.attempts[key]
                plan_return(self._link, work.aid)

    def _outlook(self) -> Outlook:
        return Outlook(self._config, self._workers)

    def _hungry_worker(self, outlook: Outlook) -> int | None:
        """Until the speed is known, one test for each worker. Then enough for the days asked."""
        if not self._config.days:
            return None
        tests = [entry for entry in outlook.entries if not entry.work.is_urgent and entry.file]
        for worker in sorted(range(self._workers), key=lambda worker: outlook.free_in(worker) or 0):
            count, seconds = sum(entry.worker == worker for entry in tests), outlook.free_in(worker)
            is_short = seconds is not None and seconds < self._config.days * _DAY_SECONDS
            if count == 0 or (is_short and count < _MOST_LINES_PER_WORKER):
                return worker
        return None

    def _disk_bytes(self) -> int:
        """For one test's proof residues."""
        if self._config.proof_power == 0:
            return 0
        share = free_bytes(self._config.residue_folder or self._config.folder) // self._workers
        return share if self._config.proof_disk is None else min(share, self._config.proof_disk)

    def _ask(self, params: Params) -> Reply:
        account = self._link.account
        self._link.introduce()
        account.unanswered, account.workers = True, max(account.workers, self._workers)
        self._link.store.save()
        reply = self._link.call(params)
        refusal = self._accept(reply) if reply.code == Code.SUCCESS else None
        self._note_answered()
        if refusal:
            raise _RefusedError(refusal)
        return reply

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
        account, aid = self._link.account, reply.identifier("k").upper()
        if aid in self._outlook().aids or aid in account.returning:
            return f"the server sent the assignment {aid} again"
        account.assigned, account.arriving = [*(other for other in account.assigned if other != aid), aid], aid
        self._link.store.save()
        try:
            line, work = protocol.work_line(reply)
            limits = protocol.proof_limits(reply)
        except ServerError as reason:
            log.warning("Giving back the assignment %s: %s", aid, reason)
            plan_return(self._link, aid)
            return "the server sent work that primeowl cannot do"
        if work.kind == "PRP":
            write_proof_limits(self._config.folder, limits)
        with self._queue.editing() as queue:
            queue.append([line])
        log.info("Got %s of %s from the server", work.kind.value, work.number)
        return None

    def _note_answered(self) -> None:
        self._link.account.unanswered, self._link.account.arriving = False, ""
        self._link.store.save()

    def _download(self, work: Assignment) -> None:
        value = download_cert_start(self._link.transport, work)
        write_atomically(bare_path(self._config.folder, work.exponent), [value])
