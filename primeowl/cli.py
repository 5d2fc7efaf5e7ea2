"""The command line: the only place that turns errors into exit codes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

import gmpy2

from primeowl import library, logs
from primeowl.config import Config
from primeowl.engine.api import EngineOptions
from primeowl.errors import DeviceHungError, PrimeowlError, SettingError
from primeowl.files.worktodo import workers_with_files
from primeowl.job import results_path, run_job, verdict
from primeowl.model import Assignment, Kind
from primeowl.options.flags import help_text
from primeowl.options.parse import Given, config_of, engine_options_of, exponents_of, gather
from primeowl.runner.compute import verify_file
from primeowl.runner.session import Session
from primeowl.stop import Stop, Stopped
from primeowl.version import __version__
from primeowl.worker import work_through

log = logging.getLogger(__name__)

OK, FAILED, BAD_INPUT, HUNG, INTERRUPTED = 0, 1, 2, 3, 130
_TESTS = (None, "prp", "ll")  # the jobs that keep files, and lose nothing by a stop


def main() -> NoReturn:
    gmpy2.get_context().allow_release_gil = True  # one squaring on the host can outlast the time to stop
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe or terminal, which Python would report again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    with ExitStack() as outputs:
        screen = outputs.enter_context(ExitStack())
        screen.enter_context(logs.to_screen(sys.stdout))
        try:
            given = gather(arguments)
            screen.close()
            stream = sys.stderr if "json" in given.values else sys.stdout
            outputs.enter_context(logs.to_screen(stream, "verbose" in given.values))
            return _run_until_stopped(given, outputs)
        except DeviceHungError as error:
            log.error("%s. The last save is intact; run the same command to go on from it.", str(error).rstrip("."))
            os._exit(HUNG)  # an orderly exit would call the driver again
        except PrimeowlError as error:
            log.error("%s", error)
            return BAD_INPUT if isinstance(error, SettingError) else FAILED
        except OSError as error:
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except MemoryError:
            log.error("the host is out of memory")
        except KeyboardInterrupt:
            return INTERRUPTED
        return FAILED


def _run_until_stopped(given: Given, outputs: ExitStack) -> int:
    if given.values.keys() & {"help", "version"}:
        with suppress(BrokenPipeError):
            print(help_text().rstrip() if "help" in given.values else f"primeowl {__version__}")
        return OK
    if given.job != "bench" and (misplaced := given.values.keys() & {"json", "plot", "peer"}):
        raise SettingError(f"-{min(misplaced)} goes with -bench")
    config, options, stop = config_of(given), engine_options_of(given), Stop()
    if given.job in _TESTS:
        _prepare_folders(config, is_new=bool(given.job or config.pool))
        outputs.enter_context(logs.to_file(config.folder / "primeowl.log"))
    status_when_stopped = OK if given.job in _TESTS else INTERRUPTED
    with stop.on_signals(), stop.forcing_exit(status_when_stopped):
        try:
            if given.job in _TESTS:
                log.info("primeowl %s", __version__)
            for note in given.notes:
                log.info("%s", note)
            return OK if _do_job(given, config, options, stop) else FAILED
        except Stopped:
            log.info("Stopped by a signal.%s", " Run the same command to go on." if given.job in _TESTS else "")
            return status_when_stopped


def _prepare_folders(config: Config, is_new: bool) -> None:
    """Find a bad path now, not when a week's result is due."""
    if not is_new and not config.folder.is_dir():
        raise SettingError(f"-dir: {config.folder} is not a folder")
    results = results_path(config)
    for folder in filter(None, (config.folder, config.residue_folder, results.parent)):
        with suppress(FileExistsError):
            folder.mkdir(parents=True, exist_ok=True)
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise SettingError(f"{folder} is not a folder that can be written to")
    if results.exists() and not (results.is_file() and os.access(results, os.W_OK)):
        raise SettingError(f"{results} is not a file that results can be written to")


def _do_job(given: Given, config: Config, options: EngineOptions, stop: Stop) -> bool:
    with stop.abruptly():
        if given.job not in (*_TESTS, "verify"):
            return _run_tool(given, options)
        session = Session(config, library.engine_source(options), stop, show_bar=sys.stdout.isatty())
    if given.job is None:
        return work_through(session, workers_with_files(config.folder))
    if given.job == "verify":
        return _verify(session, given.values["verify"])
    kind = Kind.PRP if given.job == "prp" else Kind.LL
    run_job(session, Assignment(kind, given.values[given.job]), results_path(config))
    return True


def _verify(session: Session, path: Path) -> bool:
    if not path.exists():
        path = session.config.folder / path
    if result := verify_file(session, path):
        log.info("%s is a valid proof. %s", path, verdict(result))
    else:
        log.error("%s is not a valid proof: its residues do not fit together", path)
    return result is not None


def _run_tool(given: Given, options: EngineOptions) -> bool:
    """Each is imported only when it is asked for."""
    values = given.values
    if given.job == "devices":
        from primeowl import devices

        return devices.show(options)
    if given.job == "selftest":
        from primeowl import selftest

        return selftest.run(options)
    if given.job == "tune":
        from primeowl import tune

        items = values["tune"].split(",")
        if words := [item for item in items if item[:1].isalpha()]:
            log.info("PRPLL's -tune options mean nothing here: %s", ",".join(words))
        tune.run(options, exponents_of([item for item in items if item not in words], "-tune"))
        return True
    from primeowl import bench

    exponents = exponents_of(values["bench"].split(","), "-bench")
    return bench.run(options, exponents, as_json="json" in values, plot=values.get("plot"), peer=values.get("peer"))
