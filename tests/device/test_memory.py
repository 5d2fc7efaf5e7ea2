"""What stage 2 may take of a device's memory."""

from types import SimpleNamespace

import pytest

from primeowl.device import memory
from tests.device.described import ARC, CPU_ON_POCL, H100, IRIS, RTX_4090

GIB = 1 << 30


@pytest.mark.parametrize(
    ("device", "free", "spare"),
    [
        (RTX_4090, 20, 19),  # a desktop has some, and is left more
        (RTX_4090, 2, 1),  # so has a game
        (H100, 78, 74.8),
        (H100, 999, 75.8),  # the driver speaks of the whole card, of which this is a part
        (RTX_4090, None, 17.2),
        (ARC, None, 7.6),
        (IRIS, None, 5),
        (CPU_ON_POCL, None, 5),
    ],
)
def test_others_are_left_room(monkeypatch, device, free, spare):
    monkeypatch.setattr(memory.nvml, "free_bytes", lambda device: free and free * GIB)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10 * GIB))
    assert memory.spare_bytes(device, own_bytes=GIB) / GIB == pytest.approx(spare)
