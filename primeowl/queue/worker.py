"""Works through a work file, and through the pool when that is empty. A line that cannot run holds up no other."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial

from primeowl.core.config import Config
from primeowl.core.errors import BlockedError, SettingError
from primeowl.files.disk import is_full
from primeowl.files.live import write_refusal
from primeowl.queue.conclusion import conclude_interrupted
from primeowl.queue.outlook import Outlook
from primeowl.queue.pool import Pool
from primeowl.queue.results import recorded_results
from primeowl.queue.run import run_line
from primeowl.queue.waitlist import Waitlist
from primeowl.queue.watch import Watch
from primeowl.queue.worktodo import Unrunnable, WorkFile, in_run_order, numbered
from primeowl.runner.session import Session
from primeowl.system.locks import BusyError
from primeowl.work.assignment import Assignment

log = logging.getLogger(__name__)

_IDLE_SECONDS = 600.0  # between looks when no file changes
_BUSY_SECONDS = 2.0  # likewise, while another process has the test of a line
_PENDING_SECONDS = 0.5  # likewise, while the host works a result out
_MOST_HELD_UP = 3  # a worker with a trouble of its own would otherwise move the whole pool into its file


class Worker:
    """Worker N has worktodo-N.txt and results-N.txt; worker None has worktodo.txt and results.txt."""

    def __init__(self, session: Session, number: int | None, waitlist: Waitlist) -> None:
        config = session.config
        self.queue = WorkFile(config.folder / numbered("worktodo", number), session.stop)
        self.left: dict[Assignment, str] = {}  # the valid lines that did not run, and why
        self.busy: set[Assignment] = set()  # with another process
        self.refused: dict[Assignment, str] = {}  # by the device
        self.troubles: dict[object, str] = {}  # with whole files
        self.held_up: dict[Assignment, str] = {}  # by a trouble that may pass
        self._session, self._waitlist = session, waitlist
        self._own_pool = None if number is None else Pool(config.folder, self.queue, session.stop)
        self._shared_pool = Pool(config.pool, self.queue, session.stop) if config.pool else None

    def run_next(self) -> bool:
        """Run the next line that can run; False if there is none."""
        for pool in filter(None, (self._own_pool, self._shared_pool)):
            self._with_file(pool.work, pool.recover)
        return bool(self._with_file(self.queue, self._run_next))

    def take_from_pool(self, *, shares_queue: bool = False) -> bool:
        """With `shares_queue`, the folder's worktodo.txt is the first pool."""
        if len(self.held_up) >= _MOST_HELD_UP or self.queue.path in self.troubles:
            return False
        limit, missing_input = min((work.exponent for work in self.refused), default=math.inf), self._input_test()

        def is_wanted(work: Assignment) -> bool:
            return work.exponent < limit and work not in self.left and not missing_input(work)

        pools = filter(None, (self._own_pool if shares_queue else None, self._shared_pool))
        smallest_first = self._session.config.smallest_first
        return any(self._with_file(pool.work, partial(pool.take, smallest_first, is_wanted)) for pool in pools)

    def _run_next(self) -> bool:
        self.queue.merge_additions()
        worklist, missing_input = self.queue.read(), self._input_test()
        reported, self.left, self.busy = self.left, {}, set()
        ready = []
        for work in in_run_order(worklist.assignments, self._session.config.smallest_first):
            if reason := self.refused.get(work) or self.held_up.get(work) or missing_input(work):
                self.left[work] = reason
            elif work not in self._waitlist:
                ready.append(work)
        for fault in worklist.unrunnable({work: why for work, why in self.left.items() if reported.get(work) != why}):
            log.warning("%s", fault)
        for work in ready:
            if not (reason := self._try(work)):
                self.held_up.clear()
                self.left = reported | self.left
                self.left.pop(work, None)
                return True
            self.left[work] = reason
            for fault in worklist.unrunnable({work: reason}) if reported.get(work) != reason else ():
                log.warning("%s", fault)
        return False

    def _try(self, work: Assignment) -> str | None:
        """Why it did not run."""
        folder = self._session.config.folder
        write_refusal(folder, work.label, None)
        try:
            run_line(self._session, work, self.queue, self._waitlist)
            return None
        except BusyError as error:
            self.busy.add(work)
            return str(error)
        except (BlockedError, OSError, SettingError) as error:
            self._raise_if_hopeless(error)
            (self.refused if isinstance(error, SettingError) else self.held_up)[work] = str(error)
            write_refusal(folder, work.label, str(error))
            return str(error)

    def _with_file(self, file: WorkFile, action: Callable[[], bool | None]) -> bool | None:
        try:
            outcome = action()
        except (BlockedError, OSError, SettingError) as error:
            self._raise_if_hopeless(error)
            if self.troubles.get(file.path) != str(error):
                log.warning("%s", Unrunnable(file.path, str(error)))
            self.troubles[file.path] = str(error)
            return None
        if outcome is not None:
            self.troubles.pop(file.path, None)
        return outcome

    def _raise_if_hopeless(self, error: Exception) -> None:
        if not (folder := self._session.config.folder).is_dir():
            raise BlockedError(f"the work folder {folder} has gone. Its tests go on from their saves where it is now")
        if isinstance(error, OSError) and is_full(error):
            raise error

    def _input_test(self) -> Callable[[Assignment], str | None]:
        """For one pass over a file. A line that already has its result needs no input to be removed."""
        config = self._session.config
        done = cache(lambda: {result.assignment.aid for _, result, _ in recorded_results(config)} - {None})
        return lambda work: None if not (reason := work.missing_input(config)) or work.aid in done() else reason


