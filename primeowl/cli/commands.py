"""Carries out the job that the flags name."""

import logging
import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import gmpy2

from primeowl import api
from primeowl.cli.flags import help_text
from primeowl.cli.fleet.post import Lifeline, Post
from primeowl.cli.parse import Given, config_of, devices_of, engine_options_of, exponents_of
from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.model import Assignment, Kind
from primeowl.core.version import __version__
from primeowl.engine.api import EngineOptions
from primeowl.queue.job import results_path, run_job, verdict
from primeowl.queue.outbox import Outbox
from primeowl.queue.worker import work_through
from primeowl.queue.worktodo import numbered, workers_with_files
from primeowl.runner.compute import verify_file
from primeowl.runner.session import Session
from primeowl.system import logs
from primeowl.system.locks import guarded
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)

RESUMABLE = (None, "prp", "ll", "primenet")  # the jobs that keep files, and lose nothing by a stop
_ERRANDS = ("submit", "unreserve")  # one visit to the server
_ONLY_WITH = {"json": ("bench", "status"), "plot": ("bench",), "peer": ("bench",)}


def carry_out(given: Given, stop: Stop, outputs: ExitStack) -> bool:
    """Whether it succeeded. The log file stays open in `outputs`, for the caller's last words."""
    if given.values.keys() & {"help", "version"}:
        with suppress(BrokenPipeError):
            print(help_text().rstrip() if "help" in given.values else f"primeowl {__version__}")
        return True
    for flag, jobs in _ONLY_WITH.items():
        if flag in given.values and given.job not in jobs:
            raise SettingError(f"-{flag} goes with -{' or -'.join(jobs)}")
    config = config_of(given)
    if given.job == "status":
        from primeowl.cli import status

        _require_folder(config)
        return status.show(config, as_json="json" in given.values)
    post = Post.parse(given.values["post"]) if "post" in given.values else None
    if given.job in (*RESUMABLE, *_ERRANDS):
        _prepare_folders(config, is_new=given.job in RESUMABLE and bool(given.job or config.pool))
        outputs.enter_context(logs.to_file(config.folder / numbered("primeowl", post.number if post else None, ".log")))
        log.info("primeowl %s", __version__)
    if not post:
        _give_notes(given, config)
    # One squaring on the host can outlast the time to stop, and the forced exit needs the interpreter.
    with gmpy2.context(allow_release_gil=True):
        if post:
            return _serve(post, config, engine_options_of(given), stop)
        return _do_job(given, config, engine_options_of(given), stop)


def _give_notes(given: Given, config: Config) -> None:
    for note in given.notes:
        log.info("%s", note)
    if given.job not in (None, "primenet", "devices", *_ERRANDS) and _wants_workers(given, config):
        log.info("-%s runs on one device; several workers need a work file or -primenet", given.job)
    if given.job in (None, "prp", "ll") and (notice := Outbox(config).autoprimenet_notice()):
        log.warning("%s", notice)


def _wants_workers(given: Given, config: Config) -> bool:
    return config.workers is not None or devices_of(given) is not None


def _require_folder(config: Config) -> None:
    if not config.folder.is_dir():
        raise SettingError(f"-dir: {config.folder} is not a folder")


def _prepare_folders(config: Config, is_new: bool) -> None:
    """Find a bad path now, not when a week's result is due."""
    if not is_new:
        _require_folder(config)
    results = results_path(config)
    for folder in filter(None, (config.folder, config.residue_folder, results.parent)):
        with suppress(FileExistsError):
            folder.mkdir(parents=True, exist_ok=True)
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise SettingError(f"{folder} is not a folder that can be written to")
    if results.exists() and not (results.is_file() and os.access(results, os.W_OK)):
        raise SettingError(f"{results} is not a file that results can be written to")


def _do_job(given: Given, config: Config, options: EngineOptions, stop: Stop) -> bool:
    if given.job == "primenet" or (given.job is None and _wants_workers(given, config)):
        from primeowl.cli.fleet.unattended import run_unattended

        return run_unattended(config, options, devices_of(given), given.arguments, stop, online=bool(given.job))
    with stop.abruptly():
        if given.job in _ERRANDS:
            from primeowl.primenet import client

            if given.job == "submit":
                return client.submit(config, stop)
            return client.unreserve(config, stop, given.values["unreserve"])
        if given.job not in (*RESUMABLE, "verify"):
            return _run_tool(given, options)
        session = Session(config, api.engine_source(options), stop, show_bar=sys.stdout.isatty())
    if given.job is None:
        return work_through(session, workers_with_files(config.folder))
    if given.job == "verify":
        return _verify(session, given.values["verify"])
    kind = Kind.PRP if given.job == "prp" else Kind.LL
    run_job(session, Assignment(kind, given.values[given.job]), results_path(config))
    return True


def _serve(post: Post, config: Config, options: EngineOptions, stop: Stop) -> bool:
    """Be one worker of a supervisor."""
    line = Lifeline()
    with stop.abruptly():
        session = Session(config, api.engine_source(replace(options, device=post.device)), stop)
    stop.on_poll = line.pulse
    numbers = (post.number, *post.adopted)
    with ExitStack() as held:
        for number in numbers:  # the workers of a supervisor that was killed may still be saving
            held.enter_context(guarded(config.folder / f"worker-{number}", stop))
        all_done = work_through(session, numbers, shares_queue=True, waits=post.waits)
    line.say_finished()
    return all_done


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
        from primeowl.cli import devices

        return devices.show(options)
    if given.job == "selftest":
        from primeowl.cli import selftest

        return selftest.run(options)
    if given.job == "tune":
        from primeowl.cli import tune

        items = values["tune"].split(",")
        if words := [item for item in items if item[:1].isalpha()]:
            log.info("PRPLL's -tune options mean nothing here: %s", ",".join(words))
        tune.run(options, exponents_of([item for item in items if item not in words], "-tune"))
        return True
    from primeowl.cli import bench

    exponents = exponents_of(values["bench"].split(","), "-bench")
    return bench.run(options, exponents, as_json="json" in values, plot=values.get("plot"), peer=values.get("peer"))
