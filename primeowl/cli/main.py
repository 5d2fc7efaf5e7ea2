"""The command line: the only place that turns errors and signals into exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from primeowl.core.errors import (
    BAD_INPUT,
    FAILED,
    HUNG,
    INTERRUPTED,
    OK,
    DeviceHungError,
    DeviceLostError,
    PrimeowlError,
    SettingError,
)
from primeowl.system import console
from primeowl.system.restart import Restart
from primeowl.system.stop import Stop, Stopped, signal_at_session_end

log = logging.getLogger(__name__)

_FIRST_STEPS = """
To work for GIMPS, make a file {config} with this line, and start primeowl again:
    -primenet -user YOUR_NAME
YOUR_NAME is your login name at mersenne.org, or ANONYMOUS.
Or open a terminal here, where `.\\primeowl -prp 44497` finds a prime, and `.\\primeowl -h` lists the flags."""


def main() -> NoReturn:
    console.prepare()
    signal_at_session_end()
    try:
        status = run(sys.argv[1:], stop := Stop())
    except Restart as restart:
        restart.carry_out()
    if not sys.argv[1:] and not stop.requested:
        _stay_open_after_a_double_click()
    console.leave(status)


def _stay_open_after_a_double_click() -> None:
    from primeowl.system.desktop import window_closes_with_us

    if window_closes_with_us():
        with suppress(EOFError, KeyboardInterrupt):
            if not (config := Path("config.txt").absolute()).exists():
                print(_FIRST_STEPS.format(config=config))
            input("\nPress Enter to close this window.")


def run(arguments: Sequence[str], stop: Stop | None = None) -> int:
    stop = stop or Stop()
    with stop.on_signals(), ExitStack() as outputs:
        try:
            return _run(arguments, stop, outputs)
        except DeviceLostError as error:
            log.error("%s. The last save is intact; run the same command to go on from it.", str(error).rstrip("."))
            outputs.close()
            os._exit(HUNG)  # an orderly exit would call the driver again
        except PrimeowlError as error:
            log.error("%s", error)
            return BAD_INPUT if isinstance(error, SettingError) else FAILED
        except BrokenPipeError:  # as in `primeowl -devices | head`
            pass
        except OSError as error:
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except UnicodeEncodeError as error:
            log.error("%a cannot be a file's name in this locale. Choose one with UTF-8: LC_ALL=C.UTF-8.", error.object)
        except MemoryError:
            log.error("the host is out of memory")
        return FAILED


def _run(arguments: Sequence[str], stop: Stop, outputs: ExitStack) -> int:
    # These take a moment to load, and a signal in that moment must find its handler.
    from primeowl.cli.commands import RESUMABLE, carry_out
    from primeowl.cli.parse import gather
    from primeowl.system import logs

    outputs.enter_context(logs.attached(screen := logs.Screen()))
    request = gather(arguments)
    screen.configure(verbose=request.verbose, keep_stdout_clean=request.json)
    status_when_stopped = OK if request.job in RESUMABLE or request.watch else INTERRUPTED
    is_plain_run = request.job in RESUMABLE and not request.post
    with stop.forcing_exit(status_when_stopped):
        try:
            try:
                return OK if carry_out(request, stop, outputs) else FAILED
            except DeviceLostError as loss:
                if is_plain_run and not isinstance(loss, DeviceHungError):
                    raise Restart.after_pause(loss, stop) from None
                raise
        except Stopped:
            if not request.watch:
                log.info("Stopped by a signal.%s", " Run the same command to go on." if is_plain_run else "")
            return status_when_stopped
