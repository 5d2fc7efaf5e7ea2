"""Make the installed OpenCL drivers visible. A variable that the user has set is never changed."""

import atexit
import ctypes
import functools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
import pyopencl as cl

from primeowl.device import cpu_extra

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
NVIDIA_LIBRARY = "libnvidia-opencl.so.1"  # containers often have it without an .icd file
POCL = "Portable Computing Language"

# These change the code that a driver generates, so they are part of a device's fingerprint.
CODE_VARIABLES = ("POCL_WORK_GROUP_METHOD", "POCL_EXTRA_BUILD_FLAGS", "RUSTICL_FEATURES", "PYOPENCL_BUILD_OPTIONS")

_RUSTICL_DEFAULTS = {
    "RUSTICL_ENABLE": "radeonsi,iris,nouveau,asahi,panfrost,freedreno,llvmpipe",
    "RUSTICL_FEATURES": "fp64",
}
_FIRST_POCL_NEEDING_CBS = 7


def load_platforms() -> list[cl.Platform]:
    """Every driver, once. The ICD loader reads its variables only at the first call in a process."""
    for name, value in _RUSTICL_DEFAULTS.items():
        os.environ.setdefault(name, value)
    with loader_variables() as variables:
        os.environ.update(variables)
        try:
            platforms = cl.get_platforms()
        except cl.Error:
            platforms = []
        finally:
            for name in variables:
                del os.environ[name]
    if sys.platform == "win32" and variables:
        platforms += map(cl.Platform.from_int_ptr, cpu_extra.platform_addresses())
    for platform in platforms:
        if platform.name == POCL:
            _prepare_pocl(platform.version)
    return list(dict.fromkeys(platforms))


@contextmanager
def loader_variables() -> Iterator[dict[str, str]]:
    """Variables under which an ICD loader sees the unregistered drivers beside the registered ones."""
    if any(os.environ.get(name) for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH")):
        yield {}
        return
    with ExitStack() as cleanup:
        # Every Linux loader reads a folder of .icd files; only the newer ones, and Windows's, read a list.
        variables = {"OCL_ICD_FILENAMES": os.pathsep.join(_unregistered_libraries())}
        with suppress(OSError):
            if sys.platform == "linux":
                vendors = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="primeowl-icd-"))
                for number, library in enumerate(dict.fromkeys(_registered_libraries() + _unregistered_libraries())):
                    Path(vendors, f"{number}.icd").write_text(library + "\n")
                variables = {"OCL_ICD_VENDORS": vendors}
        yield variables


@functools.cache
def loader_function(name: str) -> Callable[..., int] | None:
    """For what pyopencl does not offer. None where there is no loader, as on Windows without a GPU's driver."""
    try:
        return ctypes.CDLL("OpenCL" if sys.platform == "win32" else cl._cl.__file__)[name]
    except (OSError, AttributeError):
        return None


def _registered_libraries() -> list[str]:
    folders = (SYSTEM_VENDORS, Path(sys.prefix, "etc/OpenCL/vendors"))  # the second is conda's
    files = [file for folder in folders for file in sorted(folder.glob("*.icd")) if os.access(file, os.R_OK)]
    return [file.read_text(errors="replace").strip() for file in files]


def _unregistered_libraries() -> list[str]:
    """The loader skips a library that is not there."""
    return [NVIDIA_LIBRARY, *map(str, filter(None, [cpu_extra.library()]))]


def _prepare_pocl(version: str) -> None:
    release = re.search(r"pocl (\d+)", version, re.IGNORECASE)
    if release and int(release[1]) >= _FIRST_POCL_NEEDING_CBS:
        os.environ.setdefault("POCL_WORK_GROUP_METHOD", "cbs")  # its default miscompiles barriers
    if "POCL_CACHE_DIR" not in os.environ and not _can_write_in(platformdirs.user_cache_path("pocl")):
        # pocl offers no device without a folder to compile in.
        scratch = Path(tempfile.gettempdir(), f"primeowl-pocl-{os.urandom(8).hex()}")
        if _can_write_in(scratch):
            os.environ["POCL_CACHE_DIR"] = str(scratch)
            atexit.register(shutil.rmtree, scratch, ignore_errors=True)


def _can_write_in(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(1 << 20))
    except OSError:
        return False
    return True
