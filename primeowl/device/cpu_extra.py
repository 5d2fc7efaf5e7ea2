"""Intel's CPU runtime, where pip puts the `cpu` extra. No loader knows of it there."""

import ctypes
import os
import site
import sys
from pathlib import Path


def library() -> Path | None:
    name = "Library/bin/intelocl64.dll" if sys.platform == "win32" else "lib/libintelocl.so"
    places = (Path(prefix, name) for prefix in (sys.prefix, site.getuserbase(), "/usr/local"))
    return next((path for path in places if os.access(path, os.R_OK)), None)


def lend_its_loader() -> None:
    """Windows has an OpenCL.dll only once a GPU's driver has brought one, and pyopencl cannot be imported without."""
    if sys.platform == "win32" and (path := library()):
        os.add_dll_directory(str(path.parent))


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
