"""What a supervisor and a worker say to each other: a post on the command line, and then signs of life."""

import io
import json
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.system.children import Parent

PULSE, FINISHED = "pulse", "finished"  # the worker's messages
_PULSE_SECONDS = 0.25


@dataclass(frozen=True)
class Post:
    number: int
    device: int | None = None
    adopted: Sequence[int] = ()  # workers of an earlier, larger run, whose files this one empties
    waits: bool = False  # for more work, when there is none
    pci: str | None = None  # of the device, whose number would pass to the next one if it fell off the bus

    def narrow(self, options: EngineOptions) -> EngineOptions:
        return replace(options, device=self.device, pci=self.pci or options.pci)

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
        self._supervisor = Parent(saves=True)
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has another encoding than the console
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        threading.Thread(target=self._await_end, name="lifeline", daemon=True).start()

    def say_finished(self) -> None:
        self._supervisor.send(FINISHED)

    def pulse(self) -> None:
        """For the thread that does the work, so that a hang silences it."""
        if time.monotonic() - self._pulsed_at >= _PULSE_SECONDS:
            self._pulsed_at = time.monotonic()
            self._supervisor.send(PULSE)

    def _await_end(self) -> None:
        with suppress(EOFError, OSError):
            self._supervisor.receive()
        signal.raise_signal(signal.SIGTERM)
