"""When a chain is checked and saved."""

import logging
import math
import time
from contextlib import ExitStack
from dataclasses import replace

from gmpy2 import mpz

from primeowl.core.errors import CheckError
from primeowl.core.mersenne import res64
from primeowl.core.model import Finish
from primeowl.runner.loop import Loop
from primeowl.runner.workspace import Workspace
from primeowl.work.gerbicz.chain import Chain, GerbiczState, first_state, gerbicz_holds, rebuild_residue
from primeowl.work.gerbicz.saves import GerbiczSaves

log = logging.getLogger(__name__)

WORK_PER_CHECK = 300  # in the time of one check: with a multiplication in each block, under 1% in all


class GerbiczLoop(Loop[GerbiczState, Chain]):
    _final: mpz

    def __init__(self, space: Workspace, saves: GerbiczSaves) -> None:
        super().__init__(space, saves)
        self._seed = saves.seed
        self._last_check_seconds = 0.0
        self._started = False

    def first_state(self) -> GerbiczState:
        return first_state(self.exponent, self._seed, self.session.config.block)

    def walk(self, held: ExitStack) -> Chain:
        while self.good.residue is None:
            self._check_loaded()
        if self._started:
            log.info("Going back to iteration %d", self.good.k)
        else:
            self._started = True
            log.info("OK %9d on-load: blockSize %d, %016x", self.good.k, self.good.block, self.good.res64)
            self.begin()
            if self.squarings_ahead() >= 2 * WORK_PER_CHECK * self.good.block:
                self.check_at = self.good.k + 2 * self.good.block  # a bad device or size shows at once
        return Chain(self.pacer, self.good, held)

    def begin(self) -> None:
        """Called once, when `good` is where this run starts."""

    def squarings_ahead(self) -> int:
        """With the rebuilding of a loaded residue and the last check, which are most of a short run."""
        steps, block = super().squarings_ahead(), self.good.block
        return steps + block * ((self.good.residue is None) + (steps >= block))

    def visit(self, walker: Chain) -> None:
        super().visit(walker)
        if walker.k == self.end:
            self._final = walker.take_residue()

    def check_seconds(self) -> float:
        return max(self._last_check_seconds, self.good.block * self.pacer.seconds_per_step)

    def check_gap(self) -> float:
        return WORK_PER_CHECK * self.check_seconds() if self.pacer.seconds_per_step else math.inf

    def check(self, state: GerbiczState, *, wait: bool) -> None:
        self._require_identity(state)
        roundoff = self.pacer.engine.roundoff()
        self.passed(state, f"; round-off {roundoff:.3f}" if roundoff else "")

    def finish(self, walker: Chain) -> Finish:
        self._require_identity(walker.snapshot())
        return self.passed_last(self._final, walker.k)

    def _require_identity(self, state: GerbiczState) -> None:
        started = time.monotonic()
        if not gerbicz_holds(self.pacer, state):
            raise CheckError(f"{state.res64:016x} failed the Gerbicz check", "gerbicz")
        self._last_check_seconds = time.monotonic() - started
        self.progress.exclude(self._last_check_seconds)

    def _check_loaded(self) -> None:
        """Rebuild the residue, and compare it with the header's 64 bits."""
        residue = rebuild_residue(self.pacer, self.good)
        state = replace(self.good, residue=residue, verified=True)
        if residue != 0 and res64(residue) == state.res64:
            self.good = state
            if self.saves.loaded_unverified:
                self.save(state)
            return
        # A sound device rebuilds a residue that fits the product, whatever the file holds.
        if not gerbicz_holds(self.pacer, state):
            raise CheckError("the device failed to rebuild the saved residue", "gerbicz")
        if self.saves.loaded_unverified:
            self.errors = self.errors.plus("gerbicz")
        log.warning("EE %9d on-load: %016x, but the savefile says %016x", state.k, res64(residue), state.res64)
        self.saves.reject_loaded("it failed the Gerbicz check")
        self.load()
