"""AutoPrimeNet's .lck protocol for shared files, and the lock that gives a test to one process."""

import itertools
import logging
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from primeowl.core.errors import PrimeowlError
from primeowl.system.atomic import discard, make_folder, open_file, remove, remove_if_empty
from primeowl.system.held import when_free
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

_OWN_FOLDER = ".primeowl-locks"
_SIGNATURE = b"primeowl on "
_OTHER_HOST_SECONDS = 60  # primeowl holds a lock for milliseconds
_QUIET_SECONDS = 3


class BusyError(PrimeowlError):
    """Another process is working on the test."""


@contextmanager
def locked(path: Path, stop: Stop) -> Iterator[None]:
    """Hold `path`.lck. Not re-entrant, and never to be held across anything slow.

    That protocol has no owner and no expiry, so primeowl's processes first take a guard that the system releases when
    they die. Under the guard, a .lck with primeowl's signature can only be left from a crash.
    """
    guard, lock = _guard_and_lock(path)
    started, pause, warned = time.monotonic(), 0.001, False
    while not _acquire(guard, lock):
        if not warned and time.monotonic() - started > _QUIET_SECONDS:
            log.warning("Waiting for %s, which another program holds. If none is running, delete that file.", lock)
            warned = True
        stop.sleep(pause)
        pause = min(2 * pause, 0.25)
    try:
        yield
    finally:
        _release(guard, lock)


@contextmanager
def guarded(path: Path, stop: Stop, busy: str | None = None) -> Iterator[None]:
    """A lock among primeowl's own processes, which may be held for long. With `busy`, raise that instead of waiting."""
    guard, _ = _guard_and_lock(path)
    for tries in itertools.count():
        if _take(guard):
            break
        if busy:
            raise BusyError(busy)
        if tries == 10 * _QUIET_SECONDS:
            log.info("Waiting for another primeowl process, which is using %s", path)
        stop.sleep(0.1)
    try:
        yield
    finally:
        guard.release()


def clear_abandoned_lock(path: Path) -> None:
    """For a file that primeowl has no reason to lock again, but that AutoPrimeNet would wait for."""
    guard, lock = _guard_and_lock(path)
    if _is_abandoned(lock) and _acquire(guard, lock):
        _release(guard, lock)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other primeowl processes out of a test's folder, which is removed afterwards if it is empty."""
    path = folder / "primeowl.lock"
    lock = FileLock(path)
    if not _take(lock):
        raise BusyError(f"another primeowl process is working on the test in {folder}")
    try:
        yield
    finally:
        discard(path)  # on Windows, the release does that
        lock.release()
        remove_if_empty(folder)


def _guard_and_lock(path: Path) -> tuple[BaseFileLock, Path]:
    return FileLock(path.parent / _OWN_FOLDER / f"{path.name}.guard"), path.with_name(path.name + ".lck")


def _take(lock: BaseFileLock) -> bool:
    path = Path(lock.lock_file)
    make_folder(path.parent.parent, path.parent.name)  # filelock would also make a work folder that has gone
    try:
        # To filelock, a scanner that has the file open looks like an owner. This waits for it, and keeps it out.
        with open_file(path, "ab") if sys.platform == "win32" else nullcontext():
            lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


def _acquire(guard: BaseFileLock, lock: Path) -> bool:
    if not _take(guard):
        return False
    created = False
    # The signed file stays, so that a full disk does not prevent locking.
    signed = lock.parent / _OWN_FOLDER / f"{lock.stem}.{socket.gethostname()}"
    try:
        if _is_abandoned(lock):
            remove(lock)
        with suppress(FileExistsError):
            when_free(lambda: _create(lock, signed), lock, signed)
            created = True
    finally:
        if not created:
            guard.release()
    return created


def _release(guard: BaseFileLock, lock: Path) -> None:
    with suppress(OSError):  # what was done under the lock stands, and the next taker clears it
        remove(lock)
    guard.release()


def _own_signature() -> bytes:
    return _SIGNATURE + socket.gethostname().encode() + b"\n"


def _create(lock: Path, signed: Path) -> None:
    """Create the lock and its signature in one step, so that no crash leaves it unsigned."""
    if not signed.exists() or signed.read_bytes() != _own_signature():
        signed.write_bytes(_own_signature())
    with suppress(PermissionError):
        signed.touch()
    try:
        os.link(signed, lock)
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        with lock.open("xb") as file:
            file.write(_own_signature())


def _is_abandoned(lock: Path) -> bool:
    try:
        signature, age = lock.read_bytes(), time.time() - lock.stat().st_mtime
    except OSError:
        return False
    # Some cluster file systems keep the guard to one machine, so another machine's lock gets time to finish.
    return signature == _own_signature() or (signature.startswith(_SIGNATURE) and age > _OTHER_HOST_SECONDS)
