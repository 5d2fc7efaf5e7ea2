"""Runs under Windows' Python, and does to primeowl what the system and the user's other programs do."""

import _winapi
import ctypes
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from ctypes import wintypes
from pathlib import Path

import psutil

PRIMEOWL = str(Path(sys.executable).parents[1] / "primeowl.exe")
CONSOLE_EVENTS = {"ctrl-c": 0, "ctrl-break": 1, "close": 2, "shutdown": 6}
kernel32, user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")


def open_unshared(path):
    return _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)


def hold(*names):
    """Until standard input closes."""
    for name in names:
        open_unshared(name)
    print("held", flush=True)
    sys.stdin.read()


def scan():
    """As a virus scanner does: open every file for a moment, again and again, until standard input closes."""

    def until_done():
        chance = random.Random(1)
        while not done.is_set():
            held = []
            with suppress(OSError):
                for path in Path().rglob("*"):
                    with suppress(OSError):
                        if chance.random() < 0.5 and path.is_file():
                            held.append(open_unshared(path))
            time.sleep(0.05)
            for handle in held:
                _winapi.CloseHandle(handle)
            time.sleep(0.02)

    done = threading.Event()
    threading.Thread(target=until_done).start()
    print("scanning", flush=True)
    sys.stdin.read()
    done.set()


def end(how, cue, *flags):
    """Start primeowl, and end it once it has printed the cue. All of its processes must then go."""
    kernel32.SetConsoleCtrlHandler(None, False)  # a child inherits "ignore Ctrl-C"
    launcher = subprocess.Popen([PRIMEOWL, *flags], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    assert any(cue in line for line in launcher.stdout)
    (program,) = psutil.Process(launcher.pid).children()
    pids = [process.pid for process in (program, *program.children(recursive=True))]
    handles = [_winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid) for pid in pids]
    if how == "kill":
        program.kill()
    elif how == "log-off":
        window = user32.FindWindowW("primeowl", None)
        assert user32.SendMessageW(window, 0x11, 0, 0)  # WM_QUERYENDSESSION
        user32.SendMessageW(window, 0x16, 1, 0)  # WM_ENDSESSION
        kernel32.TerminateProcess(handles[0], 1)  # as Windows does when that returns
    else:
        # The console delivers an event as a new thread, which has the same address in every process.
        routine = ctypes.cast(ctypes.WinDLL("kernelbase").CtrlRoutine, wintypes.LPVOID)
        assert kernel32.CreateRemoteThread(handles[0], None, 0, routine, CONSOLE_EVENTS[how], 0, None)
    print(launcher.communicate()[0])
    assert _winapi.WaitForMultipleObjects(handles, True, 60_000) != _winapi.WAIT_TIMEOUT


def orphans():
    """Kill the parent of a probe and a worker that are stuck as a driver can be: in C, with the interpreter's lock."""
    parent = subprocess.Popen([sys.executable, __file__, "be_their_parent"], stdout=subprocess.PIPE)
    handles = [_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(parent.stdout.readline())) for _ in range(2)]
    assert _winapi.WaitForMultipleObjects(handles, False, 1000) == _winapi.WAIT_TIMEOUT
    parent.kill()
    assert _winapi.WaitForMultipleObjects(handles, True, 60_000) != _winapi.WAIT_TIMEOUT


def be_their_parent():
    from primeowl.system.children import Child

    for saves in (False, True):
        lines = [
            "import ctypes, os; from primeowl.system import children, tether",
            "tether._SAVE_MILLISECONDS = 100",
            f"children.Parent(saves={saves}).send(os.getpid())",
            "ctypes.PyDLL('kernel32').Sleep(10**6)",
        ]
        # The zip's Python imports nothing from outside itself, and timeit is a module that runs its arguments.
        Child("timeit", lines, on_message=lambda pid: os.write(1, b"%d\n" % pid), on_line=print, saves=saves)
    time.sleep(1000)


def restart():
    """Ask twice for a new process, as after a lost device."""
    from primeowl.system.restart import VARIABLE, Restart

    print(failures := int(os.environ.get(VARIABLE, 0)), flush=True)
    if failures < 2:
        Restart(failures + 1).carry_out()


def double_click():
    """Print the window's text once it waits for Enter."""
    launcher = subprocess.Popen([PRIMEOWL], creationflags=subprocess.CREATE_NEW_CONSOLE)
    text, count = ctypes.create_unicode_buffer(4000), wintypes.DWORD()
    while "Press Enter" not in text.value:
        time.sleep(0.2)
        assert launcher.poll() is None
        if Path("primeowl.log").exists():
            kernel32.FreeConsole()
            assert kernel32.AttachConsole(launcher.pid)
            screen = _winapi.CreateFile("CONOUT$", _winapi.GENERIC_READ, 3, 0, _winapi.OPEN_EXISTING, 0, 0)
            kernel32.ReadConsoleOutputCharacterW(screen, text, len(text) - 1, 0, ctypes.byref(count))
            kernel32.FreeConsole()
    assert launcher.poll() is None
    launcher.kill()
    print(ascii(" ".join(text.value.split())))


def stay_awake():
    from primeowl.system.desktop import kept_awake

    with kept_awake():
        print(f"{kernel32.SetThreadExecutionState(0) & 0xFFFFFFFF:x}")
    print(f"{kernel32.SetThreadExecutionState(0) & 0xFFFFFFFF:x}")


user32.GetDesktopWindow()  # which starts Wine's desktop
globals()[sys.argv[1]](*sys.argv[2:])
