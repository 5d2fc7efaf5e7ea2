"""The request that registers this computer."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from primeowl.core.version import __version__
from primeowl.primenet.protocol import LONGEST_NAME
from primeowl.primenet.state import Account
from primeowl.work.primenet import Params

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")
_LIKELY_MHZ = range(100, 20_000)


def registration(account: Account, user: str, computer: str) -> Params:
    threads = os.cpu_count() or 1
    cores = psutil.cpu_count(logical=False) or threads
    system = {"Darwin": "Mac OS X 64-bit"}.get(platform.system(), f"{platform.system()}64")
    model = account.device or platform.machine()
    return {
        "t": "uc",
        "hg": account.hardware_id,
        "a": f"{system},primeowl,v{__version__}",
        "c": model[:64] if len(model) >= 8 else f"{model} processor",
        "f": "OpenCL",
        "L1": _cache_kib("index0", usual=32),
        "L2": _cache_kib("index2", usual=512),
        "np": cores,
        "hp": max(1, threads // cores),
        "m": psutil.virtual_memory().total >> 20,
        "s": _mhz(usual=1000),
        "h": 24,
        "r": 1000,
        "u": user,
        **({"cn": computer[:LONGEST_NAME]} if computer else {}),
    }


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
