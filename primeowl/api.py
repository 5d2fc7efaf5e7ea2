"""The Python API."""

import operator
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from primeowl.core.config import MAX_PROOF_POWER, Config
from primeowl.core.errors import SettingError
from primeowl.engine.api import Engine, EngineOptions, EngineSource
from primeowl.queue.job import run_job
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.system.stop import Stopped
from primeowl.work.assignment import Assignment, Result
from primeowl.work.ll.assignment import Ll
from primeowl.work.prp.assignment import Prp


def prp(
    exponent: int,
    *,
    factors: Iterable[int] = (),
    folder: str | PathLike[str] | None = None,
    proof_power: int | None = None,
    options: EngineOptions | None = None,
) -> Result:
    """The base-3 Fermat test of 2**exponent - 1, or of its cofactor when known factors are given.

    With a folder, the test saves and resumes there, and leaves its proof and result line there. Without one it leaves
    nothing behind.
    """
    if proof_power is not None and not 0 <= proof_power <= MAX_PROOF_POWER:
        raise SettingError(f"the proof power must be from 0 to {MAX_PROOF_POWER}")
    if proof_power and folder is None:
        raise SettingError("a proof needs a folder to be written to")
    work = Prp(operator.index(exponent), factors=tuple(map(operator.index, factors)))
    return _test(work, folder, options, proof_power=0 if folder is None else proof_power)


def ll(
    exponent: int,
    *,
    shift: int | None = None,
    folder: str | PathLike[str] | None = None,
    options: EngineOptions | None = None,
) -> Result:
    """The Lucas-Lehmer test of 2**exponent - 1. The shift is random unless given; the folder is as for prp()."""
    shift = None if shift is None else operator.index(shift)
    return _test(Ll(operator.index(exponent)), folder, options, shift=shift)


@contextmanager
def open_engine(exponent: int, *, squarings: int = 10_000, options: EngineOptions | None = None) -> Iterator[Engine]:
    """Unchecked arithmetic modulo 2**exponent - 1, on the engine that is best for about that many squarings."""
    work = Prp(operator.index(exponent)).checked()
    with Rig(Session(Config(), engine_source(options or EngineOptions())), work.exponent) as rig:
        yield rig.pacer(squarings).engine


def engine_source(options: EngineOptions) -> EngineSource:
    # These load OpenCL, which help and usage errors do not need.
    from primeowl.engine.select.ladder import Ladder
    from primeowl.engine.select.settings import check_options, note_ignored_keys

    check_options(options)
    note_ignored_keys(options)
    return Ladder(options)


def _test(
    work: Assignment, folder: str | PathLike[str] | None, options: EngineOptions | None, **settings: Any
) -> Result:
    work.checked()
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="primeowl-")) if folder is None else folder)
        home.mkdir(parents=True, exist_ok=True)
        session = Session(Config(folder=home, **settings), engine_source(options or EngineOptions()))
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            stack.enter_context(session.stop.on_signals([signal.SIGINT]))
        try:
            result = run_job(session, work)
        except Stopped:
            raise KeyboardInterrupt from None
    assert result is not None  # there is no limit on iterations
    return result
