"""The child's side of a probe: a pickled request, then a stage for each line on standard input."""

import ctypes
import json
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import replace

from primeowl.core.errors import DeviceError
from primeowl.device.discover import find_devices
from primeowl.device.program import BuildError
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import check_operations, time_squaring
from primeowl.engine.select.probe import REPLY_MARK, Request

_PR_SET_PDEATHSIG = 1
_LONGEST_FAULT = 300


def main() -> None:
    _prepare_to_die()
    request: Request = pickle.load(sys.stdin.buffer)
    allowed = threading.Semaphore(0)
    threading.Thread(target=_follow_parent, args=(allowed,), daemon=True).start()
    try:
        allowed.acquire()
        for seconds in _stages(request):
            _reply(seconds=seconds)
            allowed.acquire()
    except Exception as error:
        print(error.log if isinstance(error, BuildError) else traceback.format_exc())
        _reply(fault=(str(error) or type(error).__name__).splitlines()[0][:_LONGEST_FAULT])
    os._exit(0)  # releasing a sick device may block


def _stages(request: Request) -> Iterator[float]:
    wanted = (request.device_number, request.device_name)
    device = next((device for device in find_devices() if (device.number, device.name) == wanted), None)
    if device is None:
        raise DeviceError("its driver no longer lists it")
    engine = OpenCLEngine(replace(device, target=request.target), request.plan, request.exponent)
    yield 0.0
    check_operations(engine)
    yield 0.0
    yield time_squaring(engine)


def _reply(*, seconds: float = 0.0, fault: str = "") -> None:
    sys.stdout.flush()
    os.write(sys.stdout.fileno(), f"{REPLY_MARK}{json.dumps({'seconds': seconds, 'fault': fault})}\n".encode())


def _follow_parent(allowed: threading.Semaphore) -> None:
    for _ in sys.stdin.buffer:
        allowed.release()
    os._exit(1)


def _prepare_to_die() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is an expected outcome here
        # _follow_parent cannot run while a stuck driver holds the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    main()
