"""Intel's CPU runtime, where pip puts the `cpu` extra. No loader knows of it there."""

import ctypes
import os
import site
import sys
from pathlib import Path


def library() -> Path | None:
    name = "Library/bin/intelocl64.dll" if sys.platform == "win32" else "lib/libintelocl.so"
    places = (Path(prefix, name) for prefix in (sys.prefix, site.getuserbase(), "/usr/local"))
    path = next((path for path in places if os.access(path, os.R_OK)), None)
    if sys.platform == "win32" and path and not str(path).isascii():  # under such a name it offers no device
        short_name = ctypes.create_unicode_buffer(1024)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path.parent), short_name, len(short_name)):
            return Path(short_name.value, path.name)
    return path


def platform_addresses() -> list[int]:
    """Ask it as a loader would. In an elevated process, Windows's loader takes drivers only from the registry."""
    if not (path := library()):
        return []
    try:
        look_up = ctypes.CDLL(str(path)).clGetExtensionFunctionAddress
    except OSError:
        return []
    look_up.restype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint, ctypes.c_void_p, ctypes.c_void_p)
    platform = ctypes.c_void_p()
    look_up(b"clIcdGetPlatformIDsKHR")(1, ctypes.byref(platform), None)
    return [platform.value] if platform.value else []
