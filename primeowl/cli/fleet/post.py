"""What a supervisor and a worker say to each other: a post on the command line, and then two pipes."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from primeowl.core.errors import SettingError

# Lines on the worker's standard output, among those of its log.
PULSE, FINISHED = b"@pulse\n", b"@finished\n"
_PULSE_SECONDS = 0.25


@dataclass(frozen=True)
class Post:
    number: int
    device: int | None = None
    adopted: Sequence[int] = ()  # workers of an earlier, larger run, whose files this one empties
    waits: bool = False  # for more work, when there is none

    def __str__(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def parse(text: str) -> "Post":
        try:
            return Post(**json.loads(text))
        except (ValueError, TypeError):
            raise SettingError("-asWorker is the supervisor's own flag; -workers N starts workers") from None


class Lifeline:
    """The worker's end. It stops when its input closes, as that does when the supervisor dies in any way."""

    def __init__(self) -> None:
        self._pulsed_at = 0.0
        threading.Thread(target=self._await_end, name="lifeline", daemon=True).start()

    def say_finished(self) -> None:
        self._say(FINISHED)

    def pulse(self) -> None:
        """For the thread that does the work, so that a hang silences it."""
        if time.monotonic() - self._pulsed_at >= _PULSE_SECONDS:
            self._pulsed_at = time.monotonic()
            self._say(PULSE)

    @staticmethod
    def _say(line: bytes) -> None:
        with suppress(OSError):
            os.write(sys.stdout.fileno(), line)

    @staticmethod
    def _await_end() -> None:
        with suppress(OSError):
            while os.read(sys.stdin.fileno(), 1):
                pass
        signal.raise_signal(signal.SIGTERM)
