"""The OpenCL engine's memory and readbacks."""

import pyopencl
import pytest

from primeowl.core.errors import DeviceError
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform import memory
from tests.kernels.plans import PLANS


@pytest.mark.parametrize("plan", [PLANS[index] for index in (0, 3, 4, 11)], ids=lambda plan: plan.spec)
def test_an_engine_takes_no_more_memory_than_its_plan_says(device, monkeypatch, plan):
    sizes, allocate = [], pyopencl.Buffer

    def counted(*arguments, **options):
        sizes.append((buffer := allocate(*arguments, **options)).size)
        return buffer

    monkeypatch.setattr(pyopencl, "Buffer", counted)
    engine = OpenCLEngine(device, plan, plan.max_exponent())
    assert sum(sizes) <= memory.engine_bytes(plan)
    sizes.clear()
    for _ in range(3):
        x, y = engine.new(3), engine.new(5)
        engine.mul(x, y)
        assert engine.get(x) == 15
        engine.free(x)
        engine.free(y)
    assert sizes == [plan.register_bytes] * 2


@pytest.mark.parametrize(("damaged_reads", "recovers"), [(2, True), (3, False)])
@pytest.mark.parametrize("damage", [lambda values: values.fill(0), lambda values: values.put(0, values[0] ^ 4)])
def test_a_damaged_readback_is_read_again(device, monkeypatch, damage, damaged_reads, recovers):
    engine = OpenCLEngine(device, PLANS[0], PLANS[0].max_exponent())
    reg, fetch, fetches = engine.new(12345), engine._stream._fetch, []

    def faulty_fetch(values, buffer):
        fetch(values, buffer)
        fetches.append(buffer)
        if len(fetches) <= 2 * damaged_reads and buffer is engine._transfer.number:
            damage(values)

    monkeypatch.setattr(engine._stream, "_fetch", faulty_fetch)
    if recovers:
        assert engine.get(reg) == 12345
    else:
        with pytest.raises(DeviceError, match="checksum"):
            engine.get(reg)
