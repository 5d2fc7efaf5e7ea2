"""Which physical card a device is: its PCI address and unique id."""

import ctypes
import re
import struct
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from primeowl.device.drivers import loader_function

_DEVICE_UUID_KHR = 0x106A
_DEVICE_PCI_BUS_INFO_KHR = 0x410F


def pci_address(handle: cl.Device) -> str:
    """As lspci prints it, such as "0c:00.0"; "" when the driver does not say."""
    extensions = handle.extensions.split()
    with suppress(cl.Error):
        if "cl_khr_pci_bus_info" in extensions and (info := _query_16_bytes(handle, _DEVICE_PCI_BUS_INFO_KHR)):
            return _format_pci(*struct.unpack("4I", info))
        if "cl_nv_device_attribute_query" in extensions:
            return _format_pci(0, handle.pci_bus_id_nv, *divmod(handle.pci_slot_id_nv, 8))
        if "cl_amd_device_attribute_query" in extensions:
            topology = handle.topology_amd
            return _format_pci(0, topology.bus & 0xFF, topology.device, topology.function)
    return ""


def parse_pci(text: str) -> str | None:
    """The user's [domain:]bus:device.function in the form of pci_address(); None when malformed."""
    fields = re.fullmatch(r"(?:([0-9a-f]+):)?([0-9a-f]+):([0-9a-f]+)(?:\.([0-7]))?", text.strip().lower())
    return _format_pci(*(int(field or "0", 16) for field in fields.groups())) if fields else None


def with_domain(pci: str) -> str:
    return pci if pci.count(":") == 2 else f"0000:{pci}"


def unique_id(handle: cl.Device, pci: str) -> str:
    """amdgpu's serial number, which is what gpuowl's -uid takes, else the driver's UUID, else ""."""
    try:
        return Path("/sys/bus/pci/devices", with_domain(pci), "unique_id").read_text().strip()
    except OSError:
        uuid = _query_16_bytes(handle, _DEVICE_UUID_KHR) if "cl_khr_device_uuid" in handle.extensions else None
        return uuid.hex() if uuid and any(uuid) else ""


def parse_uid(text: str) -> str:
    """Also accepts a UUID as nvidia-smi prints it."""
    return text.strip().lower().removeprefix("gpu-").removeprefix("0x").replace("-", "")


def _format_pci(domain: int, bus: int, device: int, function: int) -> str:
    return (f"{domain:04x}:" if domain else "") + f"{bus:02x}:{device:02x}.{function:x}"


def _query_16_bytes(handle: cl.Device, query: int) -> bytes | None:
    """pyopencl does not know these queries."""
    if not (get_info := loader_function("clGetDeviceInfo")):
        return None
    answer = ctypes.create_string_buffer(16)
    status = get_info(ctypes.c_void_p(handle.int_ptr), ctypes.c_uint(query), ctypes.c_size_t(16), answer, None)
    return answer.raw if status == 0 else None
