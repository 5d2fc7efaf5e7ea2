"""From a result's line in the journal to a clean folder. Each step can be done again after a crash."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS
from primeowl.files.home import Home
from primeowl.files.live import retire_live
from primeowl.files.places import Places
from primeowl.queue.homes import Homes, hold
from primeowl.queue.journal import Journal
from primeowl.queue.outbox import Outbox
from primeowl.queue.results import append_result, parse_result, recorded_results, results_path, tell_pool, with_id
from primeowl.queue.worktodo import WorkFile, peek_work, work_files
from primeowl.runner.session import Session
from primeowl.system import logs
from primeowl.system.locks import BusyError, clear_abandoned_lock
from primeowl.system.notices import NOTICE
from primeowl.work.assignment import Assignment, Result
from primeowl.work.kinds import with_prelude

log = logging.getLogger(__name__)


def conclude(
    session: Session, home: Home, line: str, queue: WorkFile | None, *, was_interrupted: bool = False
) -> Result:
    config, journal, result = session.config, Journal(home.path), parse_result(line)
    is_published = _publish(config, home, result)
    if not home.record.is_done:
        done = result.assignment
        if not journal.is_recorded:
            result, done = _record(session, home, line, queue, was_interrupted)
            journal.mark_recorded()
        if (found := find_line(session, done, queue)) and found[1].is_same(done):
            found[0].remove(done)
        settle_other_lines(session, replace(result, assignment=done))
    home.drop_finish()
    if not is_published:  # the journal stays, for the next start
        home.update(line=result.assignment.line, is_done=True)
        return result
    is_clean = clean_up(config, home, result.assignment, is_prime=result.is_prime)
    journal.drop()
    if is_clean:
        home.forget()
    if notice := Outbox(config).autoprimenet_notice(just_written=True):
        log.warning("%s", notice)
    return result


def conclude_interrupted(session: Session) -> bool:
    """Whatever has become of their lines. False if one is still stuck."""
    all_done = True
    for test, paths in Homes(session.config.folder).paths.items():
        for path in paths:
            try:
                if Journal(path).exists:
                    with suppress(BusyError), logs.about(test.exponent), hold(path) as home:
                        if line := Journal(path).read():
                            conclude(session, home, line, None, was_interrupted=True)
                        all_done &= not Journal(path).exists
            except (OSError, SettingError) as error:
                log.warning("The result in %s is left for the next start: %s", path, error)
                all_done = False
    return all_done


def find_line(session: Session, work: Assignment, queue: WorkFile | None = None) -> tuple[WorkFile, Assignment] | None:
    """Its line in any work file of the folder, since a worker may have taken it. The queue's comes first."""
    found = [(queue, own)] if queue and (own := queue.read().find(work)) else []
    if not (found and found[0][1].is_same(work)):
        for path in work_files(session.config.folder).values():
            same = (other for line in peek_work(path) for other in with_prelude(line) if work.same_work(other))
            found += [(WorkFile(path, session.stop, quiet=True), other) for other in same]
    return max(found, key=lambda pair: pair[1].is_same(work), default=None)


def settle_other_lines(session: Session, result: Result) -> None:
    """Rewrite those that waited for the result, or remove them with their files."""
    folder = session.config.folder
    for path in work_files(folder).values():
        changed = [work for work in peek_work(path) if result.sequel(work) is not work]
        for work in (work for work in changed if not result.sequel(work)):
            log.info("That ends the %s test of %s, whose line is removed", work.kind, work.number)
            if found := Homes(folder).find(work):
                with suppress(BusyError), hold(found.path) as home:
                    retire_live(home.path)
                    if clean_up(session.config, home, work):
                        home.forget()
        if changed:
            with WorkFile(path, session.stop, quiet=True).editing() as worklist:
                worklist.revise(result.sequel)


def clean_up(config: Config, home: Home, work: Assignment, *, is_prime: bool = False) -> bool:
    """Delete a finished test's files, or else mark them, so that no other test goes on from them."""
    if config.clean and not is_prime:
        try:
            work.clean(config, home)
            home.update(notes={})
            return True
        except OSError as error:
            log.warning("Cannot clean up: %s", error)
    home.update(line=work.line, is_done=True)
    return False


def _record(
    session: Session, home: Home, line: str, queue: WorkFile | None, was_interrupted: bool
) -> tuple[Result, Assignment]:
    """Append the line, with any ID that its work line has gained. Gives the result, and that work line."""
    result = parse_result(line)
    work = result.assignment
    recorded = list(recorded_results(session.config, work.exponent))
    if was_interrupted and (path := next((path for text, _, path in recorded if text == line), None)):
        clear_abandoned_lock(path)
        return result, work
    found = None
    with suppress(OSError, SettingError):  # the result does not depend on a work file
        found = find_line(session, work, queue)
    taken = {other.assignment.aid for _, other, _ in recorded if other.assignment.kind == work.kind} - {None}
    if found and found[1].aid and found[1].aid not in taken and not work.aid:
        Journal(home.path).write(line := with_id(line, found[1].aid))
        result = parse_result(line)
    log.info("%s", line, extra=logs.FILE_ONLY)
    if work.aid in taken:
        log.warning("%s has got a result meanwhile, so this one is only in the log: %s", work.aid, result.verdict)
    else:
        file = queue or (found and found[0])
        Places(session.config).remember()
        append_result(path := results_path(session.config, file.path if file else None), line, session.stop)
        _announce(result, path, home.path)
        if (pool := session.config.pool) and result.assignment.aid and path.parent != pool:
            tell_pool(pool, line, session.stop)
    return result, found[1] if found else work


def _publish(config: Config, home: Home, result: Result) -> bool:
    try:
        result.publish(config, home)
    except OSError as error:
        log.warning("The proof is not published yet, and the next start tries again: %s", error)
        return False
    return True


def _announce(result: Result, results: Path, folder: Path) -> None:
    work = result.assignment
    log.info("%s The result is in %s.", result.verdict, results, extra=NOTICE if result.is_find else None)
    if not result.is_prime:
        return
    if not work.factors and work.exponent not in KNOWN_PRIME_EXPONENTS:
        banner = "*" * 72
        advice = "Keep it private and report it to GIMPS (https://www.mersenne.org/), who confirm it independently."
        for text in (banner, f"NEW MERSENNE PRIME: 2^{work.exponent} - 1 is not among the known ones!", advice, banner):
            log.warning("%s", text)
    if work.saves(folder).peek():
        log.info("Its savefiles are kept in %s.", folder)
