"""How much of a device's memory can be taken now. OpenCL itself only tells the total."""

from contextlib import suppress
from typing import cast

import psutil
import pyopencl as cl

from primeowl.device import nvml
from primeowl.device.discover import AMD, NVIDIA, Device

_LEAST_LEFT_BYTES, _LEFT_SHARE = 1 << 30, 0.04  # for a desktop's windows, and the driver
_UNKNOWN_SHARE = 0.8  # of a GPU's memory, where its driver does not say what is free
_HOST_SHARE = 0.5  # of the computer's available memory, where the device has no other


def spare_bytes(device: Device, own_bytes: int) -> int:
    """Beyond the `own_bytes` that this engine has already."""
    total = device.target.memory_bytes
    if not device.is_discrete:
        return min(int(psutil.virtual_memory().available * _HOST_SHARE), int(total * _UNKNOWN_SHARE) - own_bytes)
    free = nvml.free_bytes(device) if device.maker == NVIDIA else _amd_free(device) if device.maker == AMD else None
    free = int(total * _UNKNOWN_SHARE) - own_bytes if free is None else min(free, total - own_bytes)
    return free - max(_LEAST_LEFT_BYTES, int(total * _LEFT_SHARE))


def _amd_free(device: Device) -> int | None:
    with suppress(cl.Error):
        return cast(list[int], device.handle.get_info(cl.device_info.GLOBAL_FREE_MEMORY_AMD))[0] << 10
    return None
