"""What a finished test keeps in its folder until its result is safe, so that a crash neither loses nor repeats it."""

from pathlib import Path

from primeowl.core.model import Assignment, Finish
from primeowl.files.checkpoint import DamagedFileError, encode_finish, read_finish
from primeowl.files.saves import save_folder, set_aside
from primeowl.queue.results import parse_result
from primeowl.system.atomic import move, write_atomically


class Journal:
    def __init__(self, folder: Path, assignment: Assignment) -> None:
        self._assignment = assignment
        home = save_folder(folder, assignment)
        self._finish = home / "finished"  # the last residue, while the proof is built
        self._pending = home / "result.pending"  # the line, perhaps not yet in the results file
        self._recorded = home / "result.recorded"  # the line, while the assignment is removed

    @property
    def is_recorded(self) -> bool:
        return self._read_line(self._recorded) is not None

    def write_finish(self, finish: Finish) -> None:
        write_atomically(self._finish, encode_finish(finish, self._assignment.exponent))

    def read_finish(self) -> Finish | None:
        try:
            return read_finish(self._finish, self._assignment.exponent) if self._finish.exists() else None
        except DamagedFileError as damage:
            set_aside(self._finish, damage)
            return None

    def write_line(self, line: str) -> None:
        write_atomically(self._pending, [line.encode(), b"\n"])

    def read_line(self) -> str | None:
        return self._read_line(self._recorded) or self._read_line(self._pending)

    def mark_recorded(self) -> None:
        move(self._pending, self._recorded)

    def drop_finish(self) -> None:
        self._finish.unlink(missing_ok=True)

    def drop_line(self) -> None:
        self._recorded.unlink(missing_ok=True)

    def _read_line(self, path: Path) -> str | None:
        if not path.exists():
            return None
        try:
            line = path.read_text(encoding="ascii").strip()
            return line if parse_result(line).assignment.same_work(self._assignment) else None
        except ValueError as damage:
            set_aside(path, damage)
            return None
