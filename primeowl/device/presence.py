"""Notice that a GPU which has worked on this machine is not listed, as while its driver starts or is reset."""

import platform
import time
from collections.abc import Sequence

from primeowl.device import cache
from primeowl.device.discover import Device, find_devices
from primeowl.system.background import BackgroundCall

_GPUS = "gpus"
_MEMORY_SECONDS = 30 * 24 * 3600  # after which it was surely taken out
_LISTING_SECONDS = 60.0


def note_working(device: Device, listed: Sequence[Device]) -> None:
    if device.target.is_gpu and _rank([device]) == _rank(listed) and not missing_gpu(listed):
        cache.store_json(_GPUS, _key(), [device.name, _rank([device]), time.time()])


def missing_gpu(listed: Sequence[Device]) -> str:
    """Its name, or "". A discrete card may take another's place, but an integrated one may not."""
    name, rank, seen_at = cache.load_json(_GPUS, _key()) or ("", 0, 0)
    return str(name) if rank > _rank(listed) and time.time() - seen_at < _MEMORY_SECONDS else ""


def is_back() -> bool:
    """The drivers list their devices only once in a process, so a child looks."""
    looking = BackgroundCall("listing the devices", _lists_every_gpu)
    try:
        return bool(looking.result(_LISTING_SECONDS))
    finally:
        looking.cancel()


def _lists_every_gpu() -> bool:
    return not missing_gpu(find_devices())


def _rank(devices: Sequence[Device]) -> int:
    return max((device.target.is_gpu + device.is_discrete for device in devices if not device.problem), default=0)


def _key() -> str:
    return cache.key_of(platform.node())  # a cluster's nodes share the cache
