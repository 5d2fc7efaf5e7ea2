"""Reference values from gmpy2's powmod, and the command line on engines that fail to order."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NoReturn
from unittest import mock

import gmpy2
import pytest
from filelock import BaseFileLock, FileLock
from gmpy2 import mpz

from primeowl.cli import main as cli
from primeowl.engine.gmp import GmpEngine
from primeowl.runner.pacer import Pacer
from primeowl.system.stop import Stop
from primeowl.transform.target import Target

ROOT = Path(__file__).resolve().parents[1]
H100 = Target("nvidia", True, "sm_90", 132, 1024, 48 << 10, 80 << 30, 20 << 30, True, 1)
AID = "0123456789ABCDEF0123456789ABCDEF"
OTHER_AID = "FEDCBA9876543210FEDCBA9876543210"
CRASHED = 99


def require(present: object, what: object) -> None:
    """Skip a test that lacks a runtime, a tool or a sample. CI has them all, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is missing")


def shared(name: str) -> Path:
    path = ROOT.parent / "shared" / name
    require(path.exists(), path)
    return path


def copy_shared(name: str, folder: Path) -> None:
    shutil.copytree(shared(name), folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)


@cache
def squared(exponent: int, k: int, seed: int = 3) -> mpz:
    return gmpy2.powmod(seed, mpz(2) ** k, mpz(2) ** exponent - 1)


@cache
def lucas(exponent: int, k: int) -> mpz:
    modulus, value = mpz(2) ** exponent - 1, mpz(4)
    for _ in range(k):
        value = (value * value - 2) % modulus
    return value


def hex64(value: mpz) -> str:
    return f"{int(value % 2**64):016x}"


@cache
def prp_res64(exponent: int) -> str:
    modulus = mpz(2) ** exponent - 1
    return hex64(gmpy2.powmod(3, modulus - 1, modulus))


def ll_res64(exponent: int) -> str:
    return hex64(lucas(exponent, exponent - 2))


