"""Has the system kill a child when its parent ends. A thread could not: a stuck driver may hold the interpreter."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    _EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateJobObjectW.restype = ctypes.c_void_p

    class Tether:
        """A job object, to which the parent has the only handle."""

        def start(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
            # With a hidden console of its own, it gets neither Ctrl-C nor Ctrl-Break.
            process = subprocess.Popen(command, **{"creationflags": subprocess.CREATE_NO_WINDOW} | options)
            self._job = ctypes.c_void_p(_kernel32.CreateJobObjectW(None, None))
            limits = (ctypes.c_uint32 * 36)()  # a JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two times
            limits[4] = _KILL_ON_JOB_CLOSE
            _kernel32.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            _kernel32.AssignProcessToJobObject(self._job, ctypes.c_void_p(process._handle))  # type: ignore[attr-defined]
            return process

        def cut(self, process: subprocess.Popen[bytes]) -> None:
            """Kill the child, with any compiler or linker that it started."""
            if self._job:
                _kernel32.CloseHandle(self._job)
                self._job = ctypes.c_void_p()

    def hold() -> None:
        """The child's part. The job needs none."""

    def run_in_console(command: list[str], env: dict[str, str]) -> int:
        """Stand by while a child has this process's console and signals."""
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        return Tether().start(command, env=env, creationflags=0).wait()

else:
    import fcntl
    import resource

    _VARIABLE = "PRIMEOWL_TETHER"

    class Tether:
        """A pair of sockets. The child gets SIGIO when the parent's end closes."""

        def start(self, command: list[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
            self._own_end, far_end = socket.socketpair()
            with far_end:
                env = env | {_VARIABLE: str(far_end.fileno())}
                return subprocess.Popen(
                    command, env=env, pass_fds=[far_end.fileno()], start_new_session=True, **options
                )

        def cut(self, process: subprocess.Popen[bytes]) -> None:
            """Kill the child, with any compiler or linker that it started."""
            if process.poll() is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            self._own_end.close()

    def hold() -> None:
        """The child's part."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a driver's abort is an expected outcome
        end, libc = int(os.environ.pop(_VARIABLE)), ctypes.CDLL(None)
        libc.signal(signal.SIGIO, libc._exit)  # macOS would ignore the signal, and Python would only note it
        fcntl.fcntl(end, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(end, 1)
            os._exit(1)  # the parent had already gone
