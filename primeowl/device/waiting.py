"""Wait for a device without spinning a core, and not for ever."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import pyopencl as cl

from primeowl.core.errors import DeviceError, DeviceHungError
from primeowl.device.discover import Device

GPU_LIMIT_SECONDS = 60.0
CPU_LIMIT_SECONDS = 600.0  # a CPU runtime may compile at the first launch, and take many seconds over one squaring

_SHORTEST_PAUSE, _LONGEST_PAUSE = 50e-6, 2e-3
_PAUSE_SHARE = 1 / 25  # of the time waited so far: the most that oversleeping adds
_LONGEST_TICK = 1.0


class Stopwatch:
    """Time spent polling. A long gap between readings is a suspended machine or process, and hardly counts."""

    def __init__(self) -> None:
        self._last_reading = time.monotonic()
        self._seconds = 0.0

    def read(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._last_reading, _LONGEST_TICK)
        self._last_reading = now
        return self._seconds


def _lend_a_thread(event: cl.Event) -> Callable[[float], None]:
    """Intel's CPU runtime leaves one core to whichever thread blocks in it. Returns a sleep that ends with the work."""

    def block() -> None:
        with suppress(cl.Error):  # the event's status tells
            event.wait()

    thread = threading.Thread(target=block, daemon=True)
    thread.start()
    return thread.join


def wait(event: cl.Event, device: Device, *, more_queued: bool = False) -> None:
    """Return once `event` is complete. Polls, because finish() spins a core on NVIDIA and cannot time out.

    With `more_queued`, oversleeping does not idle the device, so it polls less often.
    """
    limit = GPU_LIMIT_SECONDS if device.target.is_gpu else CPU_LIMIT_SECONDS
    stopwatch, shortest = Stopwatch(), _LONGEST_PAUSE / 4 if more_queued else _SHORTEST_PAUSE
    try:
        if (queue := event.command_queue) is not None:
            queue.flush()
        lends = device.platform.startswith("Intel") and not device.target.is_gpu
        pause = _lend_a_thread(event) if lends else time.sleep
        while (status := event.command_execution_status) > cl.command_execution_status.COMPLETE:
            waited = stopwatch.read()
            if waited > limit:
                raise DeviceHungError(f"No answer from {device} for {limit:g} s. Check its cooling, clocks and driver.")
            pause(min(max(waited * _PAUSE_SHARE, shortest), _LONGEST_PAUSE))
        if lends:
            pause(_LONGEST_TICK)  # a thread still inside the driver aborts an interpreter that exits
    except cl.Error as error:
        raise DeviceError(f"Lost {device}: {error}") from error
    if status < 0:
        raise DeviceError(f"Work failed on {device} with OpenCL error {status}")
