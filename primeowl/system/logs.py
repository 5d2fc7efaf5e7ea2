"""Log lines in gpuowl's layout, on the screen and in a rotating file."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from primeowl.system import console
from primeowl.system.held import when_free
from primeowl.system.stop import Stopped

FILE_ONLY = {"is_file_only": True}  # as `extra`, for a line that is too long for the screen

_FILE_BYTES = 5 << 20
_OLD_FILES = 3
_MOST_WAITING = 100_000  # lines

_root = logging.getLogger("primeowl")


class _Layout(logging.Formatter):
    def __init__(self) -> None:
        super().__init__(datefmt="%Y%m%d %H:%M:%S")
        self.subject = ""

    def format(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record, self.datefmt)} {self.subject}{record.getMessage()}"


_layout = _Layout()


class Screen(logging.Handler):
    """Errors go to standard error, and everything else to standard output."""

    _stdout_is_taken = False

    def configure(self, *, verbose: bool, keep_stdout_clean: bool) -> None:
        _root.setLevel(logging.DEBUG if verbose else logging.INFO)
        self._stdout_is_taken = keep_stdout_clean

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            console.ERR.write(f"primeowl: {record.getMessage()}\n")
        elif not hasattr(record, "is_file_only"):
            (console.ERR if self._stdout_is_taken else console.OUT).write(f"{self.format(record)}\n")


class _File(logging.Handler):
    """Open only while it is written. Lines wait in memory while another program holds it, or the disk is full."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING)

    def emit(self, record: logging.LogRecord) -> None:
        self._waiting.append(f"{self.format(record)}\n")
        with suppress(OSError):
            self._rotate()
        with suppress(OSError):  # a full disk is reported by the save that meets it
            self._write()

    def finish(self) -> None:
        with suppress(OSError, Stopped):
            if self._waiting:
                when_free(self._write, self._path)

    def _write(self) -> None:
        with self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(list(self._waiting))
        self._waiting.clear()

    def _rotate(self) -> None:
        """Each file moves into a free name, so a rotation that a held file cuts short loses nothing, and goes on."""
        if self._path.stat().st_size >= _FILE_BYTES:
            names = [self._path, *(Path(f"{self._path}.{age}") for age in range(1, _OLD_FILES + 1))]
            free = next((age for age, name in enumerate(names) if not name.exists()), _OLD_FILES)
            for age in range(free, 0, -1):
                names[age - 1].replace(names[age])


@contextmanager
def attached(handler: logging.Handler) -> Iterator[None]:
    level = _root.level
    handler.setFormatter(_layout)
    _root.addHandler(handler)
    try:
        yield
    finally:
        _root.removeHandler(handler)
        _root.setLevel(level)


@contextmanager
def to_file(path: Path) -> Iterator[None]:
    try:
        with attached(handler := _File(path)):
            yield
    finally:
        handler.finish()


@contextmanager
def about(exponent: int) -> Iterator[None]:
    """Start each line with the exponent."""
    outer, _layout.subject = _layout.subject, f"{exponent} "
    try:
        yield
    finally:
        _layout.subject = outer
