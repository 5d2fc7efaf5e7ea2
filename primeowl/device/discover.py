"""The OpenCL devices of this machine, and what each can do."""

import functools
import logging
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pyopencl as cl

from primeowl.core.errors import NoAccessError
from primeowl.device import drivers, identity
from primeowl.transform.target import Target

log = logging.getLogger(__name__)

NVIDIA, AMD, INTEL = 0x10DE, 0x1002, 0x8086  # PCI vendor ids

# The GPUs whose FP64 has a quarter of FP32's rate or more, by architecture or name. No driver tells. An unknown one
# counts as slow: that mistake costs a factor of about two until tuning mends it, and the other a factor of ten.
_FAST_FP64 = re.compile(r"\b(sm_(37|60|70|80|90|100)|gfx9(06|08|0a|4.|50)|vega20|Data Center GPU Max)\b")
_discovering = threading.Lock()  # the loader's variables are set for the moment, in the whole process


@dataclass(frozen=True)
class Device:
    """One processor as one driver shows it."""

    handle: cl.Device = field(compare=False, repr=False)
    number: int  # what -device takes
    name: str
    platform: str
    version: str  # of the driver
    target: Target
    maker: int = 0  # the PCI vendor id
    is_discrete: bool = False
    clock_mhz: int = 0
    pci: str = ""
    uid: str = ""
    problem: str = ""  # why the kernels cannot run here, as far as its description tells

    @property
    def driver(self) -> str:
        return f"{self.platform} {self.version}"

    @property
    def fingerprint(self) -> str:
        """Changes whenever the same source might give another binary or another speed."""
        variables = [os.environ.get(name, "") for name in drivers.CODE_VARIABLES]
        return "|".join([self.name, self.driver, self.target.architecture, str(self.target.compute_units), *variables])

    def __getstate__(self) -> dict[str, object]:
        """A handle means nothing in another process, which calls find_again()."""
        return vars(self) | {"handle": None}

    def __str__(self) -> str:
        return f"device {self.number} ({self.name}, {self.driver})"


def find_devices() -> list[Device]:
    """Every device of every driver, GPUs first, numbered alike at every start."""
    with _discovering:
        return list(_devices())


def find_again(device: Device) -> Device:
    for listed in find_devices():
        if (listed.number, listed.name) == (device.number, device.name):
            return replace(device, handle=listed.handle)
    raise NoAccessError("its driver no longer lists it")


@functools.cache
def _devices() -> tuple[Device, ...]:
    handles: list[cl.Device] = []
    for platform in sorted(drivers.load_platforms(), key=lambda platform: (platform.name, platform.version)):
        try:
            handles += platform.get_devices()
        except cl.Error as error:
            log.debug("%s lists no device: %s", platform.name, error)
    devices: list[Device] = []
    for handle in sorted(handles, key=lambda handle: not _is_gpu(handle)):
        try:
            devices.append(_describe(handle, len(devices)))
        except cl.Error as error:
            log.warning("Ignoring a device whose driver cannot describe it: %s", error)
    return tuple(devices)


def _describe(handle: cl.Device, number: int) -> Device:
    pci, name, shares_host_memory = identity.pci_address(handle), handle.name, False
    with suppress(cl.Error):  # AMD's driver gives the architecture as the name, and the product in a query of its own
        name = ("cl_amd_device_attribute_query" in handle.extensions and handle.board_name_amd) or name
    with suppress(cl.Error):  # the query is deprecated
        shares_host_memory = bool(handle.host_unified_memory)
    return Device(
        handle=handle,
        number=number,
        name=" ".join(name.split()),
        platform="pocl" if handle.platform.name == drivers.POCL else handle.platform.name.strip(),
        version=handle.driver_version.strip(),
        target=_target(handle),
        maker=handle.vendor_id,
        is_discrete=_is_gpu(handle) and not shares_host_memory,
        clock_mhz=handle.max_clock_frequency,
        pci=pci,
        uid=identity.unique_id(handle, pci),
        problem=_problem(handle),
    )


def _target(handle: cl.Device) -> Target:
    # A vendor's assembly needs that vendor's compiler: the same card under rusticl is "other".
    extensions = handle.extensions.split()
    gfx = re.search(r"gfx[0-9a-f]+", handle.name)
    vendor, architecture = "other", gfx[0] if gfx else ""
    if _is_gpu(handle) and "cl_nv_device_attribute_query" in extensions:
        vendor, architecture = "nvidia", f"sm_{handle.compute_capability_major_nv}{handle.compute_capability_minor_nv}"
    elif _is_gpu(handle) and "cl_amd_device_attribute_query" in extensions:
        vendor = "amd"
    return Target(
        vendor=vendor,
        is_gpu=_is_gpu(handle),
        architecture=architecture,
        compute_units=handle.max_compute_units,
        max_group=min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
        local_bytes=handle.local_mem_size,
        memory_bytes=max(handle.global_mem_size, handle.max_mem_alloc_size),  # rusticl may report a total of 0
        max_buffer_bytes=handle.max_mem_alloc_size,
        has_fp64="cl_khr_fp64" in extensions,
        vector_doubles=max(1, handle.native_vector_width_double),
        has_slow_fp64=_is_gpu(handle) and not _FAST_FP64.search(f"{architecture} {handle.name}"),
        # Intel's CPU runtime leaves that flag out too, but has the instruction.
        has_slow_fma=handle.platform.name == "rusticl" and not handle.single_fp_config & cl.device_fp_config.FMA,
    )


def _is_gpu(handle: cl.Device) -> bool:
    """A simulator claims to be every type at once."""
    return bool(handle.type & cl.device_type.GPU) and not handle.type & cl.device_type.CPU


def _problem(handle: cl.Device) -> str:
    language = re.search(r"(\d+)\.(\d+)", handle.opencl_c_version)
    if not handle.available:
        return "its driver reports it as unavailable"
    if not handle.compiler_available:
        return "its driver has no compiler"
    if language and (int(language[1]), int(language[2])) < (1, 2):
        return f"its driver has OpenCL C {language[0]}, and the kernels need 1.2"
    if handle.profile != "FULL_PROFILE" and "cles_khr_int64" not in handle.extensions:
        return "it has no 64-bit integers"
    if not handle.endian_little:
        return "it is big-endian"
    return ""
