"""Go on in a new process, which is the only cure for a lost context."""

import logging
import os
import sys
import time
from dataclasses import dataclass
from typing import NoReturn

from primeowl.core.errors import DeviceError, DeviceLostError
from primeowl.system import tether
from primeowl.system.notices import NOTICE
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

VARIABLE = "PRIMEOWL_RESTARTS"  # in a row

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 300.0
_HEALTHY_SECONDS = 600.0  # a life this long forgives the failures before it
_MOST_FAILURES = 10
_ASKS_FOR_RESTART = 0x1000  # an exit code on Windows, to which the failures are added
_STARTED_AT = time.monotonic()


@dataclass
class Backoff:
    failures: int = 0  # in a row

    def failed(self, life_seconds: float) -> float:
        """The seconds to wait before the next start."""
        self.failures = 1 if life_seconds > _HEALTHY_SECONDS else self.failures + 1
        return min(_LONGEST_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS * 2.0 ** min(self.failures - 1, _MOST_FAILURES))

    @property
    def is_hopeless(self) -> bool:
        return self.failures >= _MOST_FAILURES


def has_restarted() -> bool:
    """Whether this process goes on with another's run, for which -from and -inject were meant."""
    return VARIABLE in os.environ


class Restart(BaseException):
    """Unwinds the run, which closes its logs and frees its locks, for main() to call carry_out()."""

    def __init__(self, failures: int) -> None:
        self._failures = failures

    @classmethod
    def after_pause(cls, loss: DeviceLostError, stop: Stop) -> "Restart":
        backoff = Backoff(int(os.environ.get(VARIABLE, 0)))
        pause = backoff.failed(time.monotonic() - _STARTED_AT)
        if backoff.is_hopeless:
            raise DeviceError(f"{loss} {backoff.failures} processes in a row have failed. The last save is intact.")
        log.warning("%s A new process goes on from the last save in %g s.", loss, pause, extra=NOTICE)
        stop.sleep(pause)
        return cls(backoff.failures)

    def carry_out(self) -> NoReturn:
        """Never an orderly exit, which would call the driver again."""
        command = [sys.executable, *sys.orig_argv[1:]]
        if sys.platform != "win32":
            os.execve(sys.executable, command, os.environ | {VARIABLE: str(self._failures)})
        else:  # where exec would hand the console back, so the first process waits for each of the others
            status = _ASKS_FOR_RESTART + self._failures
            while not has_restarted() and status >> 8 == _ASKS_FOR_RESTART >> 8:
                status = tether.run_in_console(command, os.environ | {VARIABLE: str(status - _ASKS_FOR_RESTART)})
            os._exit(status if status < 1 << 31 else 1)
