"""The course of one P-1: the bounds, stage 1, and stage 2 beside stage 1's GCD."""

import logging
from contextlib import suppress
from dataclasses import replace

from primeowl.core.errors import DeviceLostError, SettingError
from primeowl.core.model import Headroom
from primeowl.engine.api import Workload
from primeowl.runner.progress import format_duration
from primeowl.runner.workspace import Workspace
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.pm1.bounds import (
    EXPONENTS_PER_B1,
    SIZE_GROWTH,
    SQUARINGS_PER_B1,
    Choice,
    choose,
    costs_on,
    measure,
    worth,
)
from primeowl.work.pm1.chance import chance
from primeowl.work.pm1.factors import FactorSearch
from primeowl.work.pm1.loops import NoStage2Error, Stage1Loop, Stage2Loop
from primeowl.work.pm1.saves import Files, Outcome
from primeowl.work.pm1.shape import Span
from primeowl.work.pm1.stage1 import BASE, Digits

log = logging.getLogger(__name__)

_MOST_LOSSES = 2  # of the device, with no save between them; a third would be blamed on a plan that tests may need


class _FactorFound(Exception):
    """By stage 1's GCD, which makes stage 2 needless."""


class Course:
    def __init__(
        self, space: Workspace, exponent: int, known: tuple[int, ...], wish: Factoring, asked: Bounds, low: int
    ) -> None:
        """Stage 2 goes on from `low`, if that is above B1."""
        self._space, self._exponent, self._known, self._wish, self._low = space, exponent, known, wish, low
        self._asked, self._files = asked, Files(space.home.path, exponent)
        self._share = 1 / (space.session.config.workers or 1)  # of the free memory

    def run(self, *, precedes_test: bool) -> tuple[Outcome, FactorSearch] | None:
        """The last stage's outcome, with its GCD under way. None if the run's iterations were used up first."""
        first, second = self._saved_outcomes()
        if second:
            return second, self._search(second)
        if first and self._is_without_stage_2(first.b1):
            return first, self._search(first)
        choice = self._choose(first.b1 if first else self._files.stage_1.saved_b1, is_past_stage_1=bool(first))
        if not first:
            if not (first := self._stage_1(choice)):
                return None
            if not self._asked.b2:  # other programs may have taken memory since, or left it
                choice = self._choose(first.b1, is_past_stage_1=True)
        is_wanted = self._asked.b2 or self._files.stage_2.saved_span or choice.b2 > first.b1
        if not is_wanted or self._is_without_stage_2(first.b1):
            return first, self._search(first)
        # Who asks for a B2 wants all that it finds. Otherwise one factor is enough to spare the test.
        search = self._search(first) if precedes_test or not self._asked.b2 else None
        try:
            second = self._stage_2(first, choice, search, must_pay=precedes_test and not self._asked.b2)
        except _FactorFound:
            assert search
            return first, search
        except BaseException:
            if search:
                search.cancel()
            raise
        if search:
            search.cancel()
        return (second, self._search(second)) if second else None

    def _is_without_stage_2(self, b1: int) -> bool:
        """As asked."""
        return 0 < self._asked.b2 <= max(b1, self._low)

    def _saved_outcomes(self) -> tuple[Outcome | None, Outcome | None]:
        """Bounds that are asked for win over those of the files, unless a finished stage has gone beyond them."""
        first, second, asked = self._files.read(1), self._files.read(2), self._asked
        saved = second or first
        b1 = saved.b1 if saved else self._files.stage_1.saved_b1
        if b1 and (asked.b1 > b1 if saved else asked.b1 not in (0, b1)):
            log.warning("The saves are for B1 = %d, so stage 1 starts again for B1 = %d", b1, asked.b1)
            self._files.remove()
            return None, None
        return first, second if second and second.b2 >= asked.b2 else None

    def _choose(self, saved_b1: int, *, is_past_stage_1: bool) -> Choice:
        b1, span = saved_b1 or self._asked.b1, self._files.stage_2.saved_span
        self._space.rig.require(Headroom(multiplier=BASE))
        squarings = round(SQUARINGS_PER_B1 * (b1 or self._exponent / EXPONENTS_PER_B1))
        asked = Bounds(b1, self._asked.b2 or (span.b2 if span else 0))
        squarings += asked.b2 // 1000  # a guess at stage 2
        if not is_past_stage_1:
            self._expect(Headroom(multiplier=BASE), squarings)
        self._speed, self._costs = self._space.rig.insist(
            lambda pacer: (speed := measure(pacer), costs_on(pacer, speed, self._share / SIZE_GROWTH)),
            squarings,
        )
        choice = choose(self._exponent, self._wish, asked, self._costs, self._low)
        if not is_past_stage_1 and choice.b2 > choice.b1:
            self._expect(Headroom(terms=choice.terms), round(choice.stage_2_cost))
        squarings_ahead = choice.stage_2_cost + (0 if is_past_stage_1 else choice.b1 * SQUARINGS_PER_B1)
        log.info(
            "B1 = %d, %s: a %.2f%% chance of a factor above 2^%d, in about %s",
            choice.b1,
            f"B2 = {choice.b2}" if choice.b2 > choice.b1 else "no stage 2",
            100 * choice.chance,
            self._wish.depth,
            format_duration(squarings_ahead * self._speed.seconds),
        )
        return choice

    def _expect(self, headroom: Headroom, squarings: int) -> None:
        self._space.session.source.expect(Workload(self._exponent, squarings=squarings, headroom=headroom))

    def _stage_1(self, choice: Choice) -> Outcome | None:
        with self._space.session.stop.abruptly():
            self._files.stage_1.begin(Digits(self._exponent, choice.b1))
        log.info("Stage 1: %d squarings", self._files.stage_1.end)
        loop = Stage1Loop(self._space, self._files.stage_1, choice.stage_2_cost)
        if not (finish := loop.run()):
            return None
        loop.save_last()
        return self._keep(Outcome(finish, choice.b1))

    def _stage_2(
        self, first: Outcome, choice: Choice, search: FactorSearch | None, *, must_pay: bool
    ) -> Outcome | None:
        """Where it cannot run it gives stage 1's outcome, with whatever factors the saves have taken in."""

        def watch_gcd() -> None:
            if search and search.result():
                raise _FactorFound

        watch_gcd()
        saves = self._files.stage_2
        try:
            if self._losses().count(saves.saved_k) >= _MOST_LOSSES:
                raise NoStage2Error("the device keeps being lost in it")
            span, squarings = self._plan_stage_2(first.b1, choice.b2)
            if must_pay and (done := saves.saved_k) and squarings * (1 - done / span.length) > self._worth_of(span):
                raise NoStage2Error("with the memory that is free now, the rest would cost more than it can save")
            saves.begin(span)
            loop = Stage2Loop(self._space, saves, first.finish, self._speed, squarings, self._share, watch_gcd)
            finish = loop.run()
        except DeviceLostError:  # the next process must know, or kernels that reset a driver would do so for ever
            with suppress(OSError):
                self._space.writer.flush()
                self._space.home.note(losses=[*self._losses(), saves.saved_k][-_MOST_LOSSES:])
            raise
        except (NoStage2Error, SettingError) as reason:
            log.warning("The result is stage 1's, since stage 2 cannot run: %s", reason)
            if (saved_span := saves.saved_span) and saved_span.b1 == first.b1:
                saves.begin(saved_span)
                if state := saves.load():
                    return replace(first, finish=replace(first.finish, residue=state.accumulator + 1))
            return first
        return self._keep(Outcome(finish, first.b1, span.b2, span.low)) if finish else None

    def _losses(self) -> list[int]:
        """For each of the latest, how far stage 2's saves had got."""
        return self._space.home.noted_list("losses", int)

    def _worth_of(self, span: Span) -> float:
        """The squarings that stage 2 is expected to save."""
        without, with_it = (chance(self._exponent, self._wish.depth, span.b1, b2) for b2 in (span.b1, span.b2))
        return (with_it - without) * worth(self._exponent, self._wish)

    def _plan_stage_2(self, b1: int, b2: int) -> tuple[Span, float]:
        """Its span and cost. The size of transform depends on the degree, and so on the memory that the size leaves."""
        rig, low, saved = self._space.rig, max(b1, self._low), self._files.stage_2.saved_span
        if not (guess := self._costs.cheapest(b1, low, b2)):
            raise NoStage2Error
        rig.require(Headroom(terms=guess[1].terms))
        costs = rig.insist(lambda pacer: costs_on(pacer, self._speed, self._share), round(guess[0]))
        if not (cheapest := costs.cheapest(b1, low, b2, rig.workload.headroom.terms)):
            raise NoStage2Error
        squarings, _, span = cheapest
        if saved and (saved.b1, saved.low) == (b1, low):
            reached = saved.start + self._files.stage_2.saved_k
            if kept := saved.ending_at(max(b2, reached + 1)):
                return kept, squarings
        if saved and saved != span:
            log.warning("Stage 2's saves are for other bounds, so it starts again")
            self._files.remove(first_stage=2)
        return span, squarings

    def _keep(self, outcome: Outcome) -> Outcome:
        try:
            with self._space.session.stop.writing:
                self._files.write(outcome)
        except OSError as error:
            log.warning("Cannot save the finished stage: %s", error)
        return outcome

    def _search(self, outcome: Outcome) -> FactorSearch:
        value = outcome.finish.residue - (0 if outcome.b2 else 1)
        return FactorSearch(value, self._exponent, self._known, outcome.b1, outcome.b2)
