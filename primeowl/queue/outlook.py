"""How far a folder's work has got, and when each piece should end. It takes no lock and changes no file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.model import Stage
from primeowl.files.home import Home
from primeowl.files.live import read_last_live, read_live, read_refusal
from primeowl.queue.homes import Homes, owner_of
from primeowl.queue.outbox import Outbox
from primeowl.queue.pool import claimed_work
from primeowl.queue.results import recorded_results
from primeowl.queue.worklines import AID
from primeowl.queue.worktodo import Unrunnable, Worklist, additions, in_run_order, work_files
from primeowl.work.assignment import Assignment, Result
from primeowl.work.kinds import prelude_of, with_prelude

_GROWTH = 1.1  # the time of a squaring goes as about this power of the exponent


@dataclass(frozen=True)
class Entry:
    work: Assignment
    file: Path | None = None  # None for a test that -prp or -ll began
    worker: int | None = None  # whose it is, or is likely to be
    k: int = 0
    stage: Stage | None = None  # of work that has several, or of what its line wants first
    errors: int = 0
    words: int = 0
    device: str = ""
    disk_bytes: int = 0  # besides its saves
    is_running: bool = False
    seconds_per_iteration: float | None = None
    seconds_left: float | None = None  # counting the work that is ahead of it

    @property
    def share_done(self) -> float:
        return self.stage.share if self.stage else min(1.0, self.k / max(1, self.work.iterations))

    @property
    def own_seconds(self) -> float | None:
        pace = self.seconds_per_iteration
        left = self.stage.squarings_left if self.stage else max(0, self.work.iterations - self.k)
        return None if pace is None else pace * left


class Outlook:
    def __init__(self, config: Config, workers: int | None = None) -> None:
        """`workers` is how many share the work; by default, those that are running or else have files."""
        self._config = config
        files = work_files(config.folder)
        # Work moves from the queue through a claim and a worker's file to a result, and enters each before it leaves
        # the last. Reading them in that order misses none.
        owners: dict[Assignment, int | None] = {}
        worklists: list[Worklist] = []
        self.unrunnable: list[Unrunnable] = []
        for owner, path in files.items():
            for file in (*additions(path), path):
                try:
                    worklists.append(Worklist(file))
                    owners |= dict.fromkeys(worklists[-1].assignments, owner)
                except (OSError, SettingError) as error:
                    self.unrunnable.append(Unrunnable(file, str(error)))
            if owner is None:
                owners |= dict.fromkeys(claimed_work(config.folder))
        self.outbox = Outbox(config)
        self._results: dict[tuple[str, int], list[Result]] = {}
        for _, result, _ in recorded_results(config):
            self._results.setdefault((result.assignment.kind, result.assignment.exponent), []).append(result)
        waiting = in_run_order([work for work in owners if not self._is_done(work)], config.smallest_first)

        reasons = {work: reason for work in waiting if (reason := self._obstacle(work))}
        for worklist in worklists:
            self.unrunnable += sorted(worklist.faults + worklist.unrunnable(reasons), key=lambda line: line.number or 0)
        finished = (result.assignment for results in self._results.values() for result in results)
        self.aids = {work.aid for work in (*owners, *finished) if work.aid}
        self.aids |= {aid.upper() for line in self.unrunnable for aid in AID.findall(line.text)}

        homes = self._homes(waiting)
        queued = [self._measure_line(work, homes) for work in waiting]
        queued = [replace(entry, file=files[owners[entry.work]], worker=owners[entry.work]) for entry in queued]
        alone = [self._measure(work, home) for work, home in homes.items() if not self._is_done(work)]
        alone = [entry for entry in alone if entry.is_running or entry.k]

        self._lanes: dict[int | None, list[Entry]] = {}
        self._paces = {  # a running test comes last, and so wins
            entry.worker: (entry.work.exponent, entry.seconds_per_iteration)
            for entry in sorted(queued, key=lambda entry: entry.is_running)
            if entry.seconds_per_iteration
        }
        self.queued = list(self._plan(queued, workers, [owner for owner in files if owner is not None]))  # with a line
        self.entries = [replace(entry, seconds_left=entry.own_seconds) for entry in alone] + self.queued

    def free_in(self, worker: int | None) -> float | None:
        """Seconds until the worker has done all that falls to it; None while its speed is unknown."""
        return lane[-1].seconds_left if (lane := self._lanes.get(worker)) else 0.0

    def next_to_finish(self, within: float) -> int | None:
        """The worker whose present test ends first, if that is known to be within so many seconds."""
        ends = {worker: lane[0].seconds_left if lane else 0.0 for worker, lane in self._lanes.items()}
        soon = [
            (end, worker) for worker, end in ends.items() if worker is not None and end is not None and end < within
        ]
        return min(soon)[1] if soon else None

    def _earlier(self, work: Assignment) -> list[Result]:
        return self._results.get((work.kind, work.exponent), [])

    def _is_done(self, work: Assignment) -> bool:
        return bool(work.aid) and any(work.is_same(result.assignment) for result in self._earlier(work))

    def _obstacle(self, work: Assignment) -> str | None:
        try:
            return work.missing_input(self._config) or read_refusal(self._config.folder, work.label)
        except OSError as error:
            return str(error)

    def _homes(self, waiting: list[Assignment]) -> dict[Assignment, Home]:
        """Those of the waiting lines, and then those of the tests that have no line."""
        homes, found = Homes(self._config.folder), {}
        for work in (work for line in waiting for work in with_prelude(line)):
            with suppress(OSError):
                if home := homes.find(work, self._earlier(work)):
                    found[work] = home
        taken = {home.path for home in found.values()}
        for test in homes.paths:
            with suppress(OSError):
                others = (home for home in homes.unfinished(test, self._earlier(test)) if home.path not in taken)
                found = {owner_of(home) or test: home for home in others} | found
        return found

    def _measure_line(self, work: Assignment, homes: dict[Assignment, Home]) -> Entry:
        """Until the test begins, by what its line wants first. The folders are taken out of `homes`."""
        entry, prelude = self._measure(work, homes.pop(work, None)), prelude_of(work)
        first = prelude and self._measure(prelude, homes.pop(prelude, None))
        if entry.k or not (first and (stage := first.stage)):
            return entry
        return replace(first, work=work, stage=replace(stage, squarings_left=stage.squarings_left + work.iterations))

    def _measure(self, work: Assignment, home: Home | None) -> Entry:
        entry = Entry(work)
        if not home:
            return entry
        with suppress(OSError):  # it ended a moment ago
            entry = replace(entry, disk_bytes=work.disk_bytes(self._config, home), stage=work.stage(home.path))
        if (live := read_live(home.path)) and live.is_running:
            entry = replace(entry, k=live.k, errors=live.errors, words=live.words, device=live.device, is_running=True)
            is_with_host = entry.stage and entry.stage.share == 1
            stage = entry.stage if is_with_host else live.stage or entry.stage
            return replace(entry, seconds_per_iteration=live.seconds_per_iteration or None, stage=stage)
        if save := work.saves(home.path).peek():
            average = save.seconds / save.k if save.seconds and save.k else None
            pace = (live and live.seconds_per_iteration) or average
            return replace(entry, k=save.k, errors=save.errors.total, seconds_per_iteration=pace)
        return entry

    def _plan(self, queued: list[Entry], workers: int | None, with_files: list[int]) -> Iterator[Entry]:
        """Each worker does its own file, and then whoever is free first takes the queue's next line."""
        running = [entry.worker for entry in queued if entry.is_running]
        takers: list[int | None] = [*range(workers)] if workers else running or [*with_files] or [None]
        self._lanes = {worker: [] for worker in takers}
        if last := read_last_live(self._config.folder):
            self._paces = {None: (last.exponent, last.seconds_per_iteration)} | self._paces
        for entry in sorted(queued, key=lambda entry: (not entry.is_running, entry.worker is None)):
            if entry.worker is not None:
                worker: int | None = entry.worker % workers if workers else entry.worker
            elif entry.is_running and not workers:
                worker = None
            else:
                worker = min(takers, key=self._load)
            entry = replace(entry, worker=worker, seconds_per_iteration=self._pace(entry, worker))
            start, own = self.free_in(worker), entry.own_seconds
            entry = replace(entry, seconds_left=None if start is None or own is None else start + own)
            self._lanes.setdefault(worker, []).append(entry)
            yield entry

    def _load(self, worker: int | None) -> tuple[float, int]:
        return self.free_in(worker) or 0.0, len(self._lanes[worker])

    def _pace(self, entry: Entry, worker: int | None) -> float | None:
        """The test's own speed, or else that of the worker's other test, or of any test, scaled to this exponent."""
        if entry.seconds_per_iteration is not None or not self._paces:
            return entry.seconds_per_iteration
        exponent, pace = self._paces.get(worker) or next(reversed(self._paces.values()))
        return float(pace * (entry.work.exponent / exponent) ** _GROWTH)


def survey_pool(config: Config) -> tuple[int | None, list[Unrunnable]]:
    """How many assignments wait in the pool, and which of its lines no worker here would take."""
    if not config.pool:
        return None, []
    path = config.pool / "worktodo.txt"
    try:
        worklist = Worklist(path)
        reasons = {work: reason for work in worklist.assignments if (reason := work.missing_input(config))}
    except (OSError, SettingError) as error:
        return None, [Unrunnable(path, str(error))]
    return len(worklist.assignments), worklist.faults + worklist.unrunnable(reasons)
