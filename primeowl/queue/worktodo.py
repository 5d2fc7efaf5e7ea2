"""A work file that other programs edit too: each change re-reads it under its lock, and touches only its own line."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from primeowl.core.errors import SettingError
from primeowl.core.model import Assignment, Kind
from primeowl.files.text import BOM, content, quoted, read_lines, write_lines
from primeowl.queue.worklines import parse_line
from primeowl.system.locks import clear_abandoned_lock, locked
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

# A worker that died while taking its first line from a pool has only the note of its claim.
_WORKERS_FILE = re.compile(r"\.?worktodo(?:-(0|[1-9][0-9]*))?\.(?:txt|add|add\.txt|txt\.(?:own-)?claim)")


def numbered(stem: str, worker: int | None, suffix: str = ".txt") -> str:
    """worktodo.txt for the only worker, worktodo-N.txt for worker N."""
    return f"{stem}{suffix}" if worker is None else f"{stem}-{worker}{suffix}"


def workers_with_files(folder: Path) -> list[int | None]:
    """Whose work files the folder has, the numbered ones first; worktodo.txt where it has none."""
    names = (_WORKERS_FILE.fullmatch(path.name) for path in folder.iterdir())
    workers = {int(name[1]) if name[1] else None for name in names if name}
    return sorted(workers, key=lambda worker: (worker is None, worker)) or [None]


def work_files(folder: Path) -> dict[int | None, Path]:
    """By worker, in the order in which lines move: worktodo.txt, and then the numbered ones."""
    return {worker: folder / numbered("worktodo", worker) for worker in (None, *workers_with_files(folder))}


def additions(path: Path) -> tuple[Path, Path]:
    return path.with_suffix(".add"), path.with_suffix(".add.txt")


def peek_work(path: Path) -> list[Assignment]:
    """The valid lines, read without the lock and without a word about the others."""
    found = []
    for line in read_lines(path):
        with suppress(SettingError):
            found.append(parse_line(line))
    return [work for work in found if work]


def in_turn(assignments: Sequence[Assignment], smallest_first: bool) -> list[Assignment]:
    """Cert work goes first: it is short, and another volunteer's result waits for it."""
    return sorted(assignments, key=lambda work: (work.kind is not Kind.CERT, work.exponent if smallest_first else 0))


class Worklist:
    """The lines of a work file, and the work on each."""

    def __init__(self, lines: list[str], work: list[Assignment | None]) -> None:
        self.lines, self._work = lines, work

    @property
    def assignments(self) -> list[Assignment]:
        return [work for work in self._work if work]

    def find(self, assignment: Assignment) -> Assignment | None:
        """The assignment as the file now has it."""
        index = self._index(assignment)
        return None if index is None else self._work[index]

    def line_number(self, assignment: Assignment) -> int | None:
        index = self._index(assignment)
        return None if index is None else index + 1

    def line_of(self, assignment: Assignment) -> str:
        return content(self.lines[self._work.index(assignment)])

    def remove(self, assignment: Assignment) -> None:
        """Remove its line, and any copy that has the same ID."""
        first = self._index(assignment)
        for index, work in enumerate(self._work):
            if index == first or (work and work.aid and work.aid == assignment.aid and work.same_work(assignment)):
                self.lines[index] = BOM if index == 0 and self.lines[0].startswith(BOM) else ""
                self._work[index] = None

    def append(self, lines: Sequence[str]) -> None:
        ending = "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"
        if self.lines and self.lines[-1] not in ("", BOM) and not self.lines[-1].endswith(("\n", "\r")):
            self.lines[-1] += ending
        for line in lines:
            self.lines.append(line.removeprefix(BOM).rstrip("\r\n") + ending)
            self._work.append(None)  # read on the next opening, which reports a bad line with its number

    def _index(self, assignment: Assignment) -> int | None:
        if assignment in self._work:
            return self._work.index(assignment)
        return next((index for index, work in enumerate(self._work) if work and work.same_work(assignment)), None)


class WorkFile:
    def __init__(self, path: Path, stop: Stop) -> None:
        self.path = path
        self._stop = stop
        self._parsed: dict[str, Assignment | None] = {}

    @contextmanager
    def editing(self) -> Iterator[Worklist]:
        """The file under its lock. It is written back if it changed."""
        with locked(self.path, self._stop):
            worklist = self._read()
            lines = worklist.lines.copy()
            yield worklist
            if worklist.lines != lines:
                write_lines(self.path, worklist.lines)

    def assignments(self) -> list[Assignment]:
        with self.editing() as worklist:
            return worklist.assignments

    def find(self, assignment: Assignment) -> Assignment | None:
        with self.editing() as worklist:
            return worklist.find(assignment)

    def remove(self, assignment: Assignment) -> None:
        with self.editing() as worklist:
            worklist.remove(assignment)

    def merge_additions(self) -> None:
        for addition in additions(self.path):
            if not addition.exists():
                clear_abandoned_lock(addition)
                continue
            with locked(self.path, self._stop), locked(addition, self._stop):  # in AutoPrimeNet's order
                worklist = self._read()
                # After a crash between the merge and the deletion, the lines are there already.
                present = {content(line) for line in worklist.lines} - {""}
                worklist.append([line for line in read_lines(addition) if content(line) not in present])
                write_lines(self.path, worklist.lines)
                addition.unlink(missing_ok=True)
            log.info("Added the lines of %s to %s", addition.name, self.path.name)

    def _read(self) -> Worklist:
        """Only lines that are new since the last reading are parsed, so each bad one is reported once."""
        lines = read_lines(self.path)
        known, self._parsed = self._parsed, {}
        work = []
        for number, line in enumerate(lines, 1):
            text = content(line)
            try:
                self._parsed[text] = known[text] if text in known else parse_line(text)
            except SettingError as reason:
                log.warning("%s line %d is left alone: %s: %s", self.path, number, reason, quoted(text))
                self._parsed[text] = None
            work.append(self._parsed[text])
        return Worklist(lines, work)
