"""What a desktop expects of a program that runs for days, and of one that is started with the mouse."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_ES_CONTINUOUS, _ES_SYSTEM_REQUIRED = 0x80000000, 1


@contextmanager
def kept_awake() -> Iterator[None]:
    """Windows and macOS do not fall asleep for being idle. The screen may still go dark, and the user may suspend."""
    with ExitStack() as undo:
        if sys.platform == "win32":
            set_state = ctypes.windll.kernel32.SetThreadExecutionState
            set_state(ctypes.c_uint(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED))
            undo.callback(set_state, ctypes.c_uint(_ES_CONTINUOUS))
        elif sys.platform == "darwin":
            with suppress(OSError):
                until_we_exit = ["caffeinate", "-i", "-w", str(os.getpid())]
                undo.callback(undo.enter_context(subprocess.Popen(until_we_exit, stdin=subprocess.DEVNULL)).terminate)
        yield


def window_closes_with_us() -> bool:
    """Whether the console has no shell, as after a double click on Windows."""
    if sys.platform == "win32" and sys.stdin.isatty() and sys.stdout.isatty():
        from primeowl.system.windows import programs_on_console

        return programs_on_console() in ({"python.exe"}, {"python.exe", "primeowl.exe"})
    return False
