"""How far a folder's work has got, and when each piece should end. It takes no lock and changes no file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from primeowl.core.config import Config
from primeowl.core.model import Assignment, Kind
from primeowl.files.live import read_live
from primeowl.files.saves import peek_furthest, saved_work
from primeowl.queue.outbox import Outbox
from primeowl.queue.pool import claimed_work
from primeowl.queue.worktodo import additions, in_turn, peek_work, work_files

_GROWTH = 1.1  # the time of a squaring goes as about this power of the exponent


@dataclass(frozen=True)
class Entry:
    work: Assignment
    file: Path | None = None  # None for a test that -prp or -ll began
    worker: int | None = None  # whose it is, or is likely to be
    k: int = 0
    errors: int = 0
    words: int = 0
    device: str = ""
    is_running: bool = False
    seconds_per_iteration: float | None = None
    seconds_left: float | None = None  # counting the work that is ahead of it

    @property
    def share_done(self) -> float:
        return min(1.0, self.k / max(1, self.work.iterations))

    @property
    def own_seconds(self) -> float | None:
        pace = self.seconds_per_iteration
        return None if pace is None else pace * max(0, self.work.iterations - self.k)


class Outlook:
    def __init__(self, config: Config, workers: int | None = None) -> None:
        """`workers` is how many share the work; by default, those that are running or else have files."""
        self._config = config
        files = work_files(config.folder)
        # Work moves from the queue through a claim and a worker's file to a result, and enters each before it leaves
        # the last. Reading them in that order misses none.
        owners: dict[Assignment, int | None] = {}
        for owner, path in files.items():
            owners |= {work: owner for file in (*additions(path), path) for work in peek_work(file)}
            if owner is None:
                owners |= dict.fromkeys(claimed_work(config.folder))
        self.outbox = Outbox(config)
        finished = {line.result.assignment for line in self.outbox.own}
        self.aids = {work.aid for work in (*owners, *finished) if work.aid}

        self._saved = {_test_of(work) for work in saved_work(config.folder)}
        waiting = in_turn([work for work in owners if not (work.aid and work in finished)], config.smallest_first)
        queued = [replace(self._measure(work), file=files[owners[work]], worker=owners[work]) for work in waiting]
        listed = {_test_of(work) for work in owners}
        alone = [self._measure(Assignment(*test)) for test in sorted(self._saved - listed, key=str)]
        done = {_test_of(work) for work in finished}
        alone = [entry for entry in alone if entry.is_running or (entry.k and _test_of(entry.work) not in done)]

        self._lanes: dict[int | None, list[Entry]] = {}
        self._paces = {  # a running test comes last, and so wins
            entry.worker: (entry.work.exponent, entry.seconds_per_iteration)
            for entry in sorted(queued, key=lambda entry: entry.is_running)
            if entry.seconds_per_iteration
        }
        self.entries = [replace(entry, seconds_left=entry.own_seconds) for entry in alone]
        self.entries += self._plan(queued, workers, [owner for owner in files if owner is not None])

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

    def _measure(self, work: Assignment) -> Entry:
        if _test_of(work) not in self._saved:
            return Entry(work)
        if (live := read_live(self._config.folder, work)) and live.is_running:
            entry = Entry(work, k=live.k, errors=live.errors, words=live.words, device=live.device, is_running=True)
            return replace(entry, seconds_per_iteration=live.seconds_per_iteration)
        if save := peek_furthest(self._config.folder, work):
            pace = save.seconds / save.k if save.seconds and save.k else None
            return Entry(work, k=save.k, errors=save.errors.total, seconds_per_iteration=pace)
        return Entry(work)

    def _plan(self, queued: list[Entry], workers: int | None, with_files: list[int]) -> Iterator[Entry]:
        """Each worker does its own file, and then whoever is free first takes the queue's next line."""
        running = [entry.worker for entry in queued if entry.is_running]
        takers: list[int | None] = [*range(workers)] if workers else running or [*with_files] or [None]
        self._lanes = {worker: [] for worker in takers}
        if last := read_live(self._config.folder, None):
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


def _test_of(work: Assignment) -> tuple[Kind, int]:
    return work.kind, work.exponent
