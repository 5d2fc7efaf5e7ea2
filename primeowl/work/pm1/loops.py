"""When each stage is checked and saved."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from primeowl.core.errors import CheckError, DeviceError, DeviceMemoryError
from primeowl.core.mersenne import res64
from primeowl.core.model import Finish, Stage
from primeowl.runner.loop import Loop
from primeowl.runner.workspace import Workspace
from primeowl.work.gerbicz.chain import GerbiczState, first_state
from primeowl.work.gerbicz.loop import GerbiczLoop
from primeowl.work.pm1.bounds import Speed, costs_on
from primeowl.work.pm1.saves import STAGE_NAMES, Stage1Saves, Stage2Saves
from primeowl.work.pm1.stage1 import Stage1State
from primeowl.work.pm1.stage2 import Stage2State, Sweep, open_sweep

log = logging.getLogger(__name__)

_WORK_PER_CHECK = 200  # of stage 2, in the time of one check
_QUICK_CHECK_SQUARINGS = 150
_MOST_RETRIES = 2  # the second has a larger size
_RETREAT = 0.7  # to this share of the memory, where the driver refuses it


class NoStage2Error(Exception):
    """Stage 2 cannot go on, and stage 1's result must do."""

    def __init__(self, reason: str = "the device's free memory is too small") -> None:
        super().__init__(reason)


class Stage1Loop(GerbiczLoop):
    def __init__(self, space: Workspace, saves: Stage1Saves, squarings_after: float) -> None:
        super().__init__(space, saves)
        self._digits, self._squarings_after = saves.digits, squarings_after
        self.progress.label += " stage 1"

    def first_state(self) -> GerbiczState:
        return Stage1State(**vars(first_state(self.exponent, self._seed, self._digits.block)), digits=self._digits)

    def begin(self) -> None:
        with self.pacer.register() as reg:  # any kernels are built before the speed is timed
            self.pacer.engine.square_times(reg, ())

    def standing(self, k: int, pace: float) -> tuple[float, Stage | None]:
        return pace, Stage(STAGE_NAMES[0], k / self.end, round(self.end - k + self._squarings_after))


class Stage2Loop(Loop[Stage2State, Sweep]):
    """Only a checked state is saved: the checks need what is on the device."""

    _sweep: Sweep

    def __init__(
        self,
        space: Workspace,
        saves: Stage2Saves,
        stage_1: Finish,
        speed: Speed,
        squarings: float,
        share: float,
        on_step: Callable[[], None],
    ) -> None:
        """`squarings` are about what the whole stage costs, and `share` is its part of the free memory."""
        super().__init__(space, saves)
        self._span, self._stage_1, self._speed, self._on_step = saves.span, stage_1, speed, on_step
        self._squarings, self._share = squarings, share
        self._check_seconds = 0.0  # until this polynomial has passed a check
        self._has_met_zero = False
        self.progress.label += " stage 2"

    def first_state(self) -> Stage2State:
        """x - 1 goes in too, so one GCD serves both stages."""
        start = self._stage_1.residue - 1
        return Stage2State(
            exponent=self.exponent,
            k=0,
            res64=res64(start),
            errors=self._stage_1.errors,
            verified=True,
            span=self._span,
            accumulator=start,
        )

    def walk(self, held: ExitStack) -> Sweep:
        reached = self._span.start + self.good.k
        self.check_at, self._check_seconds = self.good.k + 1, 0.0  # a wrong polynomial shows at once
        while True:
            costs = costs_on(self.pacer, self._speed, self._share)
            if not (shape := costs.best_shape(self._span, reached, self.rig.workload.headroom.terms)):
                raise NoStage2Error
            log.info(
                "Stage 2 from %d to %d: D = %d, degree %d, %d values a convolution, %d spectra",
                *(reached, self._span.b2, shape.spacing, shape.degree, shape.outputs, shape.spectra),
            )
            try:
                self.pacer.engine.roundoff()  # what came before is not this attempt's
                self._sweep = held.enter_context(open_sweep(self.pacer, self._stage_1.residue, self.good, shape))
                return self._sweep
            except DeviceMemoryError as refusal:
                log.warning("Trying with less memory: %s", refusal)
                self._share *= _RETREAT * shape.spectra / costs.room.spectra

    def squarings_ahead(self) -> int:
        return round(self._squarings * (1 - self.good.k / self.end)) + _QUICK_CHECK_SQUARINGS

    def standing(self, k: int, pace: float) -> tuple[float, Stage | None]:
        squaring = self._speed.seconds
        return squaring, Stage(STAGE_NAMES[1], k / self.end, round((self.end - k) * pace / squaring))

    def savable_k(self, walker: Sweep) -> int:
        return min(walker.boundary, self.end - 1)

    def snapshot(self, walker: Sweep) -> Stage2State:
        return replace(walker.snapshot(), k=self.savable_k(walker))

    def marks(self, k: int) -> tuple[int, ...]:
        """None: a step that ended just short of the end could set off a check that finish() repeats."""
        return ()

    def visit(self, walker: Sweep) -> None:
        self._on_step()

    def check_seconds(self) -> float:
        """Of the check at a stop."""
        return _QUICK_CHECK_SQUARINGS * self._speed.seconds

    def check_gap(self) -> float:
        return min(_WORK_PER_CHECK * self._check_seconds, 0.9 * self.session.config.save_seconds)

    def check(self, state: Stage2State, *, wait: bool) -> None:
        roundoff = self._require_sound(state)
        self.passed(state, f"; round-off {roundoff:.3f}" if roundoff else "")

    def save(self, state: Stage2State) -> None:
        if state.verified:
            super().save(state)
        else:
            self.check_at = 0
            self.schedule.saved()

    def recover(self, failure: CheckError | DeviceError) -> None:
        """The fault may lie in kernels that no test uses, so it must not cost the tests their engine."""
        if self.rig.streak >= _MOST_RETRIES:
            self.writer.flush()
            raise NoStage2Error(f"it keeps failing: {failure}")
        super().recover(failure)

    def finish(self, walker: Sweep) -> Finish:
        self._require_sound(state := walker.snapshot())
        return self.passed_last(state.accumulator, walker.k)

    def _require_sound(self, state: Stage2State) -> float:
        started = time.monotonic()
        roundoff = self._sweep.check(state)
        # A stop has no time for this one. The polynomial has passed it before, and damage to it shows as round-off.
        if not (self.session.stop.requested and self._check_seconds):
            self._sweep.check_y()
        if state.accumulator == 0 and not self._has_met_zero:  # or else the bounds find every factor at once
            self._has_met_zero = True
            raise CheckError("stage 2's accumulator is zero", "zero")
        self._check_seconds = time.monotonic() - started
        self.progress.exclude(self._check_seconds)
        return roundoff
