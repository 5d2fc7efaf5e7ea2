"""What only the management library that comes with NVIDIA's driver tells."""

import ctypes
import sys
from contextlib import suppress

from primeowl.device.discover import Device
from primeowl.device.identity import with_domain


def free_bytes(device: Device) -> int | None:
    sizes = (ctypes.c_ulonglong * 3)()  # total, free, used
    return int(sizes[1]) if _ask(device, "nvmlDeviceGetMemoryInfo", sizes) else None


def takes_several_processes(device: Device) -> bool:
    """False in exclusive-process mode, and where that is not known."""
    mode = (ctypes.c_int * 1)()
    return _ask(device, "nvmlDeviceGetComputeMode", mode) and mode[0] == 0


def _ask(device: Device, function: str, answer: object) -> bool:
    with suppress(OSError, AttributeError):
        nvml = ctypes.CDLL("nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1")
        if nvml.nvmlInit_v2() == 0:
            handle, address = ctypes.c_void_p(), with_domain(device.pci)
            status = nvml.nvmlDeviceGetHandleByPciBusId_v2(address.encode(), ctypes.byref(handle))
            status = status or getattr(nvml, function)(handle, answer)
            nvml.nvmlShutdown()
            return not status
    return False
