"""One assignment, from taking its folder to its result."""

import logging
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from primeowl.core.config import Config
from primeowl.files.home import Home
from primeowl.files.live import retire_live, stop_live
from primeowl.files.places import Places
from primeowl.queue.conclusion import clean_up, conclude, find_line, settle_other_lines
from primeowl.queue.homes import Homes, owner_of, take_home
from primeowl.queue.journal import Journal
from primeowl.queue.results import format_result, recorded_results
from primeowl.queue.waitlist import Superseded, Waitlist
from primeowl.queue.worktodo import WorkFile
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.runner.workspace import Workspace
from primeowl.system.atomic import BackgroundWriter
from primeowl.system.logs import about
from primeowl.work.assignment import Assignment, Pending, Result
from primeowl.work.kinds import prelude_of, with_prelude

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1


def run_assignment(session: Session, work: Assignment) -> Result | None:
    """Do what the user has asked for by name. None if the run's iterations were used up, or nothing was left to do."""
    with about(work.exponent):
        return _run(session, _as_assigned(session, work), None, None)


def run_line(session: Session, work: Assignment, queue: WorkFile, waitlist: Waitlist) -> None:
    """Do a line of the queue, or else what it wants first. Its result may be left to the waitlist."""
    with about(work.exponent):
        prelude = prelude_of(work)
        if prelude and prelude not in waitlist and _is_due(session, prelude, work, queue):
            work = prelude
        with suppress(Superseded):
            _run(session, work, queue, waitlist)
    waitlist.attend()


def _is_due(session: Session, prelude: Assignment, work: Assignment, queue: WorkFile) -> bool:
    homes = Homes(session.config.folder)
    if homes.find(prelude):
        return True
    if (home := homes.find(work, _earlier(session.config, work))) and not home.is_vacant:
        log.info("The test has begun, so it goes on without %s", prelude.kind)
        return False
    if reason := prelude.reason_to_skip(session.config):
        log.info("%s is skipped: %s", prelude.kind, reason)
        with queue.editing() as worklist:
            worklist.revise(lambda line: line.after_factoring() if line.is_same(work) else line)
    return not reason


def _run(session: Session, work: Assignment, queue: WorkFile | None, waitlist: Waitlist | None) -> Result | None:
    config = session.config
    again = config.resume_from is not None and not (queue or work.aid)
    with ExitStack() as held:
        home = held.enter_context(take_home(config.folder, work, _earlier(config, work), session.stop, again=again))
        if line := Journal(home.path).read():
            return conclude(session, home, line, queue, was_interrupted=True)
        # Another process may have finished it just before its folder was free.
        if queue and not any(work.is_same(own) for line in queue.read().assignments for own in with_prelude(line)):
            return None
        earlier = _earlier(config, work)
        for result, path in earlier.items():
            if work.aid and work.is_same(result.assignment):
                log.warning("%s has a result in %s, so its line is removed, and not run again", work.aid, path)
                clean_up(config, home, result.assignment, is_prime=result.is_prime)
                if queue:
                    queue.remove(work)
                settle_other_lines(session, result)
                return None
        for result, path in list(earlier.items())[-1:]:
            log.info("%s has an earlier result: %s", path, result.verdict)
        held.callback(stop_live, home.path)
        outcome, finish = _compute(session, work, home, earlier, waitlist), partial(_finish, session, home, queue)
        if not isinstance(outcome, Pending):
            return outcome and finish(outcome)
        held.callback(outcome.cancel)
        if waitlist is not None and waitlist.takes(work) and not outcome.result(0.0):
            waitlist.add(work, outcome, finish, held.pop_all())
            return None
        while not (awaited := outcome.result(_POLL_SECONDS)):
            session.stop.poll()
        return finish(awaited)


def _earlier(config: Config, work: Assignment) -> dict[Result, Path]:
    """The recorded results of its kind and exponent, with their files."""
    found: dict[Result, Path] = {}
    for _, result, path in recorded_results(config, work.exponent):
        if result.assignment.kind == work.kind:
            found.setdefault(result, path)  # results.txt comes before results_sent.txt
    return found


def _as_assigned(session: Session, work: Assignment) -> Assignment:
    """The same test may have been begun under an ID, or wait in a work file."""
    earlier = _earlier(session.config, work)
    home = Homes(session.config.folder).find(work, earlier, by_name=True)
    begun = (home and owner_of(home)) or work
    found = find_line(session, begun)
    assigned = found[1] if found and (found[1].aid or not begun.aid) else begun
    is_pending = home and Journal(home.path).exists
    if assigned.aid and not is_pending and any(assigned.is_same(result.assignment) for result in earlier):
        return work
    if assigned.aid:
        log.info("This test is the assignment %s", assigned.aid)
    return assigned


def _compute(
    session: Session, work: Assignment, home: Home, earlier: Collection[Result], waitlist: Waitlist | None
) -> Result | Pending | None:
    Places(session.config).remember()
    with Rig(session, work.exponent, careful=work.is_careful) as rig, closing(BackgroundWriter()) as writer:
        hooks = () if waitlist is None else (partial(waitlist.attend, work), partial(waitlist.await_earlier, work))
        return work.compute(Workspace(session, home, rig, writer, *hooks), list(earlier))


def _finish(session: Session, home: Home, queue: WorkFile | None, result: Result) -> Result:
    """The result's line is on the disk before any lock is waited for."""
    line = format_result(result, session.config.user, session.config.computer)
    try:
        with session.stop.writing:
            Journal(home.path).write(line)
    except OSError:
        log.warning("This result could not be written: %s", line)
        raise
    retire_live(home.path)
    return conclude(session, home, line, queue)
