"""The child's side of a probe: a request, and then a step for each message."""

import os
import traceback
from collections.abc import Iterator
from dataclasses import replace

from primeowl.core.errors import DeviceHungError
from primeowl.device.discover import find_devices
from primeowl.device.program import BuildError, NoAccessError, require_access
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import WrongAnswerError, check_operations, time_squaring
from primeowl.engine.select.probe import Blame, ProbeRequest, Trial
from primeowl.system.children import Parent

_LONGEST_FAULT = 300
_BLAMES = {
    NoAccessError: Blame.ACCESS,
    BuildError: Blame.COMPILER,
    WrongAnswerError: Blame.KERNELS,
    DeviceHungError: Blame.KERNELS,
}


def main() -> None:
    parent = Parent()
    request: ProbeRequest = parent.receive()
    try:
        parent.receive()
        for seconds in _steps(request):
            parent.send(Trial(seconds))
            parent.receive()
    except Exception as error:
        print(error.log if isinstance(error, BuildError) else traceback.format_exc(), flush=True)
        fault = (str(error) or type(error).__name__).splitlines()[0][:_LONGEST_FAULT]
        parent.send(Trial(fault=fault, blame=_BLAMES.get(type(error), Blame.DRIVER)))
    os._exit(0)  # releasing a sick device may block


def _steps(request: ProbeRequest) -> Iterator[float]:
    wanted = (request.device_number, request.device_name)
    device = next((device for device in find_devices() if (device.number, device.name) == wanted), None)
    if device is None:
        raise NoAccessError("its driver no longer lists it")
    require_access(device)
    engine = OpenCLEngine(replace(device, target=request.target), request.plan, request.exponent)
    yield 0.0
    check_operations(engine)
    yield 0.0
    yield time_squaring(engine)


if __name__ == "__main__":
    main()
