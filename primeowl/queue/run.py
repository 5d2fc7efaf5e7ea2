"""One assignment, from taking its folder to its result."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from primeowl.core.config import Config
from primeowl.files.home import Home
from primeowl.files.live import retire_live, stop_live
from primeowl.files.places import Places
from primeowl.queue.conclusion import clean_up, conclude, find_line
from primeowl.queue.homes import Homes, owner_of, take_home
from primeowl.queue.journal import Journal
from primeowl.queue.results import format_result, recorded_results
from primeowl.queue.worktodo import WorkFile
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.runner.workspace import Workspace
from primeowl.system.atomic import BackgroundWriter
from primeowl.system.logs import about
from primeowl.work.assignment import Assignment, Result

log = logging.getLogger(__name__)


def run_assignment(session: Session, work: Assignment, queue: WorkFile | None = None) -> Result | None:
    """Do a line of the queue, or without one, what the user has asked for by name.

    None if the run's iterations were used up first, or nothing was left to do.
    """
    config = session.config
    with about(work.exponent):
        if queue is None:
            work = _as_assigned(session, work)
        again = config.resume_from is not None and not (queue or work.aid)
        with take_home(config.folder, work, list(_earlier(config, work)), session.stop, again=again) as home:
            if line := Journal(home.path).read():
                return conclude(session, home, line, queue, was_interrupted=True)
            # Another process may have finished it just before its folder was free.
            if queue and not ((current := queue.read().find(work)) and current.is_same(work)):
                return None
            earlier = _earlier(config, work)
            for result, path in earlier.items():
                if work.aid and work.is_same(result.assignment):
                    log.warning("%s has a result in %s, so its line is removed, and not run again", work.aid, path)
                    clean_up(config, home, result)
                    if queue:
                        queue.remove(work)
                    return None
            for result, path in list(earlier.items())[-1:]:
                log.info("%s has an earlier result: %s", path, result.verdict)
            if not (line := _compute(session, work, home, list(earlier))):
                return None
            return conclude(session, home, line, queue)


def _earlier(config: Config, work: Assignment) -> dict[Result, Path]:
    """The recorded results of its kind and exponent, with their files."""
    found: dict[Result, Path] = {}
    for _, result, path in recorded_results(config, work.exponent):
        if result.assignment.kind == work.kind:
            found.setdefault(result, path)  # results.txt comes before results_sent.txt
    return found


def _as_assigned(session: Session, work: Assignment) -> Assignment:
    """The same test may have been begun under an ID, or wait in a work file."""
    earlier = list(_earlier(session.config, work))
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


def _compute(session: Session, work: Assignment, home: Home, earlier: Sequence[Result]) -> str | None:
    """The result's line, which is on the disk before any lock is waited for."""
    Places(session.config).remember()
    result = None
    try:
        with Rig(session, work.exponent, careful=work.is_careful) as rig, closing(BackgroundWriter()) as writer:
            result = work.compute(Workspace(session, home, rig, writer), earlier)
    finally:
        (retire_live if result else stop_live)(home.path)
    if not result:
        return None
    line = format_result(result, session.config.user, session.config.computer)
    try:
        with session.stop.writing():
            Journal(home.path).write(line)
    except OSError:
        log.warning("This result could not be written: %s", line)
        raise
    return line
