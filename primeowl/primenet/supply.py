"""Keeps the queue stocked, with the start values that its Cert lines need."""

import logging
import time
from functools import partial
from pathlib import Path

from primeowl.files.disk import free_bytes
from primeowl.primenet import protocol
from primeowl.primenet.intake import Intake, RefusedError
from primeowl.primenet.link import Link
from primeowl.primenet.reservations import plan_return
from primeowl.primenet.state import Attempts
from primeowl.primenet.transfers import download_cert_start
from primeowl.primenet.wishes import Wishes
from primeowl.queue.outlook import Outlook
from primeowl.system.atomic import write_atomically
from primeowl.work.assignment import Assignment

log = logging.getLogger(__name__)

_DAY_SECONDS = 24 * 3600
_MOST_LINES_PER_WORKER = 25  # however short they are
_MOST_REFUSALS = 3  # in one round
_CERT_GAP_SECONDS = 3600
_CERT_WAIT_SECONDS = 600
_MOST_DOWNLOAD_FAILURES = 8
_START_VALUE = "start value "  # starts the key of its attempts


class Supply:
    def __init__(self, link: Link, workers: int, wishes: Wishes) -> None:
        self._link, self._config, self._workers, self._wishes = link, link.config, workers, wishes
        self._intake = Intake(link, workers)

    def restock(self) -> None:
        """Work that is refused goes back only afterwards, so that the server has to offer something else."""
        self._intake.reserve_own_lines()
        refusals = 0
        for _ in range(self._workers * _MOST_LINES_PER_WORKER):
            if (worker := self._hungry_worker(self._outlook())) is None:
                return
            try:
                request = protocol.get_work(worker, self._disk_bytes(), self._wishes.least, self._wishes.greatest)
                self._intake.ask(request).require()
            except RefusedError:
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
        if worker is None or any(entry.work.is_urgent for entry in outlook.queued):
            return
        least, greatest = self._wishes.least_cert, self._wishes.greatest
        reply = self._intake.ask(protocol.get_work(worker, self._disk_bytes(), least, greatest, percent))
        if reply.code not in protocol.FINAL:
            reply.require()
        busy = sum(entry.own_seconds or 0 for entry in self._outlook().queued if entry.work.is_urgent)
        account.next_cert_at = time.time() + max(_CERT_GAP_SECONDS, busy * 100 / percent)
        self._link.store.save()

    def download_cert_starts(self) -> None:
        """Workers pass over a Cert line until its start value is there."""
        lacking = (entry.work for entry in self._outlook().queued if entry.work.missing_input(self._config))
        wanted = {f"{_START_VALUE}{work.aid}": work for work in lacking if self._link.may_hear_of(work.aid)}
        self._link.drop_attempts(_START_VALUE, keep=set(wanted))
        for key, work in wanted.items():
            if not (work.aid and (path := work.download_path(self._config.folder))):
                continue
            self._link.attempt(key, f"Downloading {path.name}", partial(self._download, work, path))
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
        tests = [entry for entry in outlook.queued if not entry.work.is_urgent]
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

    def _download(self, work: Assignment, path: Path) -> None:
        write_atomically(path, [download_cert_start(self._link.transport, work)])
