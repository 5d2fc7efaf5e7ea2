"""Keeps the queue stocked, with the start values that its Cert lines need."""

import logging
import time
from functools import partial

from primeowl.core.model import Assignment, Kind
from primeowl.files.proof_file import cert_start_path
from primeowl.files.residues import free_bytes
from primeowl.primenet import protocol
from primeowl.primenet.link import Link
from primeowl.primenet.protocol import Code, Params, Reply, ServerError
from primeowl.primenet.reservations import plan_return
from primeowl.primenet.transfers import download_cert_start
from primeowl.queue.outlook import Outlook
from primeowl.queue.worktodo import WorkFile, numbered
from primeowl.system.atomic import write_atomically

log = logging.getLogger(__name__)

_DAY_SECONDS = 24 * 3600
_MOST_LINES_PER_WORKER = 25  # however short they are
_CERT_GAP_SECONDS = 3600
_MOST_DOWNLOAD_FAILURES = 8


class Supply:
    def __init__(self, link: Link, workers: int) -> None:
        self._link, self._config, self._workers = link, link.config, workers
        self._queue = WorkFile(link.config.folder / numbered("worktodo", None), link.stop)

    def restock(self) -> None:
        self._recover()
        for _ in range(self._workers * _MOST_LINES_PER_WORKER):
            if (worker := self._hungry_worker(self._outlook())) is None:
                return
            self._ask(protocol.get_work(worker, self._disk_bytes())).require()

    def ask_for_cert(self) -> None:
        """A Cert waits for a worker's test to end, and a volunteer waits for the Cert, so ask only near an end."""
        state, percent = self._link.state, self._config.cert_percent
        if not (percent and self._config.days) or time.time() < state.next_cert_at:
            return
        outlook = self._outlook()
        worker = outlook.next_to_finish(within=_DAY_SECONDS)
        if worker is None or any(entry.work.kind is Kind.CERT for entry in outlook.entries):
            return
        self._recover()
        reply = self._ask(protocol.get_cert(worker, self._disk_bytes(), percent))
        if reply.code not in protocol.FINAL:
            reply.require()
        busy = sum(entry.own_seconds or 0 for entry in self._outlook().entries if entry.work.kind is Kind.CERT)
        state.next_cert_at = time.time() + max(_CERT_GAP_SECONDS, busy * 100 / percent)
        self._link.store.save()

    def download_cert_starts(self) -> None:
        """Workers pass over a Cert line until its start value is there."""
        for work in (entry.work for entry in self._outlook().entries):
            path = cert_start_path(work.exponent, self._config.folder, self._config.pool)
            if work.kind is not Kind.CERT or not work.aid or path.exists():
                continue
            key = f"start value {work.aid}"
            self._link.attempt(key, f"Downloading {path.name}", partial(self._download, work))
            if (record := self._link.state.attempts.get(key)) and record.failures >= _MOST_DOWNLOAD_FAILURES:
                del self._link.state.attempts[key]
                plan_return(self._link, work.aid)

    def _outlook(self) -> Outlook:
        return Outlook(self._config, self._workers)

    def _hungry_worker(self, outlook: Outlook) -> int | None:
        """Until the speed is known, one test for each worker. Then enough for the days asked."""
        if not self._config.days:
            return None
        tests = [entry for entry in outlook.entries if entry.work.kind is not Kind.CERT and entry.file]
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
        self._link.introduce()
        self._set_unanswered(True)
        reply = self._link.call(params)
        refusal = self._accept(reply) if reply.code == Code.SUCCESS else None
        self._set_unanswered(False)
        if refusal:
            raise ServerError(refusal)
        return reply

    def _recover(self) -> None:
        """Fetch what the server holds for this computer and the folder lacks."""
        if not self._link.state.unanswered:
            return
        for worker in range(self._workers):
            reply = self._link.call(protocol.recover(worker, 0))
            has_none = reply.code in protocol.FINAL | protocol.CLIENT_FAULTS
            count = 0 if has_none else protocol.recovered_count(reply.require())
            for index in range(1, count + 1):
                if (reply := self._link.call(protocol.recover(worker, index))).code not in protocol.FINAL:
                    self._accept(reply.require())
        self._set_unanswered(False)

    def _accept(self, reply: Reply) -> str | None:
        """Queue the assignment, or say why not."""
        aid = reply.identifier("k").upper()
        if aid in self._outlook().aids or aid in self._link.state.returning:
            return f"the server sent the assignment {aid} again"
        try:
            line, work = protocol.work_line(reply)
        except ServerError as reason:
            log.warning("Giving back the assignment %s: %s", aid, reason)
            plan_return(self._link, aid)
            self._link.introduce_again()  # the preference may have been changed on the web site
            return "the server sent work that primeowl cannot do"
        with self._queue.editing() as queue:
            queue.append([line])
        log.info("Got %s of %s from the server", work.kind.value, work.number)
        return None

    def _set_unanswered(self, unanswered: bool) -> None:
        self._link.state.unanswered = unanswered
        self._link.store.save()

    def _download(self, work: Assignment) -> None:
        value = download_cert_start(self._link.transport, work)
        write_atomically(cert_start_path(work.exponent, self._config.folder), [value])