def work_through(
    session: Session, numbers: Sequence[int | None], *, shares_queue: bool = False, waits: bool = False
) -> bool:
    """Do the work of these workers in turn, until none is left. False if a valid line could not be run.

    With `shares_queue`, other processes take from worktodo.txt too. With `waits`, more work is expected.
    """
    config, waitlist = session.config, Waitlist(session.stop)
    workers = [Worker(session, number, waitlist) for number in numbers]
    watch = Watch([config.folder, *filter(None, [config.pool])], session.stop)
    all_concluded = conclude_interrupted(session)
    with closing(waitlist):
        while True:
            if any(worker.run_next() for worker in workers) or workers[0].take_from_pool(shares_queue=shares_queue):
                if session.iterations_left == 0:
                    return True
                session.stop.poll()
                all_concluded = conclude_interrupted(session)  # a worker may never be idle, nor start again
            elif waitlist:
                watch.wait(_PENDING_SECONDS)
                waitlist.attend()
            elif shares_queue and any(worker.busy for worker in workers):
                watch.wait(_BUSY_SECONDS)
            elif waits and not workers[0].refused:
                watch.wait(_IDLE_SECONDS)
                all_concluded = conclude_interrupted(session)
                for worker in workers:
                    worker.held_up.clear()
            else:
                break
    read = [*(worker.queue.path for worker in workers), *([config.pool / "worktodo.txt"] if config.pool else [])]
    files = " and ".join(str(path.absolute()) for path in read)
    if left := sum(len(worker.left) for worker in workers):
        log.error("%d of the assignments in %s could not be run, for the reasons logged", left, files)
        return False
    if not all_concluded or any(worker.troubles for worker in workers):
        log.error("Not all of the work in %s could be done, for the reasons logged", files)
        return False
    if not shares_queue:
        say_no_work_is_left(config, files)
    return True


def say_no_work_is_left(config: Config, files: object) -> None:
    log.info(
        "No work is left in %s. Add lines such as PRP=1,2,9941,-1 there (worktodo.example shows every kind), "
        "run one test with -prp P or -ll P, or get work from GIMPS with -primenet -user NAME.",
        files,
    )
    for entry in Outlook(config).entries:
        if not (entry.file or entry.is_running):
            work = entry.work
            factors = f" -factors {','.join(map(str, work.factors))}" if work.factors else ""
            advice = f"run `primeowl {work.flag} {work.exponent}{factors}`" if work.flag else "put its line back"
            done = f"{entry.share_done:.2%} done"
            log.info("An unfinished %s test of %s is here, %s. To go on, %s.", work.kind, work.number, done, advice)
