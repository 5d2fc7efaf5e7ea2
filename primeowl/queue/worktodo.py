"""A work file that other programs edit too: each change re-reads it under its lock, and touches only its own line."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from primeowl.core.errors import SettingError
from primeowl.files.text import content, quoted, read_lines, write_lines
from primeowl.queue.worklines import parse_line
from primeowl.system.atomic import remove
from primeowl.system.locks import clear_abandoned_lock, locked
from primeowl.system.stop import Stop
from primeowl.work.assignment import Assignment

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


@dataclass(frozen=True)
class Unrunnable:
    """A line that cannot run, or without a number a whole file."""

    file: Path
    reason: str
    number: int | None = None
    text: str = ""

    def __str__(self) -> str:
        if self.number is None:
            return f"{self.file} is left alone: {self.reason}"
        return f"{self.file} line {self.number} is left alone: {self.reason}: {quoted(self.text)}"


def in_run_order(assignments: Sequence[Assignment], smallest_first: bool) -> list[Assignment]:
    return sorted(assignments, key=lambda work: (not work.is_urgent, work.exponent if smallest_first else 0))


Parsed = dict[str, Assignment | str | None]  # by a line's content: its work, or why it has none that can be done


class Worklist:
    """The lines of a work file, and the work on each."""

    def __init__(self, path: Path, known: Parsed | None = None) -> None:
        """Only lines that are not `known` are parsed."""
        self.path, self.lines = path, read_lines(path)
        self.parsed: Parsed = {}
        self.faults: list[Unrunnable] = []
        self._work: list[Assignment | None] = []
        for number, text in enumerate(map(content, self.lines), 1):
            try:
                parsed = known[text] if known and text in known else parse_line(text)
            except SettingError as reason:
                parsed = str(reason)
            self.parsed[text] = parsed
            self._work.append(None if isinstance(parsed, str) else parsed)
            if isinstance(parsed, str):
                self.faults.append(Unrunnable(path, parsed, number, text))

    @property
    def assignments(self) -> list[Assignment]:
        return [work for work in self._work if work]

    def unrunnable(self, reasons: Mapping[Assignment, str]) -> list[Unrunnable]:
        """The lines of these assignments."""
        found = ((at, reasons[work]) for at, work in enumerate(self._work) if work and work in reasons)
        return [Unrunnable(self.path, reason, at + 1, content(self.lines[at])) for at, reason in found]

    def find(self, assignment: Assignment) -> Assignment | None:
        """The assignment as the file now has it, even if it has gained or lost its ID."""
        same = [work for work in self.assignments if work.same_work(assignment)]
        return max(same, key=assignment.is_same, default=None)

    def line_of(self, assignment: Assignment) -> str:
        return content(self.lines[self._work.index(assignment)])

    def remove(self, assignment: Assignment) -> None:
        """Remove its line, and any copy that has the same ID."""
        indexes = [index for index, work in enumerate(self._work) if work and work.is_same(assignment)]
        for index in indexes if assignment.aid else indexes[:1]:
            self.lines[index], self._work[index] = "", None

    def give_id(self, assignment: Assignment, aid: str) -> None:
        index = self._work.index(assignment)
        self._work[index] = work = replace(self._work[index] or assignment, aid=aid)
        self.lines[index] = work.line + self._ending

    def revise(self, change: Callable[[Assignment], Assignment | None]) -> None:
        """A line stays as it is where `change` gives the same object, and goes where it gives None."""
        for index, work in enumerate(self._work):
            if work and (changed := change(work)) is not work:
                self.lines[index], self._work[index] = changed.line + self._ending if changed else "", changed

    def append(self, lines: Sequence[str]) -> None:
        if self.lines and self.lines[-1] and not self.lines[-1].endswith(("\n", "\r")):
            self.lines[-1] += self._ending
        for line in lines:
            self.lines.append(line.rstrip("\r\n") + self._ending)
            self._work.append(None)  # read on the next opening, which reports a bad line with its number

    @property
    def _ending(self) -> str:
        return "\r\n" if next(filter(None, self.lines), "").endswith("\r\n") else "\n"


def peek_work(path: Path) -> list[Assignment]:
    """The valid lines, read without the lock and without a word about the others."""
    try:
        return Worklist(path).assignments
    except (OSError, SettingError):
        return []


class WorkFile:
    def __init__(self, path: Path, stop: Stop, *, quiet: bool = False) -> None:
        """Unless it is quiet, it reports each bad line once."""
        self.path = path
        self._stop, self._quiet = stop, quiet
        self._parsed: Parsed = {}
        self._unmerged: set[Path] = set()

    @contextmanager
    def editing(self) -> Iterator[Worklist]:
        """The file under its lock. It is written back if it changed."""
        with locked(self.path, self._stop):
            worklist = self._read()
            lines = worklist.lines.copy()
            yield worklist
            if worklist.lines != lines:
                write_lines(self.path, worklist.lines)

    def read(self) -> Worklist:
        with self.editing() as worklist:
            return worklist

    def remove(self, assignment: Assignment) -> None:
        with self.editing() as worklist:
            worklist.remove(assignment)

    def merge_additions(self) -> None:
        """A file that cannot be merged stays, and is reported once."""
        for addition in additions(self.path):
            if not addition.exists():
                clear_abandoned_lock(addition)
                continue
            try:
                self._merge(addition)
            except (OSError, SettingError) as error:
                if addition not in self._unmerged:
                    log.warning("%s", Unrunnable(addition, str(error)))
                self._unmerged.add(addition)

    def _merge(self, addition: Path) -> None:
        with locked(self.path, self._stop), locked(addition, self._stop):  # in AutoPrimeNet's order
            worklist = self._read()
            # After a crash between the merge and the deletion, the lines are there already.
            present = set(worklist.parsed) - {""}
            worklist.append([line for line in read_lines(addition) if content(line) not in present])
            write_lines(self.path, worklist.lines)
            remove(addition)
        log.info("Added the lines of %s to %s", addition.name, self.path.name)

    def _read(self) -> Worklist:
        worklist = Worklist(self.path, self._parsed)
        for fault in worklist.faults:
            if not self._quiet and fault.text not in self._parsed:
                log.warning("%s", fault)
        self._parsed = worklist.parsed
        return worklist
