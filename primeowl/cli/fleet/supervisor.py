"""Keeps a process running for each worker."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from primeowl.cli.fleet.post import FINISHED, PULSE, Post
from primeowl.core.config import Config
from primeowl.core.errors import BAD_INPUT, PrimeowlError
from primeowl.device.waiting import Stopwatch
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 300.0
_HEALTHY_SECONDS = 600.0  # a life this long forgives the failures before it
_MOST_FAILURES = 10  # in a row, for a run that is meant to end
_SAVE_SECONDS = 20.0  # a worker stops within 5, unless the disk is slow

_screen = threading.Lock()


class _Process:
    """One life of a worker. Its log lines go to the screen, marked with its number."""

    def __init__(self, post: Post, arguments: Sequence[str]) -> None:
        self.has_finished = False
        self.started_at = self.heard_at = time.monotonic()
        self._silence: Stopwatch | None = None
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "primeowl", *arguments, "-asWorker", str(post)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # the very package that is running here
        )
        self._reader = threading.Thread(target=self._read, args=(post.number, self.popen.stdout), daemon=True)
        self._reader.start()

    def is_hung(self, limit: float) -> bool:
        """A suspended machine does not count, and starting up has the usual limit whatever this one is."""
        if self._silence is None:
            return time.monotonic() - self.started_at > max(limit, Config.hang_seconds)
        return self._silence.read() > limit

    def ask_to_stop(self) -> None:
        if self.popen.stdin:
            self.popen.stdin.close()

    def reap(self, seconds: float) -> int | None:
        """The exit code, if it exits in that time."""
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(max(0.0, seconds))
            self.ask_to_stop()
            self._reader.join(_SAVE_SECONDS)
        return self.popen.returncode

    def _read(self, number: int, output: IO[bytes]) -> None:
        with output:
            for line in output:
                if line.endswith(PULSE):
                    self.heard_at, self._silence = time.monotonic(), Stopwatch()
                self.has_finished |= line.endswith(FINISHED)
                if text := line.removesuffix(PULSE).removesuffix(FINISHED).rstrip():
                    with _screen, suppress(OSError):  # a closed terminal must not stop a test
                        os.write(sys.stdout.fileno(), b"[%d] %b\n" % (number, text))


class _Worker:
    def __init__(self, post: Post, arguments: Sequence[str], hang_seconds: float) -> None:
        self.process: _Process | None = None
        self.succeeded: bool | None = None  # None while it has more to do
        self._post, self._arguments, self._hang_seconds = post, arguments, hang_seconds
        self._failures = 0
        self._start_at = 0.0
        self._was_killed = False

    def tend(self) -> None:
        if self.process is None:
            if self.succeeded is None and time.monotonic() >= self._start_at:
                self._start()
        elif (status := self.process.reap(0)) is not None:
            process, self.process = self.process, None
            self._ended(process, status)
        elif not self._was_killed and self.process.is_hung(self._hang_seconds):
            log.warning("Worker %d has been silent for %.0f s, and is killed", self._post.number, self._hang_seconds)
            self._was_killed = True
            self.process.popen.kill()

    def _start(self) -> None:
        try:
            self.process, self._was_killed = _Process(self._post, self._arguments), False
        except OSError as error:
            self._failed(f"cannot be started ({error})")
        else:
            log.info("Worker %d is process %d", self._post.number, self.process.popen.pid)

    def _ended(self, process: _Process, status: int) -> None:
        if process.has_finished:
            self.succeeded = status <= 0  # a kill after its last word changes nothing
        elif status == BAD_INPUT:  # which no restart can cure
            log.warning("Worker %d cannot run with these settings or files", self._post.number)
            self.succeeded = False
        else:
            if process.heard_at - process.started_at > _HEALTHY_SECONDS:
                self._failures = 0
            self._failed(f"was ended by signal {-status}" if status < 0 else f"exited with code {status}")

    def _failed(self, how: str) -> None:
        pause = min(_LONGEST_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS * 2 ** min(self._failures, _MOST_FAILURES))
        self._failures += 1
        if self._failures >= _MOST_FAILURES and not self._post.waits:
            log.warning("Worker %d %s, and keeps failing. Its work stays in its file.", self._post.number, how)
            self.succeeded = False
        else:
            log.warning("Worker %d %s; it restarts from its save in %g s", self._post.number, how, pause)
            self._start_at = time.monotonic() + pause


def supervise(
    posts: Sequence[Post], arguments: Sequence[str], hang_seconds: float, stop: Stop, on_tick: Callable[[], None]
) -> bool:
    """Run the workers until each has finished or is given up; True if all succeeded. None is left running."""
    workers = [_Worker(post, arguments, hang_seconds) for post in posts]
    with stop.writing():  # the forced exit would not wait for the workers' saves
        try:
            while any(worker.succeeded is None for worker in workers):
                stop.sleep(_TICK_SECONDS)
                stop.poll()
                for worker in workers:
                    worker.tend()
                on_tick()
        finally:
            all_saved = _stop_all([worker.process for worker in workers if worker.process])
            if stop.requested and not all_saved:
                raise PrimeowlError("a worker could not save as it stopped; its log says why")
    return all(worker.succeeded for worker in workers)


def _stop_all(processes: Sequence[_Process]) -> bool:
    for process in processes:
        process.ask_to_stop()
    end = time.monotonic() + _SAVE_SECONDS
    statuses = [process.reap(end - time.monotonic()) for process in processes]
    for process, status in zip(processes, statuses, strict=True):
        if status is None:
            log.warning("Process %d does not stop, and is killed. Its last save stands.", process.popen.pid)
            process.popen.kill()
            process.reap(_SAVE_SECONDS)
    return not any(status and status > 0 for status in statuses)
