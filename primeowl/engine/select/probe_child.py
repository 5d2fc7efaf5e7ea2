"""The child's side of a probe: a request, and then a step for each message."""

import os
import traceback

from primeowl.core.errors import DeviceHungError, NoAccessError
from primeowl.device.discover import find_again
from primeowl.device.program import BuildError, require_access
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import WrongAnswerError, check_operations, time_squaring
from primeowl.engine.select.probe import Blame, Trial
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
    device, plan, exponent = parent.receive()

    def pass_step(seconds: float = 0.0) -> None:
        parent.send(Trial(seconds))
        parent.receive()

    try:
        parent.receive()
        require_access(device := find_again(device))
        engine = OpenCLEngine(device, plan, exponent)
        pass_step()
        check_operations(engine)
        pass_step()
        pass_step(time_squaring(engine))
    except Exception as error:
        print(error.log if isinstance(error, BuildError) else traceback.format_exc(), flush=True)
        fault = (str(error) or type(error).__name__).splitlines()[0][:_LONGEST_FAULT]
        parent.send(Trial(fault=fault, blame=_BLAMES.get(type(error), Blame.DRIVER)))
    os._exit(0)  # releasing a sick device may block


if __name__ == "__main__":
    main()
