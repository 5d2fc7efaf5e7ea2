"""The Python API."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from types import UnionType
from typing import Any, cast

from primeowl.core.config import MAX_PROOF_POWER, Config
from primeowl.core.errors import ArgumentTypeError, SettingError
from primeowl.core.model import Headroom
from primeowl.engine.api import MAX_MULTIPLIER, MAX_TERMS, Engine, EngineOptions, EngineSource, Workload, check_exponent
from primeowl.engine.guarded import GuardedEngine, whole_number
from primeowl.queue.run import run_assignment
from primeowl.runner.session import Session
from primeowl.system.stop import Stopped
from primeowl.work.assignment import Assignment, Result
from primeowl.work.factoring import Bounds
from primeowl.work.ll.assignment import Ll
from primeowl.work.pm1.assignment import Pm1, Pm1Result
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
    proof_power = None if proof_power is None else whole_number(proof_power, "proof_power")
    if proof_power is not None and not 0 <= proof_power <= MAX_PROOF_POWER:
        raise SettingError(f"the proof power must be from 0 to {MAX_PROOF_POWER}")
    if proof_power and folder is None:
        raise SettingError("a proof needs a folder to be written to")
    work = Prp(whole_number(exponent, "exponent"), factors=_known_factors(factors))
    return _test(work, folder, options, proof_power=0 if folder is None else proof_power)


def ll(
    exponent: int,
    *,
    shift: int | None = None,
    folder: str | PathLike[str] | None = None,
    options: EngineOptions | None = None,
) -> Result:
    """The Lucas-Lehmer test of 2**exponent - 1. The shift is random unless given; the folder is as for prp()."""
    shift = None if shift is None else whole_number(shift, "shift", least=0)
    return _test(Ll(whole_number(exponent, "exponent")), folder, options, shift=shift)


def pm1(
    exponent: int,
    *,
    b1: int | None = None,
    b2: int | None = None,
    factors: Iterable[int] = (),
    folder: str | PathLike[str] | None = None,
    options: EngineOptions | None = None,
) -> Pm1Result:
    """Look for factors of 2**exponent - 1, other than the known `factors`, by the P-1 method.

    A bound that is not given is the one that saves the most time before a first test. The folder is as for prp().
    """
    bounds = Bounds(*(0 if bound is None else whole_number(bound, "a bound", least=2) for bound in (b1, b2)))
    work = Pm1(whole_number(exponent, "exponent"), factors=_known_factors(factors))
    return cast(Pm1Result, _test(work, folder, options, b1=bounds.b1, b2=bounds.b2))


@contextmanager
def open_engine(
    exponent: int,
    *,
    squarings: int = 10_000,
    multiplier: int = 1,
    terms: int = 1,
    options: EngineOptions | None = None,
) -> Iterator[Engine]:
    """Unchecked arithmetic modulo 2**exponent - 1, on the engine that is best for about that many squarings.

    Its words have room for multipliers up to `multiplier` in square_times(), and for `terms` products in a sum of
    convolve().
    """
    headroom = Headroom(whole_number(multiplier, "multiplier", least=1), whole_number(terms, "terms", least=1))
    if headroom.multiplier > MAX_MULTIPLIER or headroom.terms > MAX_TERMS:
        raise SettingError(f"the multiplier can be at most {MAX_MULTIPLIER}, and the terms at most {MAX_TERMS}")
    check_exponent(exponent := whole_number(exponent, "exponent"))
    squarings = min(whole_number(squarings, "squarings", least=0), sys.maxsize)
    source = engine_source(_checked(options))
    opened = source.open(Workload(exponent, squarings=squarings, careful=True, headroom=headroom))
    with closing(GuardedEngine(opened, headroom)) as engine:
        yield engine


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
    _require(folder, str | PathLike | None, "folder")
    if "\0" in str(folder):
        raise SettingError("the name of a folder cannot hold a null character")
    source = engine_source(_checked(options))
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="primeowl-")) if folder is None else folder)
        home.mkdir(parents=True, exist_ok=True)
        session = Session(Config(folder=home, **settings), source)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            stack.enter_context(session.stop.on_signals([signal.SIGINT]))
        try:
            result = run_assignment(session, work)
        except Stopped:
            raise KeyboardInterrupt from None
    assert result is not None  # there is no limit on iterations
    return result


def _known_factors(factors: Iterable[int]) -> tuple[int, ...]:
    _require(factors, Iterable, "factors")
    return tuple(whole_number(one, "a factor") for one in factors)


def _checked(options: EngineOptions | None) -> EngineOptions:
    """As the command line would have made them."""
    options = EngineOptions() if options is None else options
    _require(options, EngineOptions, "options")
    for name in ("pci", "uid", "arithmetic", "fft"):
        _require(getattr(options, name), str | None, f"options.{name}")
    _require(options.use, Mapping, "options.use")
    return replace(
        options,
        device=None if options.device is None else whole_number(options.device, "options.device"),
        max_alloc=None if options.max_alloc is None else whole_number(options.max_alloc, "options.max_alloc", least=0),
        use={str(key).upper(): str(value or 0) for key, value in options.use.items()},
    )


def _require(value: object, kind: type | UnionType, name: str) -> None:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{name} cannot be of type {type(value).__name__}")
