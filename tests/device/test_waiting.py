import threading
import time
from types import SimpleNamespace

import pyopencl as cl
import pytest

from primeowl.core.errors import DeviceError, DeviceHungError
from primeowl.device import waiting

COMPLETE = cl.command_execution_status.COMPLETE


@pytest.fixture
def gate(pocl):
    return cl.UserEvent(cl.Context([pocl.handle]))


def test_wait_returns_once_the_work_is_done(pocl, gate):
    work = cl.enqueue_marker(cl.CommandQueue(gate.context), wait_for=[gate])
    threading.Timer(0.1, gate.set_status, [COMPLETE]).start()
    waiting.wait(work, pocl)
    assert work.command_execution_status == COMPLETE


def test_work_that_never_ends_is_a_hung_device(pocl, gate, monkeypatch):
    monkeypatch.setattr(waiting, "CPU_LIMIT_SECONDS", 0.1)
    work = cl.enqueue_marker(cl.CommandQueue(gate.context), wait_for=[gate])
    with pytest.raises(DeviceHungError, match="No answer from device"):
        waiting.wait(work, pocl)
    gate.set_status(COMPLETE)


def test_the_watchdog_also_covers_the_thread_lent_to_intels_runtime(intel, monkeypatch):
    monkeypatch.setattr(waiting, "CPU_LIMIT_SECONDS", 0.1)
    context = cl.Context([intel.handle])
    gate, queue = cl.UserEvent(context), cl.CommandQueue(context)
    work = cl.enqueue_marker(queue, wait_for=[gate])
    with pytest.raises(DeviceHungError):
        waiting.wait(work, intel)
    gate.set_status(COMPLETE)
    monkeypatch.undo()
    waiting.wait(work, intel)
    assert work.command_execution_status == COMPLETE


def test_no_lent_thread_outlives_a_wait(intel):
    slow_to_wake = SimpleNamespace(command_queue=None, command_execution_status=COMPLETE, wait=lambda: time.sleep(0.05))
    before = set(threading.enumerate())
    waiting.wait(slow_to_wake, intel)
    assert set(threading.enumerate()) <= before


def test_work_that_fails_is_an_error(pocl, gate):
    gate.set_status(-5)
    with pytest.raises(DeviceError, match="error -5"):
        waiting.wait(gate, pocl)


def test_a_suspended_machine_is_not_a_hung_device(monkeypatch):
    readings = iter([0.0, 0.5, 30_000.0])
    monkeypatch.setattr(waiting, "time", SimpleNamespace(monotonic=lambda: next(readings)))
    stopwatch = waiting.Stopwatch()
    assert stopwatch.read() == 0.5
    assert stopwatch.read() < waiting.GPU_LIMIT_SECONDS
