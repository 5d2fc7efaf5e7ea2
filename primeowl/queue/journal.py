"""A result's line in its test's folder, until all that follows from it is done: no crash loses or repeats it."""

from pathlib import Path

from primeowl.files.saves import set_aside
from primeowl.queue.results import parse_result
from primeowl.system.atomic import move, read_file, remove, write_atomically


class Journal:
    def __init__(self, folder: Path) -> None:
        self._pending = folder / "result.pending"  # the line, perhaps not yet in the results file
        self._recorded = folder / "result.recorded"  # the line, while the assignment is removed

    @property
    def exists(self) -> bool:
        return self._pending.exists() or self.is_recorded

    @property
    def is_recorded(self) -> bool:
        return self._recorded.exists()

    def read(self, *, sets_aside: bool = True) -> str | None:
        for path in filter(Path.exists, (self._recorded, self._pending)):
            try:
                parse_result(line := read_file(path).decode().strip())
                return line
            except ValueError as damage:
                if sets_aside:
                    set_aside(path, damage)
        return None

    def write(self, line: str) -> None:
        write_atomically(self._pending, [line.encode(), b"\n"])

    def mark_recorded(self) -> None:
        move(self._pending, self._recorded)

    def drop(self) -> None:
        remove(self._recorded)
