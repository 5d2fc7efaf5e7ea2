"""Carries out the job that the flags name."""

import logging
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import gmpy2

from primeowl import api
from primeowl.cli import status
from primeowl.cli.flags import help_text
from primeowl.cli.fleet.post import Lifeline, Post
from primeowl.cli.parse import Request
from primeowl.core.config import Config
from primeowl.core.errors import BlockedError, SettingError
from primeowl.core.version import __version__
from primeowl.files.disk import nearest_existing
from primeowl.files.places import Places
from primeowl.queue.outbox import Outbox
from primeowl.queue.results import results_path
from primeowl.queue.run import run_assignment
from primeowl.queue.worker import work_through
from primeowl.queue.worktodo import numbered, workers_with_files
from primeowl.runner.session import Session
from primeowl.system import logs, notices
from primeowl.system.desktop import kept_awake
from primeowl.system.locks import guarded
from primeowl.system.restart import has_restarted
from primeowl.system.stop import Stop
from primeowl.work.kinds import KINDS
from primeowl.work.line import parse_factors
from primeowl.work.prp.assignment import verify_file

log = logging.getLogger(__name__)

_KIND_OF = {kind.flag.removeprefix("-"): kind for kind in KINDS if kind.flag}
RESUMABLE = (None, *_KIND_OF, "primenet")  # the jobs that keep files, and lose nothing by a stop
_ERRANDS = ("submit", "unreserve")  # one visit to the server


def carry_out(request: Request, stop: Stop, outputs: ExitStack) -> bool:
    """Whether it succeeded. The log file stays open in `outputs`, for the caller's last words."""
    job, config, post = request.job, request.config, request.post
    if job in ("help", "version"):
        with suppress(BrokenPipeError):
            print(help_text().rstrip() if job == "help" else f"primeowl {__version__}")
        return True
    if job == "status":
        _require_folder(config)
        if request.watch:
            status.watch(config, stop, as_json=request.json)
        return status.show(config, as_json=request.json)
    if job in (*RESUMABLE, *_ERRANDS):
        _prepare_folders(config, is_new=job in RESUMABLE and bool(job or config.pool) and not post)
        outputs.enter_context(logs.to_file(config.folder / numbered("primeowl", post.number if post else None, ".log")))
        outputs.enter_context(notices.sent_to(config.notify_urls, stop, with_errors=job in RESUMABLE and not post))
        log.info("primeowl %s", __version__)
    if not post:
        _give_notes(request)
    # One squaring on the host can outlast the time to stop, and the forced exit needs the interpreter.
    with gmpy2.context(allow_release_gil=True), kept_awake():
        return _serve(post, request, stop) if post else _do_job(request, stop)


def _give_notes(request: Request) -> None:
    for note in request.notes:
        log.info("%s", note)
    if request.job not in (None, "primenet", "devices", *_ERRANDS) and _wants_workers(request):
        log.info("-%s runs on one device; several workers need a work file or -primenet", request.job)
    if request.job in (None, *_KIND_OF) and (notice := Outbox(request.config).autoprimenet_notice()):
        log.warning("%s", notice)


def _wants_workers(request: Request) -> bool:
    return request.config.workers is not None or request.several_devices is not None


def _require_folder(config: Config) -> None:
    if not config.folder.is_dir():
        raise SettingError(f"-dir: {config.folder} is not a folder")


def _prepare_folders(config: Config, is_new: bool) -> None:
    """Find a bad path now, not when a week's result is due."""
    if not is_new or has_restarted():
        _require_folder(config)
    results = results_path(config)
    if reason := Places(config).gone().get(results.parent):
        raise BlockedError(reason)
    for folder in (config.folder, results.parent):
        with suppress(FileExistsError):
            folder.mkdir(parents=True, exist_ok=True)
    # -tmpDir is made by the first test that uses it, since its disk may only be away.
    residues = config.residue_folder and nearest_existing(config.residue_folder)
    for folder in filter(None, (config.folder, results.parent, residues)):
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise SettingError(f"{folder} is not a folder that can be written to")
    if results.exists() and not (results.is_file() and os.access(results, os.W_OK)):
        raise SettingError(f"{results} is not a file that results can be written to")


def _do_job(request: Request, stop: Stop) -> bool:
    job, config, options = request.job, request.config, request.engine
    if job == "primenet" or (job is None and _wants_workers(request)):
        from primeowl.cli.fleet.unattended import run_unattended

        return run_unattended(request, stop)
    with stop.abruptly():
        if job in _ERRANDS:
            from primeowl.primenet import client

            if job == "submit":
                return client.submit(config, stop)
            return client.unreserve(config, stop, request.exponents[0] if request.exponents else None)
        if job not in (*RESUMABLE, "verify"):
            return _run_tool(request)
        session = Session(config, api.engine_source(options), stop, show_bar=sys.stdout.isatty())
    if job is None:
        return work_through(session, workers_with_files(config.folder))
    if job == "verify":
        return _verify(session, request.verify)
    factors = parse_factors(request.factors) if request.factors else ()
    run_assignment(session, _KIND_OF[job](request.exponents[0], factors=factors).checked())
    return True


def _serve(post: Post, request: Request, stop: Stop) -> bool:
    """Be one worker of a supervisor."""
    config, line = request.config, Lifeline()
    with stop.abruptly():
        session = Session(config, api.engine_source(post.narrow(request.engine)), stop)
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
        proofs = (session.config.shared_folder / "proof").glob(f"{path}-*.proof") if str(path).isdecimal() else ()
        path = max(proofs, default=session.config.folder / path)
    if result := verify_file(session, path):
        log.info("%s is a valid proof. %s", path, result.verdict)
    else:
        log.error("%s is not a valid proof: its residues do not fit together", path)
    return result is not None


def _run_tool(request: Request) -> bool:
    from primeowl.cli import bench, devices, selftest, tune  # they load OpenCL

    options = request.engine
    if request.job == "devices":
        return devices.show(options)
    if request.job == "selftest":
        return selftest.run(options)
    if request.job == "tune":
        tune.run(options, request.exponents)
        return True
    return bench.run(options, request.exponents, as_json=request.json, plot=request.plot, peer=request.peer)