def cert_hash(exponent: int, squarings: int, start: int) -> str:
    final = int(squared(exponent, squarings, start)).to_bytes(-(-exponent // 8), "little")
    return hashlib.sha3_256(final).digest()[::-1].hex()


def pacer_for(exponent: int) -> Pacer:
    return Pacer(GmpEngine(exponent), Stop())


Fault = Callable[["WatchedEngine", int], None]


class WatchedEngine(GmpEngine):
    """Counts its work, and calls the source's fault after every squaring with the register that was squared."""

    def __init__(self, exponent: int, source: "Source", words: int) -> None:
        super().__init__(exponent)
        self.info = replace(self.info, words=words)
        self.source = source
        self.level = source.level
        self.worst_roundoff = 0.0

    def new(self, value=0):
        reg = super().new(value)
        self.source.most_registers = max(self.source.most_registers, len(self._values))
        return reg

    def square(self, reg, count=1):
        for _ in range(count):
            super().square(reg)
            self._stepped(reg)

    def lucas(self, reg, count, shift=0):
        for _ in range(count):
            super().lucas(reg, 1, shift)
            self.source.shifts.add(shift)
            shift = 2 * shift % self.exponent
            self._stepped(reg)

    def square_times(self, reg, multipliers):
        for multiplier in multipliers:
            super().square_times(reg, [multiplier])
            self._stepped(reg)

    def mul(self, dst, by):
        self.source.multiplications += 1
        super().mul(dst, by)

    def roundoff(self):
        worst, self.worst_roundoff = self.worst_roundoff, 0.0
        return worst

    def close(self):
        self.source.leaked += len(self._values)
        self.source.open_engines -= 1
        super().close()

    def _stepped(self, reg):
        self.source.steps += 1
        self.source.fault(self, reg)


class Source:
    """An engine source with sizes in steps of 100 words, and `levels` ways to compute."""

    def __init__(self, fault: Fault = lambda engine, reg: None, levels: int = 1) -> None:
        self.fault, self.levels = fault, levels
        self.level = self.steps = self.multiplications = self.most_registers = self.leaked = self.open_engines = 0
        self.careful: list[bool] = []
        self.expected: list[int] = []
        self.shifts: set[int] = set()

    def open(self, workload):
        self.careful.append(workload.careful)
        self.expected.append(workload.squarings)
        self.open_engines += 1
        return WatchedEngine(workload.exponent, self, 100 + workload.min_words // 100 * 100)

    def expect(self, workload):
        pass

    def demote(self, engine, reason):
        self.level += 1
        return self.level < self.levels


def at_step(step: int, fault: Fault = GmpEngine.corrupt) -> Source:
    """A source whose engine fails once, after that many squarings of any kind."""
    return Source(lambda engine, reg: fault(engine, reg) if engine.source.steps == step else None)


class _Killed(BaseException):
    """Unwinds a run that counts as dead, and so can change nothing on its way out."""


class _Life:
    """Stands for a process inside this one: a real one takes too long to start, and not every system can fork."""

    current: "_Life | None" = None

    def __init__(self, is_fatal: Callable[[str, tuple], bool]) -> None:
        self.is_fatal = is_fatal
        self.status: int | None = None
        self.locks: list[BaseFileLock] = []

    def make_lock(self, path: Path) -> BaseFileLock:
        self.locks = [*(lock for lock in self.locks[:-1] if lock.is_locked), *self.locks[-1:], FileLock(path)]
        return self.locks[-1]


def _watch(event: str, arguments: tuple) -> None:
    if life := _Life.current:
        leaves_a_trace = is_change(event, arguments) or event in ("os.mkdir", "socket.connect")
        if leaves_a_trace and (life.status is not None or life.is_fatal(event, arguments)):
            die()


sys.addaudithook(_watch)


def is_change(event: str, arguments: tuple) -> bool:
    """Whether an audit event is a change to the file system."""
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    return bool(writes) or event in ("os.rename", "os.remove", "os.link", "os.rmdir")


def die(status: int = CRASHED) -> NoReturn:
    """Inside mortal(), end as by kill -9."""
    if _Life.current.status is None:
        _Life.current.status = status
    raise _Killed


def mortal(action: Callable[[], int | None], is_fatal: Callable[[str, tuple], bool] = lambda *_: False) -> int:
    """The action's exit status. It dies just before a change or a connection whose audit event `is_fatal`."""
    outer, life = _Life.current, _Life(is_fatal)
    with mock.patch("os._exit", die), mock.patch("primeowl.system.locks.FileLock", life.make_lock):
        try:
            _Life.current = life
            with suppress(_Killed):
                status = action() or 0
        finally:
            _Life.current = outer
            for lock in life.locks:
                lock.release(force=True)
    return status if life.status is None else life.status


def crashes(action: Callable[[], object], at_change: int) -> bool:
    """Whether it died, just before that many changes to the file system had been made."""
    changes = iter(range(at_change - 1))

    def is_fatal(event, arguments):
        # Dying just before the guard is opened is the same as dying just before the lock is made.
        return is_change(event, arguments) and ".guard" not in str(arguments[0]) and next(changes, None) is None

    return mortal(action, is_fatal) == CRASHED


def eventually(condition: Callable[[], object]):
    """The condition's first true value. The limit only ends a test that has failed."""
    end = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.05)
    return value


class Process(subprocess.Popen):
    def __exit__(self, kind, *rest):
        if kind:  # a failed test must not wait for a run that never ends
            self.kill()
        super().__exit__(kind, *rest)


class Folder:
    """A work folder, with the command line run inside this process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(exist_ok=True)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def run(self, flags: str = "", source: Source | None = None) -> int:
        """Its exit status, also where a fault calls die()."""
        action = partial(self._run, flags, source or Source())
        return action() if _Life.current else mortal(action)

    def _run(self, flags: str, source: Source) -> int:
        with mock.patch("primeowl.api.engine_source", lambda options: source):
            return cli.run(["-dir", str(self.path), *flags.split()])

    def start(self, flags: str) -> Process:
        """The real program in a process of its own, with its output in `screen`."""
        with (self.path / "screen").open("ab") as screen:
            command = [sys.executable, "-m", "primeowl", "-dir", str(self.path), *flags.split()]
            return Process(command, stdin=subprocess.DEVNULL, stdout=screen, stderr=screen)

    @property
    def screen(self) -> str:
        return (self.path / "screen").read_text()

    def crash(self, flags: str, at_change: int) -> int:
        """Die as by kill -9, just before that many changes to the file system have been made."""
        statuses = []
        return CRASHED if crashes(lambda: statuses.append(self.run(flags)), at_change) else statuses[0]

    def die_before(self, event: str, name: str, flags: str = "") -> None:
        """Run up to the first audit event of that kind on a path that has `name` in it."""

        def is_fatal(this, arguments):
            return this == event and any(name in str(path).replace(os.sep, "/") for path in arguments[:2])

        assert mortal(lambda: self.run(flags), is_fatal) == CRASHED

    def queue(self, *lines: str) -> None:
        (self.path / "worktodo.txt").write_text("".join(f"{line}\n" for line in lines))

    def results(self, name: str = "results.txt") -> list[dict]:
        path = self.path / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def result(self) -> dict:
        (only,) = self.results()
        return only

    @property
    def log(self) -> str:
        return (self.path / "primeowl.log").read_text()

    def names(self, pattern: str) -> list[str]:
        return sorted(path.name for path in self.path.glob(pattern))


def flip_bit(path: Path, offset: int, bit: int = 0) -> None:
    data = bytearray(path.read_bytes())
    data[offset] ^= 1 << bit
    path.write_bytes(data)
