"""Devices as their drivers describe them, for machines that the tests do not have."""

from dataclasses import replace

from primeowl.device.discover import AMD, INTEL, NVIDIA, Device
from primeowl.transform.target import Target


def _device(name, platform, *, maker=0, kind, units, mhz, gib, vendor="other", architecture="", fp64=True, **rest):
    is_slow = kind != "cpu" and architecture not in ("sm_90", "gfx906")
    target = Target(vendor, kind != "cpu", architecture, units, 256, 32768, gib << 30, gib << 28, fp64, 1, is_slow)
    return Device(None, 0, name, platform, "1.0", target, maker, kind == "discrete", mhz, **rest)


def _nvidia(name, **facts):
    return _device(name, "NVIDIA CUDA", maker=NVIDIA, kind="discrete", vendor="nvidia", **facts)


def _rocm(name, **facts):
    return _device(name, "AMD Accelerated Parallel Processing", maker=AMD, vendor="amd", **facts)


H100 = _nvidia("H100", units=132, mhz=1980, gib=80, architecture="sm_90", pci="1a:00.0")
RTX_4090 = _nvidia("RTX 4090", units=128, mhz=2520, gib=24, architecture="sm_89", pci="01:00.0", uid="0123abcd" * 4)
GTX_1050 = _nvidia("GTX 1050", units=5, mhz=1455, gib=2, architecture="sm_61", pci="02:00.0")
RADEON_VII = _rocm("Radeon VII", kind="discrete", units=60, mhz=1800, gib=16, architecture="gfx906", pci="0c:00.0")
RX_7900 = _rocm("RX 7900 XTX", kind="discrete", units=48, mhz=2500, gib=24, architecture="gfx1100", pci="0d:00.0")
RADEON_VII_ON_RUSTICL = _device("AMD Radeon VII", "rusticl", maker=AMD, kind="discrete", units=60, mhz=2000, gib=16)
ARC = _device("Arc B580", "Intel(R) OpenCL Graphics", maker=INTEL, kind="discrete", units=160, mhz=2850, gib=12)
IRIS = _device(
    "Iris Xe", "Intel(R) OpenCL Graphics", maker=INTEL, kind="integrated", units=96, mhz=1400, gib=48, fp64=False
)
CPU_ON_POCL = _device("pthread-znver4", "pocl", kind="cpu", units=128, mhz=5000, gib=512)
CPU_ON_INTEL = _device("Ryzen", "Intel(R) OpenCL", kind="cpu", units=128, mhz=0, gib=512)
CPU_ON_RUSTICL = _device("llvmpipe", "rusticl", kind="cpu", units=8, mhz=300, gib=2, fp64=False)
OLD_CARD = _device("Tahiti", "Clover", maker=AMD, kind="discrete", units=999, mhz=999, gib=3, problem="OpenCL C 1.1")


def machine(*devices):
    return [replace(device, number=number) for number, device in enumerate(devices)]
