"""Keeps a process running for each worker."""

import logging
import time
from collections.abc import Callable, Sequence

from primeowl.cli.fleet.post import FINISHED, Post
from primeowl.core.config import Config
from primeowl.core.errors import BAD_INPUT, HUNG, PrimeowlError
from primeowl.device.waiting import Stopwatch
from primeowl.system import console, restart
from primeowl.system.children import Child
from primeowl.system.notices import NOTICE
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_SAVE_SECONDS = 20.0  # a worker stops within 5, unless the disk is slow


class _Process:
    """One life of a worker. Its log lines go to the screen, marked with its number."""

    def __init__(self, post: Post, arguments: Sequence[str], failures: int) -> None:
        self.has_finished = False
        self.started_at = self.heard_at = time.monotonic()
        self._number = post.number
        self._silence: Stopwatch | None = None
        self.child = Child(
            "primeowl",
            [*arguments, "-asWorker", str(post)],
            on_message=self._hear,
            on_line=self._show,
            saves=True,
            variables={restart.VARIABLE: str(failures)} if failures else {},
        )

    def is_hung(self, limit: float) -> bool:
        """A suspended machine does not count, and starting up has the usual limit whatever this one is."""
        if self._silence is None:
            return time.monotonic() - self.started_at > max(limit, Config.hang_seconds)
        return self._silence.read() > limit

    def _hear(self, message: str) -> None:
        self.heard_at, self._silence = time.monotonic(), Stopwatch()
        self.has_finished |= message == FINISHED

    def _show(self, line: bytes) -> None:
        console.OUT.write(f"[{self._number}] {line.decode(errors='replace')}\n")


class _Worker:
    def __init__(self, post: Post, arguments: Sequence[str], hang_seconds: float) -> None:
        self.process: _Process | None = None
        self.succeeded: bool | None = None  # None while it has more to do
        self._post, self._arguments, self._hang_seconds = post, arguments, hang_seconds
        self._backoff = restart.Backoff()
        self._start_at = 0.0
        self._was_killed = False

    def tend(self) -> None:
        if self.process is None:
            if self.succeeded is None and time.monotonic() >= self._start_at:
                self._start()
        elif (status := self.process.child.wait(0)) is not None:
            process, self.process = self.process, None
            process.child.kill()
            self._ended(process, status)
        elif not self._was_killed and self.process.is_hung(self._hang_seconds):
            log.warning("Worker %d has been silent for %.0f s, and is killed", self._post.number, self._hang_seconds)
            self._was_killed = True
            self.process.child.kill()

    def _start(self) -> None:
        try:
            self.process, self._was_killed = _Process(self._post, self._arguments, self._backoff.failures), False
        except OSError as error:
            self._failed(f"cannot be started ({error})", life_seconds=0.0)
        else:
            log.info("Worker %d is process %d", self._post.number, self.process.child.pid)

    def _ended(self, process: _Process, status: int) -> None:
        number = self._post.number
        if process.has_finished:
            self.succeeded = status <= 0  # a kill after its last word changes nothing
        elif status == BAD_INPUT and not self._backoff.failures:  # later, it may be a device that is being reset
            log.warning("Worker %d cannot run with these settings or files", number, extra=NOTICE)
            self.succeeded = False
        else:
            if status == HUNG:
                log.warning("Worker %d has lost its device", number, extra=NOTICE)
            self._failed(f"ended ({process.child.how_it_ended()})", process.heard_at - process.started_at)

    def _failed(self, how: str, life_seconds: float) -> None:
        number, pause = self._post.number, self._backoff.failed(life_seconds)
        if self._backoff.is_hopeless:
            log.warning("Worker %d %s, and keeps failing. Its work stays in its file.", number, how, extra=NOTICE)
        if self._backoff.is_hopeless and not self._post.waits:
            self.succeeded = False
        else:
            log.warning("Worker %d %s; it restarts from its save in %g s", number, how, pause)
            self._start_at = time.monotonic() + pause


def supervise(
    posts: Sequence[Post], arguments: Sequence[str], hang_seconds: float, stop: Stop, on_tick: Callable[[], None]
) -> bool:
    """Run the workers until each has finished or is given up; True if all succeeded. None is left running."""
    workers = [_Worker(post, arguments, hang_seconds) for post in posts]
    with stop.writing:  # the forced exit would not wait for the workers' saves
        try:
            while any(worker.succeeded is None for worker in workers):
                stop.sleep(_TICK_SECONDS)
                stop.poll()
                for worker in workers:
                    worker.tend()
                on_tick()
        finally:
            all_saved = _stop_all([worker.process.child for worker in workers if worker.process])
            if stop.requested and not all_saved:
                raise PrimeowlError("a worker could not save as it stopped; its log says why")
    return all(worker.succeeded for worker in workers)


def _stop_all(children: Sequence[Child]) -> bool:
    for child in children:
        child.close_input()
    end = time.monotonic() + _SAVE_SECONDS
    statuses = [child.wait(end - time.monotonic()) for child in children]
    for child, status in zip(children, statuses, strict=True):
        if status is None:
            log.warning("Process %d does not stop, and is killed. Its last save stands.", child.pid)
        child.kill()
    return not any(status and status > 0 for status in statuses)
