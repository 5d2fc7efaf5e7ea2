"""The OpenCL loader's own functions, for what pyopencl does not offer."""

import ctypes
import functools
import sys
from collections.abc import Callable

import pyopencl as cl


@functools.cache
def loader_function(name: str) -> Callable[..., int] | None:
    """None where there is no such library, as on Windows without a GPU's driver."""
    try:
        return ctypes.CDLL("OpenCL" if sys.platform == "win32" else cl._cl.__file__)[name]
    except (OSError, AttributeError):
        return None
