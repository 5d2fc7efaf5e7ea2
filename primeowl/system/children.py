"""Child processes: each is a fresh interpreter that runs a module of this package, and ends with its parent.

multiprocessing would run the user's own script again. Messages go down pickled on standard input, and come up as
marked lines among whatever else the child, or a driver in it, prints.
"""

import base64
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from primeowl.system import tether

_MARK = b"@primeowl:"
_EXIT_SECONDS = 2.0


class Child:
    """The parent's end. Another thread calls `on_message` and `on_line`, and `ended` is set after the last call.

    The terminal's signals do not reach a child, and it is killed when its parent ends, whatever it is doing. One that
    `saves` is to stop by itself when its input closes; it shares the terminal and standard error.
    """

    def __init__(
        self,
        module: str,
        arguments: Sequence[str] = (),
        *,
        on_message: Callable[[Any], None] = lambda message: None,
        on_line: Callable[[bytes], None] = lambda line: None,
        saves: bool = False,
        variables: Mapping[str, str] = {},
    ) -> None:
        self.ended = threading.Event()
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._tether = tether.Tether(
            [sys.executable, "-P", "-m", module, *arguments],
            saves=saves,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if saves else subprocess.STDOUT,
            env={**os.environ, **variables, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # this very package
        )
        self._process = self._tether.process
        self.pid = self._process.pid
        threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self._process.stdout, on_message, on_line), daemon=True).start()

    def send(self, message: object) -> None:
        """Never blocks."""
        self._outgoing.put(pickle.dumps(message))

    def close_input(self) -> None:
        self._outgoing.put(b"")

    def wait(self, seconds: float) -> int | None:
        """The exit status, if it exits in that time."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0.0, seconds))
            self.ended.wait(_EXIT_SECONDS)
        return self._process.returncode

    def kill(self) -> None:
        """Also for a child that has ended, to release what it held."""
        self._tether.cut()
        self.close_input()
        self.wait(_EXIT_SECONDS)  # stuck inside a driver, it may never end

    def how_it_ended(self) -> str:
        status = self.wait(_EXIT_SECONDS)
        if status is None:
            return "no exit code"
        return f"exit code {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # the reader reports a child that has gone
            while message := self._outgoing.get():
                pipe.write(message)
                pipe.flush()

    def _read(self, pipe: IO[bytes], on_message: Callable[[Any], None], on_line: Callable[[bytes], None]) -> None:
        try:
            with pipe:
                for line in pipe:
                    text, _, message = line.partition(_MARK)
                    if text.strip():
                        on_line(text.rstrip())
                    if message.endswith(b"\n"):  # or the child was killed in the middle of it
                        on_message(pickle.loads(base64.b64decode(message)))
        finally:
            self.close_input()
            self.ended.set()


class Parent:
    """The child's end. Make it before any driver is loaded."""

    def __init__(self, *, saves: bool = False) -> None:
        tether.hold(saves=saves)
        # On Windows a library that loads looks at standard input, and blocks while a thread is reading that.
        self._incoming = os.fdopen(os.dup(0), "rb")
        os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
        os.close(nothing)

    def receive(self) -> Any:
        """Raises EOFError once the parent has closed this child's input, or has ended."""
        return pickle.load(self._incoming)

    @staticmethod
    def send(message: object) -> None:
        line = _MARK + base64.b64encode(pickle.dumps(message)) + b"\n"
        with suppress(OSError):  # the parent has gone
            while line:
                line = line[os.write(1, line) :]
