"""Standard output and error, which may be closed or blocked (Ctrl-S, a full pipe) while a test has to go on."""

import os
import shutil
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NoReturn

_PATIENCE_SECONDS = 2.0
_MOST_WAITING = 10_000  # lines; older ones are then only in the log file


class Outlet:
    """Another thread writes, and the caller waits for it unless the stream is blocked."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING)
        self._changed = threading.Condition()
        self._writer: threading.Thread | None = None
        self._writing_since: float | None = None
        self._bar = ""

    @property
    def is_blocked(self) -> bool:
        return self._writing_since is not None

    def write(self, text: str) -> None:
        """Whole lines, which go above the bar."""
        with self._changed:
            self._send(self._erase() + text + self._bar)

    def show_bar(self, bar: str) -> None:
        """Replace the terminal's last line; an empty bar removes it."""
        with self._changed:
            if bar != self._bar and not (bar and self.is_blocked):
                text, self._bar = f"\r{bar.ljust(len(self._bar))}" if bar else self._erase(), bar
                self._send(text)

    def _erase(self) -> str:
        return f"\r{' ' * min(len(self._bar), columns())}\r" if self._bar else ""

    def _send(self, text: str) -> None:
        self._waiting.append(text)
        if not (self._writer and self._writer.is_alive()):
            self._writer = threading.Thread(target=self._write_for_ever, name=self._stream, daemon=True)
            self._writer.start()
        self._changed.notify_all()
        began = min(time.monotonic(), self._writing_since or time.monotonic())
        left = began + _PATIENCE_SECONDS - time.monotonic()
        self._changed.wait_for(lambda: not self._waiting and not self.is_blocked, left)

    def _write_for_ever(self) -> None:
        while True:
            with self._changed:
                self._writing_since = None
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting)
                text, self._writing_since = "".join(self._waiting), time.monotonic()
                self._waiting.clear()
            stream = getattr(sys, self._stream)
            with suppress(OSError, ValueError):  # a closed pipe or terminal
                encoding = stream.encoding or "utf-8"
                stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
                stream.flush()


OUT, ERR = Outlet("stdout"), Outlet("stderr")


def columns() -> int:
    """One less than the terminal has, since Windows wraps a full line."""
    return shutil.get_terminal_size().columns - 1


def prepare() -> None:
    """Give a stream that is closed somewhere to go, or the next file to be opened would take its place."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(descriptor, mode, closefd=False))
        getattr(sys, name).reconfigure(errors="backslashreplace")


def leave(status: int) -> NoReturn:
    """Exit without waiting for a stream that is blocked, or complaining of one that is closed."""
    if OUT.is_blocked or ERR.is_blocked:
        os._exit(status)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
