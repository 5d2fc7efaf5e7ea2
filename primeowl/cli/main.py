"""The command line: the only place that turns errors and signals into exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NoReturn

from primeowl.core.errors import BAD_INPUT, FAILED, HUNG, INTERRUPTED, OK, DeviceHungError, PrimeowlError, SettingError
from primeowl.system.stop import Stop, Stopped

log = logging.getLogger(__name__)


def main() -> NoReturn:
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe or terminal, which Python would report again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    stop = Stop()
    with stop.on_signals(), ExitStack() as outputs:
        try:
            return _run(arguments, stop, outputs)
        except DeviceHungError as error:
            log.error("%s. The last save is intact; run the same command to go on from it.", str(error).rstrip("."))
            os._exit(HUNG)  # an orderly exit would call the driver again
        except PrimeowlError as error:
            log.error("%s", error)
            return BAD_INPUT if isinstance(error, SettingError) else FAILED
        except BrokenPipeError:  # as in `primeowl -devices | head`
            pass
        except OSError as error:
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except MemoryError:
            log.error("the host is out of memory")
        return FAILED


def _run(arguments: Sequence[str], stop: Stop, outputs: ExitStack) -> int:
    # These take a moment to load, and a signal in that moment must find its handler.
    from primeowl.cli.commands import RESUMABLE, carry_out
    from primeowl.cli.parse import gather
    from primeowl.system import logs

    screen = outputs.enter_context(logs.to_screen())
    request = gather(arguments)
    screen.configure(verbose=request.verbose, keep_stdout_clean=request.json)
    status_when_stopped = OK if request.job in RESUMABLE or request.watch else INTERRUPTED
    advises = request.job in RESUMABLE and not request.post
    with stop.forcing_exit(status_when_stopped):
        try:
            return OK if carry_out(request, stop, outputs) else FAILED
        except Stopped:
            if not request.watch:
                log.info("Stopped by a signal.%s", " Run the same command to go on." if advises else "")
            return status_when_stopped
