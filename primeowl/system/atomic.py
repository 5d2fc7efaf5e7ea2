"""Changes to files that a crash or a full disk cannot leave half done, and that wait for a file that is held open."""

import os
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from primeowl.system.held import when_free

DRAFT_SUFFIX = ".new"


def open_file(path: Path, mode: str = "rb") -> IO[bytes]:
    return when_free(lambda: path.open(mode), path)


def read_file(path: Path) -> bytes:
    return when_free(path.read_bytes, path)


def make_folder(base: Path, *names: str) -> Path:
    """Make the folders below `base`, but never `base`: if that has gone, a disk is away or the user has moved it."""
    for name in names:
        base /= name
        base.mkdir(exist_ok=True)
    return base


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    """Afterwards the file is whole and on the disk; after an OSError it is as it was."""
    path = Path(os.path.realpath(path))  # through a symbolic link, not over it; resolve() fails on a loop
    draft = path.with_name(path.name + DRAFT_SUFFIX)
    try:
        with open_file(draft, "wb") as file:
            file.writelines(parts)
            file.flush()
            _sync(file.fileno())
        with suppress(OSError):
            shutil.copymode(path, draft)
        move(draft, path)
    except OSError as error:
        discard(draft)
        raise OSError(error.errno, error.strerror, str(path)) from error


def append_line(path: Path, line: str, encoding: str = "utf-8") -> None:
    """Append a whole line or nothing, and never to the end of another line."""
    newline = "\n".encode(encoding)
    with when_free(lambda: path.open("a+b", buffering=0), path) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - len(newline), 0))
        data = bytes(size % len(newline))  # fills half a character of UTF-16
        data += (b"" if file.read() in (b"", newline) and not data else newline) + line.encode(encoding) + newline
        try:
            while data:
                data = data[file.write(data) :]
            _sync(file.fileno())
        except OSError as error:
            with suppress(OSError):
                file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error
    _sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    when_free(lambda: source.replace(target), source, target)
    _sync_folder(target.parent)


def remove(path: Path) -> None:
    """Afterwards there is no such file."""
    when_free(lambda: path.unlink(missing_ok=True), path)


def discard(path: Path) -> None:
    """For a file that does no harm by staying, such as an old save: one try, and no error."""
    with suppress(OSError):
        path.unlink()


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # some network file systems lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


class BackgroundWriter:
    """Does file work on one thread, in order, so that a save never reaches the disk before its proof residues."""

    _MOST_WAITING = 4  # each holds a residue in memory

    def __init__(self) -> None:
        self.error: OSError | None = None  # nothing is written after one
        self._thread = ThreadPoolExecutor(1, "writer")
        self._waiting: deque[Future[None]] = deque()

    def submit(self, write: Callable[[], None]) -> None:
        self._await_all_but(self._MOST_WAITING - 1)
        self._waiting.append(self._thread.submit(self._do, write))

    def flush(self) -> None:
        self._await_all_but(0)
        if self.error:
            raise self.error

    def close(self) -> None:
        self._thread.shutdown()
        self._await_all_but(0)

    def _do(self, write: Callable[[], None]) -> None:
        try:
            if not self.error:
                write()
        except OSError as error:
            self.error = error

    def _await_all_but(self, count: int) -> None:
        while len(self._waiting) > count:
            self._waiting.popleft().result()
