"""Writes that a crash or a full disk cannot leave half done."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

DRAFT_SUFFIX = ".new"


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    """Afterwards the file is whole and on the disk; after an OSError it is as it was."""
    path = path.resolve()  # through a symbolic link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + DRAFT_SUFFIX)
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(path, draft)
        move(draft, path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error


def append_line(path: Path, line: str) -> None:
    """Append a whole line or nothing, and never to the end of another line."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        data = (b"" if file.read(1) in (b"", b"\n") else b"\n") + line.encode() + b"\n"
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError as error:
            with suppress(OSError):
                file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error
    _sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    source.replace(target)
    _sync_folder(target.parent)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class BackgroundWriter:
    """Does file work on one thread, in order, so that a save never reaches the disk before its proof residues."""

    _MOST_WAITING = 4  # each holds a residue in memory

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "writer")
        self._waiting: deque[Future[None]] = deque()

    def submit(self, job: Callable[[], None]) -> None:
        self.flush(leave=self._MOST_WAITING - 1)
        self._waiting.append(self._thread.submit(job))

    def flush(self, leave: int = 0) -> None:
        while len(self._waiting) > leave:
            self._waiting.popleft().result()

    def close(self) -> None:
        self._thread.shutdown()
        self.flush()
