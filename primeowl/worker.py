"""Works through a work file, and through the pool when that is empty."""

import logging
from collections.abc import Sequence

from primeowl.errors import SettingError
from primeowl.files.locks import BusyError
from primeowl.files.pool import Pool
from primeowl.files.proof_file import cert_start_path
from primeowl.files.worktodo import WorkFile, in_turn, numbered
from primeowl.job import results_path, run_job
from primeowl.model import Assignment, Kind
from primeowl.runner.session import Session

log = logging.getLogger(__name__)


class Worker:
    """Worker N has worktodo-N.txt and results-N.txt; worker None has worktodo.txt and results.txt."""

    def __init__(self, session: Session, number: int | None) -> None:
        config = session.config
        self.queue = WorkFile(config.folder / numbered("worktodo", number), session.stop)
        self.results = results_path(config, number)
        self.refused: set[Assignment] = set()  # valid lines that could not be run here
        self._session = session
        self._pool = Pool(config.pool, self.queue, session.stop) if config.pool else None
        self._device_refused = False

    def run_next(self) -> bool:
        """Run or refuse the next line; False if there is none."""
        if self._pool:
            self._pool.recover()
        self.queue.merge_additions()
        waiting = [work for work in self.queue.assignments() if work not in self.refused]
        if not waiting:
            return False
        work = in_turn(waiting, self._session.config.smallest_first)[0]
        try:
            run_job(self._session, work, self.results, self.queue)
        except (BusyError, SettingError) as reason:
            self.refused.add(work)
            self._device_refused |= isinstance(reason, SettingError) and self._has_input(work)
            with self.queue.editing() as worklist:
                log.warning("%s line %s is left alone: %s", self.queue.path, worklist.line_number(work), reason)
        return True

    def take_from_pool(self) -> bool:
        # A device that refuses work would otherwise move the whole pool into its own file.
        if self._pool is None or self._device_refused:
            return False
        return self._pool.take(self._session.config.smallest_first, self._has_input)

    def _has_input(self, work: Assignment) -> bool:
        config = self._session.config
        return work.kind is not Kind.CERT or cert_start_path(work.exponent, config.folder, config.pool).exists()


def work_through(session: Session, numbers: Sequence[int | None]) -> bool:
    """Do the work of these workers in turn, until none is left. False if a valid line could not be run."""
    workers = [Worker(session, number) for number in numbers]
    while any(worker.run_next() for worker in workers) or workers[0].take_from_pool():
        if session.iterations_left == 0:
            return True
        session.stop.poll()
    read = [worker.queue.path for worker in workers]
    if session.config.pool:
        read.append(session.config.pool / "worktodo.txt")
    files = " and ".join(str(path.absolute()) for path in read)
    if refused := sum(len(worker.refused) for worker in workers):
        log.error("%d of the assignments in %s could not be run, for the reasons logged", refused, files)
        return False
    log.info(
        "No work is left in %s. Add lines such as PRP=1,2,9941,-1 there (worktodo.example shows every kind), "
        "or run one test with -prp P or -ll P.",
        files,
    )
    return True
