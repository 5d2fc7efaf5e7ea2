"""Windows' console and session: who shares the one, and when either ends."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

WINDOW_CLASS = "primeowl"
_CTRL_CLOSE_EVENT = 2  # log-off and shutdown have higher numbers; Ctrl-C and Ctrl-Break are signals
_WM_CLOSE, _WM_ENDSESSION = 0x10, 0x16
_QUERY_LIMITED_INFORMATION = 0x1000
_FIRST_TO_SHUT_DOWN = 0x3FF
_LONGEST_SAVE_SECONDS = 60

_WindowProcedure = ctypes.WINFUNCTYPE(wintypes.LPARAM, wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM)
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
_kernel32, _user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")
_callbacks: list[object] = []  # ctypes frees one that nothing refers to


class _WindowClass(ctypes.Structure):
    _fields_ = (
        ("style", wintypes.UINT),
        ("procedure", _WindowProcedure),
        ("extra_bytes", ctypes.c_int * 2),
        ("instance_icon_cursor_brush_menu", wintypes.HANDLE * 5),
        ("name", wintypes.LPCWSTR),
    )


def programs_on_console() -> set[str]:
    """Their files' names, in lower case."""
    pids, names = (wintypes.DWORD * 64)(), set()
    for pid in pids[: _kernel32.GetConsoleProcessList(pids, len(pids))]:
        path = ctypes.create_unicode_buffer(32768)
        process = _kernel32.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)
        _kernel32.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(wintypes.DWORD(len(path))))
        _kernel32.CloseHandle(process)
        names.add(Path(path.value).name.lower())
    return names


def on_session_end(request_stop: Callable[[], None]) -> None:
    """Windows ends the process as soon as a handler returns, so these stay until the process has saved and exits."""

    def stop_and_stay() -> None:
        request_stop()
        time.sleep(_LONGEST_SAVE_SECONDS)

    def on_console_event(event: int) -> bool:
        if event >= _CTRL_CLOSE_EVENT:
            stop_and_stay()
        return False

    def on_message(window: int, message: int, first: int, second: int) -> int:
        if message == _WM_CLOSE or (message == _WM_ENDSESSION and first):  # taskkill sends the former
            stop_and_stay()
        return int(_WindowProcedure(("DefWindowProcW", _user32))(window, message, first, second))

    _callbacks.extend([handler := _ConsoleHandler(on_console_event), procedure := _WindowProcedure(on_message)])
    _kernel32.SetConsoleCtrlHandler(handler, True)
    _kernel32.SetProcessShutdownParameters(_FIRST_TO_SHUT_DOWN, 0)  # before a launcher, whose end would be ours
    # A process that has loaded user32, as GPU drivers do, hears of log-off and shutdown only through a window.
    window_class = _WindowClass(procedure=procedure, name=WINDOW_CLASS)
    threading.Thread(target=_keep_hidden_window, args=(window_class,), name="window", daemon=True).start()


def _keep_hidden_window(window_class: _WindowClass) -> None:
    _user32.RegisterClassW(ctypes.byref(window_class))
    if _user32.CreateWindowExW(0, WINDOW_CLASS, WINDOW_CLASS, 0, 0, 0, 0, 0, None, None, None, None):
        message = ctypes.byref(wintypes.MSG())
        while _user32.GetMessageW(message, None, 0, 0) > 0:
            _user32.DispatchMessageW(message)
