"""Files that another program has open. Windows can neither replace nor delete them, and may not let them be opened."""

import logging
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from primeowl.system.stop import still_alive

log = logging.getLogger(__name__)

T = TypeVar("T")
_QUIET_SECONDS = 3.0


def when_free(action: Callable[[], T], *paths: Path) -> T:
    """Do something to these files, waiting for as long as another program holds one of them."""
    started, pause, warned = time.monotonic(), 0.001, False
    last_held = started
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32":
                raise
            # A held file and a forbidden one give the same error. Most holders, such as scanners, soon let go.
            if time.monotonic() - started > _QUIET_SECONDS and (held := next(filter(_is_held, paths), None)):
                last_held = time.monotonic()
                if not warned:
                    log.warning("Waiting for %s, which another program has open.", held)
                warned = True
            elif time.monotonic() - last_held > 2 * _QUIET_SECONDS:
                raise
        still_alive()
        time.sleep(pause)
        pause = min(2 * pause, 0.1)


def _is_held(path: Path) -> bool:
    if sys.platform == "win32":
        import _winapi

        unshared, sharing_violation = 0, 32
        try:
            _winapi.CloseHandle(
                _winapi.CreateFile(os.fspath(path), _winapi.GENERIC_READ, unshared, 0, _winapi.OPEN_EXISTING, 0, 0)
            )
        except OSError as error:
            return error.winerror == sharing_violation
    return False
