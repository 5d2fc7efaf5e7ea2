"""The one loop of every test: advance, check, save or roll back, and stop when asked."""

import logging
import math
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

from gmpy2 import mpz

from primeowl.core.errors import CheckError, DeviceError, DeviceLostError, PrimeowlError
from primeowl.core.mersenne import res64
from primeowl.core.model import ErrorCounts, Finish, Stage
from primeowl.engine.api import EngineInfo, Reg
from primeowl.files.live import Live, write_live
from primeowl.files.saves import S, Saves
from primeowl.runner.pacer import Pacer
from primeowl.runner.progress import Progress
from primeowl.runner.schedule import Schedule
from primeowl.runner.workspace import Workspace
from primeowl.system.stop import Stopped

log = logging.getLogger(__name__)

_LEAST_TIMED_STEPS = 100


class Walker(Protocol):
    """A sequence on the engine."""

    k: int
    current: Reg

    def advance(self, count: int) -> None: ...

    def res64(self) -> int: ...

    def snapshot(self) -> Any:
        """Its state at the last boundary of a block."""


W = TypeVar("W", bound=Walker)


class _StopgapExpired(Exception):
    """Ends an attempt just after a check, so that the next may get a better engine."""


class Loop(ABC, Generic[S, W]):
    pacer: Pacer
    good: S  # where a rollback goes
    last_savable: S  # the last state before the end; set on the way there

    def __init__(self, space: Workspace, saves: Saves[S]) -> None:
        self.session, self.rig, self.saves = space.session, space.rig, saves
        self.exponent, self.end = saves.exponent, saves.end
        config = self.session.config
        self.errors = ErrorCounts()
        self.schedule = Schedule(config.save_seconds)
        self.progress = Progress(f"M{self.exponent}", self.end, config.log_step, self.session.show_bar)
        self.check_at: float = math.inf  # an iteration at which a check is due whatever the time
        self.injected_at: float = math.inf
        self._reached = self._failed_at = self._retry_step = self._first_k = self._saved_k = 0
        self._clock_zero = 0.0
        self._timed_from = 0
        self._engine_info: EngineInfo | None = None
        self._space, self.writer = space, space.writer
        self._save_error: OSError | None = None

    @abstractmethod
    def first_state(self) -> S: ...

    @abstractmethod
    def walk(self, held: ExitStack) -> W:
        """Put `good` on the engine until `held` closes, and see to its check if it came from a file."""

    @abstractmethod
    def check_gap(self) -> float:
        """The fewest seconds between checks."""

    @abstractmethod
    def check_seconds(self) -> float: ...

    @abstractmethod
    def check(self, state: S, *, wait: bool) -> None:
        """Call passed(), now or on a later visit(), or raise CheckError."""

    @abstractmethod
    def finish(self, walker: W) -> Finish:
        """Check the end of the test."""

    def checkable(self, k: int) -> int:
        """The first iteration from k on at which a check would show an error made at k."""
        return k + -k % self.good.block

    def savable_k(self, walker: W) -> int:
        return min(walker.k - walker.k % self.good.block, self._last_boundary)

    def snapshot(self, walker: W) -> S:
        """The state at savable_k()."""
        return walker.snapshot() if walker.k <= self._last_boundary else self.last_savable

    def marks(self, k: int) -> tuple[int, ...]:
        """Iterations at which visit() has work to do."""
        return self._last_boundary, self.end

    def visit(self, walker: W) -> None:
        """After each step."""
        if walker.k == self._last_boundary:
            self.last_savable = walker.snapshot()

    def run(self) -> Finish | None:
        """None if the run's iterations were used up first."""
        if self.session.config.resume_from is not None:
            self.saves.skip_after(self.session.config.resume_from)
        self.load()
        self.errors = self.good.errors
        self._write_status(self.good.k)  # an engine can take a minute to open
        with closing(self.progress):
            try:
                while True:
                    try:
                        finish = self._attempt()
                        self.writer.flush()
                        return finish
                    except _StopgapExpired:
                        continue
                    except DeviceLostError:
                        raise
                    except (CheckError, DeviceError) as failure:
                        self.recover(failure)
            except Stopped:
                self._confirm_save()
                raise

    def load(self, below: int | None = None) -> None:
        self.writer.flush()
        self.good = self.saves.load(below) or self.first_state()
        self._clock_zero = time.monotonic() - self.good.seconds
        self._saved_k = self.good.k
        if below is None:
            self._first_k = self.good.k

    def recover(self, failure: CheckError | DeviceError) -> None:
        if isinstance(failure, CheckError) and failure.counter:
            self.errors = self.errors.plus(failure.counter)
        log.warning("EE %9d %s%s", self._reached, failure, self._error_note())
        self.writer.flush()
        self.saves.drop_unchecked(after=self.good.k)
        self._saved_k, self._failed_at, self.injected_at = self.good.k, self._reached, math.inf
        self._retry_step = max(1, (self._reached - self.good.k + 3) // 4)
        if self.good.verified:
            self.save(self.good)  # for the new count
        self.rig.failed(failure)

    def passed(self, state: S, note: str = "") -> None:
        if state.k >= self.injected_at:
            raise CheckError("the check missed the injected error, as the Jacobi check does half of the time")
        log.info("OK %s%s%s", self.progress.describe(state.k, state.res64, self._reached), note, self._error_note())
        self.good = replace(state, verified=True)
        self.save(self.good)
        if state.k >= self._failed_at:
            self.rig.succeeded()
        self._plan_check()

    def save(self, state: S) -> None:
        if 0 < state.k < self.end:  # AutoPrimeNet divides by k
            stamped = replace(state, errors=self.errors, seconds=time.monotonic() - self._clock_zero)
            self.writer.submit(lambda: self._write_save(stamped))
            self._saved_k = max(self._saved_k, state.k)
        self.schedule.saved()

    def save_last(self) -> None:
        """Leave a save from just before the end, for a test whose files are kept."""
        self.save(replace(self.last_savable, verified=True))

    def pause(self, state: S) -> None:
        """The run's iterations are used up."""
        self.check(state, wait=True)

    def passed_last(self, residue: mpz, reached: int) -> Finish:
        """For an end whose check leaves no state to save."""
        if reached >= self.injected_at:
            raise CheckError("the check missed the injected error")
        log.info("OK %s", self.progress.describe(self.end, res64(residue), reached))
        self.rig.succeeded()
        return self.outcome(Finish(residue))

    def outcome(self, finish: Finish) -> Finish:
        info = self.pacer.engine.info
        return replace(finish, errors=self.errors, fft_type=info.arithmetic, fft_length=info.words)

    def squarings_ahead(self) -> int:
        return self._goal() - self.good.k

    def standing(self, k: int, pace: float) -> tuple[float, Stage | None]:
        """For -status: the seconds of a squaring, and the stage of work that has several."""
        return pace, None

    @property
    def _last_boundary(self) -> int:
        """The last before the end. A later state cannot give the last residue back, so it is never saved."""
        return self.end - 1 - (self.end - 1) % self.good.block

    def _goal(self) -> int:
        left = self.session.iterations_left
        goal = self.end if left is None else min(self.end, self._first_k + left)
        if self.injected_at < math.inf:
            goal = max(goal, self.checkable(int(self.injected_at)))
        return self.checkable(self.end) if goal >= self.end else goal

    def _attempt(self) -> Finish | None:
        self.session.stop.poll()
        opened = time.monotonic()
        self.pacer = self.rig.pacer(self.squarings_ahead())
        self._clock_zero += time.monotonic() - opened  # others take a save's time for its speed
        self._reached = self.good.k
        with ExitStack() as held:
            walker = self.walk(held)
            self.last_savable = self.good
            self.progress.restart(walker.k)
            self._timed_from, self._engine_info = walker.k, self.pacer.engine.info
            self._plan_check()
            try:
                while walker.k < self._goal():
                    self._step(walker)
                finish = None
                if walker.k >= self.end:
                    self._space.await_earlier()
                    finish = self.finish(walker)
                else:
                    self._pause_at(walker)
            except Stopped:
                self._save_on_stop(walker)
                raise
        if self.session.iterations_left is not None:
            self.session.iterations_left -= min(walker.k, self.end) - self._first_k
        return finish

    def _step(self, walker: W) -> None:
        k, inject_at = walker.k, self.session.inject_at
        line_at = self.progress.next_line(k, self.pacer.seconds_per_step)
        marks = (self._goal(), k + self.pacer.stride, line_at, self.check_at, inject_at or 0, *self.marks(k))
        self._reached = int(min(mark for mark in marks if mark > k))
        walker.advance(self._reached - k)
        if self.writer.error:
            raise self.writer.error
        if walker.k == self._goal():
            self._stop_timing(walker.k)
        if walker.k == inject_at:
            self._inject(walker)
        self.visit(walker)
        if walker.k == self._goal():
            return
        self._space.attend()
        if walker.k == line_at and walker.k < self.end and self.progress.wants_line():
            self.pacer.engine.wait()
            self.progress.line(walker.k, walker.res64)
            self._timed_from = walker.k
        self.progress.update(walker.k, self.pacer.seconds_per_step)
        if self.schedule.status_due():
            self._write_status(walker.k)
            self.schedule.status_written()
        savable_k = self.savable_k(walker)
        if savable_k > self.good.k and self.rig.is_due_for_another_try:
            self.check(self.snapshot(walker), wait=True)
            raise _StopgapExpired
        if savable_k > self.good.k and (savable_k >= self.check_at or self.schedule.check_due(self.check_gap())):
            self.check_at = math.inf
            self.check(self.snapshot(walker), wait=savable_k >= self.injected_at)
            self.schedule.checked()
        if self._saved_k < savable_k < self.injected_at and self.schedule.save_due():
            self.save(self.snapshot(walker))

    def _stop_timing(self, k: int) -> None:
        """The last lines show the speed up to here, or that of the line before where too little has come since."""
        self.pacer.engine.wait()
        if k - self._timed_from >= _LEAST_TIMED_STEPS or not self.progress.pace(0.0):
            self.progress.describe(k, 0, k)
        self.progress.restart(k)

    def _write_status(self, k: int) -> None:
        live = Live(self.exponent, k, 0.0, self.errors.total, 0, "")
        if info := self._engine_info:
            pace, stage = self.standing(k, self.progress.pace(self.pacer.seconds_per_step))
            live = replace(live, seconds_per_iteration=pace, words=info.words, device=info.device, stage=stage)
        self.writer.submit(lambda: write_live(self.saves.folder, live))

    def _plan_check(self) -> None:
        """Approach the place of a failure in shorter steps, so that a flaky device still gets on."""
        if self.injected_at < math.inf:
            self.check_at = self.checkable(int(self.injected_at))
        elif self.good.k < self._failed_at:
            self.check_at = self.checkable(self.good.k + self._retry_step)

    def _inject(self, walker: W) -> None:
        log.warning("Injecting an error at iteration %d", walker.k)
        self.pacer.engine.corrupt(walker.current)
        self.session.inject_at, self.injected_at = None, walker.k
        self._plan_check()

    def _pause_at(self, walker: W) -> None:
        residue, state = walker.res64(), self.snapshot(walker)
        text = self.progress.describe(walker.k, residue, walker.k)
        if state.k > self.good.k:
            self.pause(state)
        log.info("   %s%s", text, f"; checked up to {self.good.k}" if self.good.k < walker.k else "")
        self._confirm_save()

    def _save_on_stop(self, walker: W) -> None:
        stop = self.session.stop
        if self.savable_k(walker) <= self.good.k or self.injected_at < math.inf:
            return
        with stop.writing:
            state = self.snapshot(walker)
            with suppress(Stopped), stop.last_check() as seconds_left:
                if self.check_seconds() < seconds_left:
                    self.check(state, wait=True)
            if state.k > self._saved_k:
                self.save(state)

    def _confirm_save(self) -> None:
        with self.session.stop.writing:
            self._write_status(self._saved_k)
            self.writer.flush()
        if self._save_error:
            raise PrimeowlError(
                f"the last save failed ({self._save_error}), so the next run starts from the save before it"
            )
        if self._saved_k:
            unchecked = "" if self.good.k == self._saved_k else "; it is checked when it is loaded"
            log.info("Saved at iteration %d in %s%s", self._saved_k, self.saves.folder, unchecked)

    def _write_save(self, state: S) -> None:
        try:
            self.saves.write(state, self.session.config.saves_kept)
            self._save_error = None
        except OSError as error:
            if not self.saves.folder.is_dir():  # moved away, where another run may go on with it
                raise
            self._save_error = error
            log.warning("Cannot save, so the work since the last save is at risk: %s", error)

    def _error_note(self) -> str:
        return f"; {self.errors.total} errors" if self.errors.total else ""
