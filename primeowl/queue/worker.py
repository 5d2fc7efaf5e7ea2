"""Works through a work file, and through the pool when that is empty."""

import logging
from collections.abc import Sequence

from primeowl.core.errors import SettingError
from primeowl.core.model import Assignment, Kind
from primeowl.files.proof_file import cert_start_path
from primeowl.queue.job import results_path, run_job
from primeowl.queue.pool import Pool
from primeowl.queue.watch import Watch
from primeowl.queue.worktodo import WorkFile, in_turn, numbered
from primeowl.runner.session import Session
from primeowl.system.locks import BusyError

log = logging.getLogger(__name__)

_IDLE_SECONDS = 600.0  # between looks when no file changes


class Worker:
    """Worker N has worktodo-N.txt and results-N.txt; worker None has worktodo.txt and results.txt."""

    def __init__(self, session: Session, number: int | None) -> None:
        config = session.config
        self.queue = WorkFile(config.folder / numbered("worktodo", number), session.stop)
        self.results = results_path(config, number)
        self.refused: set[Assignment] = set()  # valid lines that could not be run here
        self._session = session
        self._own_pool = None if number is None else Pool(config.folder, self.queue, session.stop)
        self._shared_pool = Pool(config.pool, self.queue, session.stop) if config.pool else None
        self._held_up: set[Assignment] = set()  # refused for a reason that may pass
        self.device_refused = False

    def run_next(self) -> bool:
        """Run or refuse the next line; False if there is none."""
        for pool in filter(None, (self._own_pool, self._shared_pool)):
            pool.recover()
        self.queue.merge_additions()
        waiting = [work for work in self.queue.assignments() if work not in self.refused]
        if not waiting:
            return False
        work = in_turn(waiting, self._session.config.smallest_first)[0]
        try:
            run_job(self._session, work, self.results, self.queue)
        except (BusyError, SettingError) as reason:
            self.refused.add(work)
            if isinstance(reason, BusyError) or not self._has_input(work):
                self._held_up.add(work)
            else:
                self.device_refused = True
            with self.queue.editing() as worklist:
                log.warning("%s line %s is left alone: %s", self.queue.path, worklist.line_number(work), reason)
        else:
            self.reconsider()
        return True

    def reconsider(self) -> None:
        ready = set(filter(self._has_input, self._held_up))
        self._held_up -= ready
        self.refused -= ready

    def take_from_pool(self, *, shares_queue: bool = False) -> bool:
        """With `shares_queue`, the folder's worktodo.txt is the first pool."""
        # A device that refuses work would otherwise move the whole pool into its own file.
        if self.device_refused:
            return False
        pools = filter(None, (self._own_pool if shares_queue else None, self._shared_pool))
        return any(pool.take(self._session.config.smallest_first, self._has_input) for pool in pools)

    def _has_input(self, work: Assignment) -> bool:
        config = self._session.config
        return work.kind is not Kind.CERT or cert_start_path(work.exponent, config.folder, config.pool).exists()


def work_through(
    session: Session, numbers: Sequence[int | None], *, shares_queue: bool = False, waits: bool = False
) -> bool:
    """Do the work of these workers in turn, until none is left. False if a valid line could not be run.

    With `shares_queue`, other processes take from worktodo.txt too. With `waits`, more work is expected.
    """
    workers = [Worker(session, number) for number in numbers]
    watch = Watch([session.config.folder, *filter(None, [session.config.pool])], session.stop)
    while True:
        while any(worker.run_next() for worker in workers) or workers[0].take_from_pool(shares_queue=shares_queue):
            if session.iterations_left == 0:
                return True
            session.stop.poll()
        if not waits or workers[0].device_refused:
            break
        watch.wait(_IDLE_SECONDS)
        for worker in workers:
            worker.reconsider()
    read = [worker.queue.path for worker in workers]
    if session.config.pool:
        read.append(session.config.pool / "worktodo.txt")
    files = " and ".join(str(path.absolute()) for path in read)
    if refused := sum(len(worker.refused) for worker in workers):
        log.error("%d of the assignments in %s could not be run, for the reasons logged", refused, files)
        return False
    if not shares_queue:
        say_no_work_is_left(files)
    return True


def say_no_work_is_left(files: object) -> None:
    log.info(
        "No work is left in %s. Add lines such as PRP=1,2,9941,-1 there (worktodo.example shows every kind), "
        "run one test with -prp P or -ll P, or get work from GIMPS with -primenet -user NAME.",
        files,
    )
