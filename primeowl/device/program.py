"""Build OpenCL programs, and keep their binaries."""

import warnings
from collections.abc import Sequence
from contextlib import suppress

import pyopencl as cl

from primeowl.core.errors import DeviceError, NoAccessError
from primeowl.device import cache
from primeowl.device.discover import Device

_BINARIES = "binaries"


class BuildError(DeviceError):
    """The driver's compiler refused a program."""

    def __init__(self, log: str) -> None:
        errors = [line.strip() for line in log.splitlines() if "error" in line.lower()]
        super().__init__("the kernels do not build" + (f" ({errors[0][:200]})" if errors else ""))
        self.log = log


def require_access(device: Device) -> None:
    try:
        cl.Context([device.handle])
    except cl.Error as error:
        raise NoAccessError(f"its driver refuses a context, as when another process holds it ({error})") from error


def program_key(device: Device, source: str, options: Sequence[str]) -> str:
    return cache.key_of(device.fingerprint, _option_text(device, options), source)


def is_worth_building(device: Device, source: str, options: Sequence[str]) -> bool:
    """Whether building it now would put it in the cache for later."""
    return device.platform != "pocl" and not cache.load(_BINARIES, program_key(device, source, options))


def build(context: cl.Context, device: Device, source: str, options: Sequence[str]) -> cl.Program:
    """The built program. A driver's compiler may abort the process, so a new source is first built in a child."""
    # pocl has a cache of its own, and asking it for a binary compiles every kernel a second time.
    if device.platform == "pocl":
        return _compile(cl._cl._Program(context, source), device, options)
    key = program_key(device, source, options)
    if binary := cache.load(_BINARIES, key):
        with suppress(cl.Error, BuildError):
            return _compile(cl._cl._Program(context, [device.handle], [binary]), device, options)
    program = _compile(cl._cl._Program(context, source), device, options)
    with suppress(cl.Error):
        program.all_kernels()  # some drivers abort only here, and the cache must hold no such program
        cache.store(_BINARIES, key, bytes(program.binaries[program.devices.index(device.handle)]))
    return program


def _compile(program: cl._cl._Program, device: Device, options: Sequence[str]) -> cl.Program:
    """Takes pyopencl's bare program, since its wrapper adds a second cache and leaves failed sources on disk."""
    try:
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program.build(_option_text(device, options).encode(), [device.handle])
    except cl.Error as error:
        raise BuildError(str(error)) from error
    return cl.Program(program)


def _option_text(device: Device, options: Sequence[str]) -> str:
    common = ["-w"]  # some compilers print their warnings
    if device.platform == "rusticl":
        # By default it leaves all optimising to Mesa, which takes minutes over these kernels. Mesa 25.0 also
        # miscompiles `array[i] = f()` for a struct in a loop, and LLVM's optimiser removes that pattern.
        # Mesa 22.3 aborts the process over the hint not to unroll the convolution's loop.
        common += ["-O2", "-DNO_SWEEP_HINT"]
    return " ".join([*common, *options])
