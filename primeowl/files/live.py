"""What a test says about itself, for -status and for PrimeNet's ETAs. Nothing depends on these files."""

import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import psutil

from primeowl.core.model import Stage
from primeowl.system.atomic import discard, make_folder, read_file, remove, write_atomically

_FOLDER = ".primeowl-status"
_LAST = "last.json"  # of the test that ended most recently, for its speed
_FRESH_SECONDS = 300  # for a process on another machine


@dataclass(frozen=True)
class Live:
    exponent: int
    k: int
    seconds_per_iteration: float  # 0 until it is known
    errors: int
    words: int
    device: str
    has_stopped: bool = False
    stage: Stage | None = None
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    written_at: float = field(default_factory=time.time)

    @property
    def is_running(self) -> bool:
        if self.has_stopped:
            return False
        if self.host != socket.gethostname():
            return time.time() - self.written_at < _FRESH_SECONDS
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            return process.create_time() < self.written_at + 1 and process.status() != psutil.STATUS_ZOMBIE
        return False


def write_live(home: Path, live: Live) -> None:
    if not live.seconds_per_iteration and (earlier := _read(_path(home))):
        live = replace(live, seconds_per_iteration=earlier.seconds_per_iteration)
    _write(_path(home), json.dumps(asdict(live)))


def read_live(home: Path) -> Live | None:
    """None if the test's folder has changed since it stopped, as when another program has gone on with it."""
    with suppress(OSError):
        if live := _read(_path(home)):
            is_stale = any(path.stat().st_mtime > _path(home).stat().st_mtime for path in home.glob("[0-9]*"))
            return live if live.is_running or not is_stale else None
    return None


def stop_live(home: Path) -> None:
    if live := _read(_path(home)):
        write_live(home, replace(live, has_stopped=True))


def retire_live(home: Path) -> None:
    with suppress(OSError):
        if (live := _read(path := _path(home))) and live.seconds_per_iteration:
            path.replace(path.with_name(_LAST))
        else:
            remove(path)


def read_last_live(folder: Path) -> Live | None:
    return _read(folder / _FOLDER / _LAST)


def write_refusal(folder: Path, name: str, reason: str | None) -> None:
    """Why the assignment of that name did not run when it was last tried; None as it is tried again."""
    if reason:
        _write(folder / _FOLDER / f"{name}.refused", reason)
    elif (path := folder / _FOLDER / f"{name}.refused").exists():
        discard(path)


def read_refusal(folder: Path, name: str) -> str | None:
    with suppress(OSError):
        return read_file(folder / _FOLDER / f"{name}.refused").decode(errors="replace")
    return None


def _path(home: Path) -> Path:
    return home.parent / _FOLDER / f"{home.name}.json"


def _write(path: Path, text: str) -> None:
    with suppress(OSError):
        make_folder(path.parent.parent, _FOLDER)
        write_atomically(path, [text.encode(errors="replace")])


def _read(path: Path) -> Live | None:
    with suppress(OSError, ValueError, TypeError):
        live = Live(**(fields := json.loads(read_file(path))))
        return replace(live, stage=Stage(**fields["stage"])) if live.stage else live
    return None
