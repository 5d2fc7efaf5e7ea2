"""Has the system kill a child when its parent ends. A thread could not: a stuck driver may hold the interpreter.

A child that `saves` shares its parent's terminal, and is first given time to stop by itself.
"""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

_VARIABLE = "PRIMEOWL_TETHER"  # tells the child what to watch

if sys.platform == "win32":
    _EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
    _SYNCHRONIZE, _SUSPENDED, _FOR_EVER, _ONLY_ONCE = 0x100000, 4, -1, 8
    _SAVE_MILLISECONDS = 25_000
    _kernel32 = ctypes.WinDLL("kernel32")
    _kernel32.CreateJobObjectW.restype = ctypes.c_void_p

    class Tether:
        """A job object, to which the parent has the only handle. It can give no time, so one that saves is in none."""

        def __init__(self, command: list[str], *, saves: bool, env: dict[str, str], **options: Any) -> None:
            self._job = ctypes.c_void_p()
            # With a hidden console of its own, it gets neither Ctrl-C nor Ctrl-Break.
            options.setdefault("creationflags", 0 if saves else subprocess.CREATE_NO_WINDOW)
            self.process = subprocess.Popen(command, env=env | {_VARIABLE: str(os.getpid())}, **options)
            if not saves:
                self._job = ctypes.c_void_p(_kernel32.CreateJobObjectW(None, None))
                limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two times
                limits[4] = _KILL_ON_JOB_CLOSE
                _kernel32.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
                _kernel32.AssignProcessToJobObject(self._job, ctypes.c_void_p(vars(self.process)["_handle"]))

        def cut(self) -> None:
            """Kill the child, with any compiler or linker that it started."""
            self.process.kill()
            if self._job:
                _kernel32.CloseHandle(self._job)
                self._job = ctypes.c_void_p()

    def hold(*, saves: bool) -> None:
        """The child's part. The parent's end starts a thread that only sleeps, and that thread's end kills."""
        if saves and _VARIABLE in os.environ:
            timer = _kernel32.CreateThread(None, 0, _kernel32.Sleep, _SAVE_MILLISECONDS, _SUSPENDED, None)
            _call_at_end_of(timer, _kernel32.TerminateProcess, _kernel32.GetCurrentProcess())
            if parent := _kernel32.OpenProcess(_SYNCHRONIZE, False, int(os.environ.pop(_VARIABLE))):
                _call_at_end_of(parent, _kernel32.ResumeThread, timer)
            else:  # it had already gone
                _kernel32.ResumeThread(timer)

    def _call_at_end_of(handle: int, function: object, argument: int) -> None:
        """A function in C needs no interpreter."""
        wait, pointer = ctypes.byref(ctypes.c_void_p()), ctypes.c_void_p
        _kernel32.RegisterWaitForSingleObject(wait, pointer(handle), function, pointer(argument), _FOR_EVER, _ONLY_ONCE)

    def run_in_console(command: list[str], env: dict[str, str]) -> int:
        """Stand by while a child has this process's console and signals."""
        for number in (signal.SIGINT, signal.SIGBREAK, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        return Tether(command, saves=False, env=env, creationflags=0).process.wait()

else:
    import fcntl
    import resource

    class Tether:
        """A pair of sockets. The child gets SIGIO when the parent's end closes."""

        def __init__(self, command: list[str], *, saves: bool, env: dict[str, str], **options: Any) -> None:
            self._own_end, far_end = socket.socketpair()
            with far_end:
                options |= {"env": env | {_VARIABLE: str(far_end.fileno())}, "pass_fds": [far_end.fileno()]}
                self.process = subprocess.Popen(command, start_new_session=not saves, **options)

        def cut(self) -> None:
            """Kill the child, with any compiler or linker that it started."""
            if self.process.poll() is None:
                with suppress(OSError):  # one that saves leads no group
                    os.killpg(self.process.pid, signal.SIGKILL)
                self.process.kill()
            self._own_end.close()

    def hold(*, saves: bool) -> None:
        """The child's part."""
        if not saves:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a driver's abort is an expected outcome
        if _VARIABLE not in os.environ:
            return
        end, libc = int(os.environ.pop(_VARIABLE)), ctypes.CDLL(None)
        # A handler in C needs no interpreter. alarm() takes the signal's number, 23 or 29, for its seconds.
        handler = libc.alarm if saves else libc._exit
        libc.signal(signal.SIGIO, handler)
        fcntl.fcntl(end, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(end, 1)
            handler(signal.SIGIO)  # the parent had already gone
