"""Which test's folder belongs to which assignment.

The first test of a kind and exponent has PRPLL's name, such as ll-9941. While that is another assignment's, the next
has ll-9941-2, and so on.
"""

import itertools
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from primeowl.core.errors import SettingError
from primeowl.files.home import RECORD_FILE, Home
from primeowl.queue.journal import Journal
from primeowl.queue.pool import claimed_work
from primeowl.queue.results import parse_result
from primeowl.queue.worklines import parse_line
from primeowl.queue.worktodo import peek_work, work_files
from primeowl.system.locks import BusyError, exclusive, guarded
from primeowl.system.stop import Stop
from primeowl.work.assignment import Assignment, Result
from primeowl.work.kinds import KINDS, with_prelude

log = logging.getLogger(__name__)

_KINDS = {kind.folder_prefix: kind for kind in KINDS}
_NAME = re.compile(rf"({'|'.join(_KINDS)})([1-9][0-9]{{0,9}})(?:-[1-9][0-9]*)?")
_PEERS_SAVES = ("p{}", "p{:07}", "q{}", "c{}", "t{}")  # of Prime95, Mlucas and CUDALucas


def owner_of(home: Home) -> Assignment | None:
    """None where the files do not say: another program made them, or primeowl 0.1.0."""
    with suppress(SettingError):
        if owner := parse_line(home.record.line):
            return owner
    line = Journal(home.path).read(sets_aside=False)
    return parse_result(line).assignment if line else None


def _is_finished(home: Home, work: Assignment, earlier: Collection[Result]) -> bool:
    """Whether its files were only kept. Where another program ended the test, the `earlier` results tell."""
    if home.record.is_done or not earlier or Journal(home.path).exists:
        return home.record.is_done
    if owner := owner_of(home):
        return owner.aid not in (None, work.aid) and any(owner.is_same(result.assignment) for result in earlier)
    save = work.saves(home.path).peek()
    return bool(save and (save.k + save.block >= work.iterations or any(result.is_prime for result in earlier)))


class Homes:
    """The tests' folders, as they are now. This takes no lock and changes no file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths: dict[Assignment, list[Path]] = {}  # by kind and exponent alone
        for path in sorted(folder.iterdir()):
            if (name := _NAME.fullmatch(path.name)) and path.is_dir():
                self.paths.setdefault(_KINDS[name[1]](int(name[2])), []).append(path)

    def of(self, work: Assignment) -> Iterator[Home]:
        """Those of its kind and exponent."""
        return map(Home, self.paths.get(type(work)(work.exponent), ()))

    def unfinished(self, work: Assignment, earlier: Collection[Result] = ()) -> list[Home]:
        return [home for home in self.of(work) if not _is_finished(home, work, earlier)]

    def find(self, work: Assignment, earlier: Collection[Result] = (), *, by_name: bool = False) -> Home | None:
        """Its own; or else one of the same work before it gained or lost an ID; or else one without an owner.

        One whose owner still has its line is another's, unless the user has asked for the test `by_name`.
        """
        ranked = []
        for home in self.unfinished(work, earlier):
            if (owner := owner_of(home)) is None:
                ranked.append((2, home))
            elif owner.is_same(work):
                ranked.append((0, home))
            elif owner.same_work(work) and not Journal(home.path).is_recorded:
                ranked += [(1, home)] if by_name or not any(map(owner.is_same, self._queued)) else []
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None

    @cached_property
    def _queued(self) -> list[Assignment]:
        queue, *own_files = work_files(self._folder).values()  # read in the order in which lines move
        lines = [*peek_work(queue), *claimed_work(self._folder), *itertools.chain(*map(peek_work, own_files))]
        return [work for line in lines for work in with_prelude(line)]


@contextmanager
def take_home(
    folder: Path, work: Assignment, earlier: Collection[Result], stop: Stop, *, again: bool
) -> Iterator[Home]:
    """The assignment's folder, for this process alone. A BusyError if another is working in it.

    With `again`, the kept folder of a finished test will do.
    """
    with ExitStack() as held:
        with guarded(folder / "tests", stop):  # until the folder says whose it is
            homes = Homes(folder)
            kept = (home for home in homes.of(work) if again and home.record.is_done)
            found = homes.find(work, earlier) or next(kept, None)
            home = held.enter_context(hold(found.path)) if found else _hold_vacant(folder, work, held)
            if home.is_vacant:
                _name_other_saves(folder, work, homes.unfinished(work, earlier))
            if not Journal(home.path).exists:
                home.update(line=work.line, is_done=False)
        yield home


@contextmanager
def hold(path: Path) -> Iterator[Home]:
    """Keep other processes out. A folder with no work in it is removed afterwards."""
    with exclusive(path):
        home = Home(path)
        try:
            yield home
        finally:
            with suppress(OSError):
                if home.record.line and home.is_vacant:
                    home.forget()


@contextmanager
def hold_idle(folder: Path, work: Assignment, stop: Stop) -> Iterator[None]:
    """Keep the assignment from starting, for a moment. A BusyError if it is running."""
    with guarded(folder / "tests", stop), ExitStack() as held:
        for home in filter(None, map(Homes(folder).find, with_prelude(work))):
            held.enter_context(exclusive(home.path))
        yield


def _hold_vacant(folder: Path, work: Assignment, held: ExitStack) -> Home:
    path, numbers = folder / work.folder_name, itertools.count(2)
    while True:
        with suppress(BusyError):
            if not path.exists() or (path.is_dir() and Home(path).is_vacant):
                return held.enter_context(hold(path))
        path = folder / f"{work.folder_name}-{next(numbers)}"


def _name_other_saves(folder: Path, work: Assignment, others: Sequence[Home]) -> None:
    """For a test that starts from 0."""
    for home in others:
        if (save := work.saves(home.path).peek()) and (owner := owner_of(home)):
            log.warning(
                "%s has reached iteration %d for another assignment, %s. It is kept, and this one starts from 0. To go"
                " on from there instead, stop, and delete both this test's folder and %s.",
                *(home.path, save.k, owner.line, home.path / RECORD_FILE),
            )
    for name in sorted({pattern.format(work.exponent) for pattern in _PEERS_SAVES}):
        if (folder / name).is_file():
            log.warning("%s is another program's save, which primeowl cannot read. It is kept.", folder / name)
