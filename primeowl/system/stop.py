"""Turns a signal into an orderly stop."""

import logging
import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

STOP_SIGNALS = tuple(number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"))
_LAST_CHECK_SECONDS = 2.5
_EXIT_SECONDS = 4.3


class Stopped(BaseException):
    """Unwinds a run that was asked to stop. Like KeyboardInterrupt, it passes `except Exception`."""


_running: list["Stop"] = []  # the request that this process's signals go to


def still_alive() -> None:
    """For a wait that has no Stop at hand: give a sign of life, and give up just before the forced exit."""
    for stop in _running:
        stop.on_poll()
        if stop.age > _EXIT_SECONDS - 0.3:
            raise Stopped


def signal_at_session_end() -> None:
    """Make a closed console, a log-off and a shutdown on Windows the SIGTERM that they are elsewhere."""
    if sys.platform == "win32":
        from primeowl.system import windows

        windows.on_session_end(lambda: signal.raise_signal(signal.SIGTERM))


class Stop:
    """A request to stop, which long operations poll."""

    def __init__(self) -> None:
        self._requested_at = math.inf
        self._grace = 0.0
        self._abrupt = False
        self.writing = threading.RLock()  # holds off the forced exit: a late exit is better than a lost save
        self.on_poll: Callable[[], None] = lambda: None  # a poll is a sign of life

    @property
    def requested(self) -> bool:
        return self._requested_at < math.inf

    @property
    def age(self) -> float:
        """Seconds since the request; negative without one."""
        return time.monotonic() - self._requested_at

    def request(self) -> None:
        self._requested_at = min(self._requested_at, time.monotonic())
        if self._abrupt:
            self._abrupt = False
            raise Stopped

    def poll(self) -> None:
        self.on_poll()
        if self.age >= self._grace:
            raise Stopped

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.poll()
            time.sleep(min(left, 0.1))

    @contextmanager
    def last_check(self) -> Iterator[float]:
        """Let poll() pass for a little longer, and give the seconds that are left."""
        self._grace = _LAST_CHECK_SECONDS
        try:
            yield self._grace - self.age
        finally:
            self._grace = 0.0

    @contextmanager
    def abruptly(self) -> Iterator[None]:
        """For code that does not poll and has nothing to lose: a signal raises Stopped inside it."""
        self._abrupt = True
        try:
            self.poll()
            yield
        finally:
            self._abrupt = False

    @contextmanager
    def on_signals(self, signals: Iterable[int] = STOP_SIGNALS) -> Iterator[None]:
        # nohup leaves SIGHUP ignored, and its user wants the test to go on.
        hangup = getattr(signal, "SIGHUP", None)
        wanted = [number for number in signals if number != hangup or signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, lambda *_: self.request()) for number in wanted}
        _running.append(self)
        try:
            yield
        finally:
            _running.remove(self)
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def forcing_exit(self, status: int) -> Iterator[None]:
        """End the process in time even when the main thread is inside a driver, where no Python handler runs."""
        receiver, sender = socket.socketpair()
        sender.setblocking(False)
        finished = threading.Event()

        def watch() -> None:
            with receiver:  # open to the end, or a second signal would be reported as an error
                while (received := receiver.recv(1)) and received[0] not in STOP_SIGNALS:
                    pass
                if not finished.wait(_EXIT_SECONDS):
                    with self.writing:
                        log.info("Stopped in the middle of a long operation. The last save stands.")
                        os._exit(status)

        previous = signal.set_wakeup_fd(sender.fileno())
        threading.Thread(target=watch, name="forced exit", daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
            finished.set()
            sender.close()
