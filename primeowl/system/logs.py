"""Log lines in gpuowl's layout, on the screen and in a rotating file."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from tqdm import tqdm

_FILE_BYTES = 5 << 20
_OLD_FILES = 3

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
        failed = record.levelno >= logging.ERROR
        stream = sys.stderr if failed or self._stdout_is_taken else sys.stdout
        text = f"primeowl: {record.getMessage()}" if failed else self.format(record)
        encoding = stream.encoding or "utf-8"
        with suppress(OSError):  # a closed terminal must not stop a test
            tqdm.write(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
            stream.flush()


class _File(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by the save that meets it."""


@contextmanager
def _attached(handler: logging.Handler) -> Iterator[None]:
    handler.setFormatter(_layout)
    _root.addHandler(handler)
    try:
        yield
    finally:
        _root.removeHandler(handler)
        with suppress(OSError):
            handler.close()


@contextmanager
def to_screen() -> Iterator[Screen]:
    level, screen = _root.level, Screen()
    try:
        with _attached(screen):
            yield screen
    finally:
        _root.setLevel(level)


@contextmanager
def to_file(path: Path) -> Iterator[None]:
    handler = _File(path, "a", _FILE_BYTES, _OLD_FILES, encoding="utf-8", delay=True, errors="backslashreplace")
    with _attached(handler):
        yield


@contextmanager
def about(exponent: int) -> Iterator[None]:
    """Start each line with the exponent."""
    _layout.subject = f"{exponent} "
    try:
        yield
    finally:
        _layout.subject = ""
