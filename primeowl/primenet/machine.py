"""What registration says about this computer."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from primeowl.primenet.protocol import Machine

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_LIKELY_MHZ = range(100, 20_000)


def describe(device_name: str) -> Machine:
    threads = os.cpu_count() or 1
    cores = psutil.cpu_count(logical=False) or threads
    return Machine(
        model=device_name or platform.machine(),
        features="OpenCL",
        system={"Darwin": "Mac OS X 64-bit"}.get(platform.system(), f"{platform.system()}64"),
        level_1_kib=_cache_kib("index0", usual=32),
        level_2_kib=_cache_kib("index2", usual=512),
        cores=cores,
        threads_per_core=max(1, threads // cores),
        memory_mib=psutil.virtual_memory().total >> 20,
        mhz=_mhz(usual=1000),
    )


def _cache_kib(name: str, usual: int) -> int:
    """PrimeNet demands a size, which only Linux gives."""
    with suppress(OSError, ValueError):
        return int((_CACHES / name / "size").read_text().strip().removesuffix("K"))
    return usual


def _mhz(usual: int) -> int:
    """Many virtual and ARM machines do not say. On Apple's, psutil may raise anything, or give 4 MHz."""
    with suppress(Exception):
        if (clock := psutil.cpu_freq()) and (mhz := round(clock.max or clock.current)) in _LIKELY_MHZ:
            return mhz
    return usual
