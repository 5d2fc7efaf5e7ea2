"""What a running test says about itself, for -status and for PrimeNet's ETAs. Nothing depends on these files."""

import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from primeowl.core.model import Assignment
from primeowl.files.saves import save_folder
from primeowl.system.atomic import write_atomically

_FOLDER = ".primeowl-status"
_LAST = "last.json"  # of the test that ended most recently, for its speed
_FRESH_SECONDS = 300  # for a process on another machine


@dataclass(frozen=True)
class Live:
    exponent: int
    k: int
    seconds_per_iteration: float
    errors: int
    words: int
    device: str
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    written_at: float = field(default_factory=time.time)

    @property
    def is_running(self) -> bool:
        if self.host != socket.gethostname():
            return time.time() - self.written_at < _FRESH_SECONDS
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            return process.create_time() < self.written_at + 1 and process.status() != psutil.STATUS_ZOMBIE
        return False


def write_live(folder: Path, work: Assignment, live: Live) -> None:
    with suppress(OSError):
        write_atomically(_path(folder, work), [json.dumps(asdict(live)).encode()])


def retire_live(folder: Path, work: Assignment) -> None:
    with suppress(OSError):
        if (path := _path(folder, work)).exists():
            path.replace(path.with_name(_LAST))


def read_live(folder: Path, work: Assignment | None) -> Live | None:
    """Without an assignment, the last word of the test that ended most recently."""
    with suppress(OSError, ValueError, TypeError):
        return Live(**json.loads((_path(folder, work) if work else folder / _FOLDER / _LAST).read_bytes()))
    return None


def _path(folder: Path, work: Assignment) -> Path:
    return save_folder(folder / _FOLDER, work).with_suffix(".json")
