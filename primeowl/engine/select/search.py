"""Find the fastest plan that gives right answers on one device."""

import logging
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from primeowl.device import cache
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.probe import Verdict, probe
from primeowl.engine.select.rungs import Job, Rung, engines_that_fit, wide_plans
from primeowl.engine.select.verdicts import Verdicts, plan_key
from primeowl.transform.plan import Plan

log = logging.getLogger(__name__)

TUNING_SECONDS = 55.0  # with the time to stop the children, under a minute
SHORTEST_TUNED_JOB_SECONDS = 300.0
HOPELESS_RATIO = 2.0  # an arithmetic whose likeliest plan is this much slower gets no more tries
_MOST_CHILDREN = 4  # each holds a driver and a few copies of the number
_CUT_SHORT = "tunings"


@dataclass(frozen=True)
class Choice:
    rung: Rung
    plan: Plan
    seconds: float  # per squaring


class Search:
    """`offers` holds one device's rungs, from the top."""

    def __init__(self, offers: dict[Rung, list[Plan]], options: EngineOptions, job: Job, verdicts: Verdicts) -> None:
        self._offers = offers
        self._options = options
        self._job = job
        self._verdicts = verdicts
        self._failed: set[Rung] = set()
        self._timed: dict[Plan, Verdict] = {}  # by this search
        self._device = next(iter(offers)).device

    def choices(self) -> Iterator[Choice]:
        """The best choice, then, for a caller who cannot use it, the best of the other rungs."""
        while choice := self._best():
            yield choice
            self._failed.add(choice.rung)

    def _best(self) -> Choice | None:
        """The highest rung that works, or whatever tuning has found faster, in this run or an earlier one."""
        deadline = time.monotonic() + TUNING_SECONDS
        leader = self._descend(list(self._offers), math.inf)
        if leader and leader.seconds * self._job.squarings >= SHORTEST_TUNED_JOB_SECONDS:
            self._tune(leader, deadline)
            leader = self._descend(list(self._offers), math.inf)  # tuning tries it again, and it may have failed
        return leader and min([leader, *self._compared_with(leader)], key=lambda choice: choice.seconds)

    def measure(self, rung: Rung, plans: Sequence[Plan], deadline: float = math.inf) -> dict[Plan, Verdict]:
        """Probe the plans, a few at a time, whether or not they have verdicts."""
        verdicts: dict[Plan, Verdict] = {}
        room = [engines_that_fit(self._device, self._options, plan) for plan in plans]
        at_once = min(*room, os.cpu_count() or 1, _MOST_CHILDREN)
        for start in range(0, len(plans), at_once):
            if time.monotonic() < deadline:
                verdicts |= probe(self._device, plans[start : start + at_once], self._job.exponent, deadline)
                for plan, verdict in verdicts.items():
                    self._verdicts.put(self._device, plan, verdict)
        self._timed |= verdicts
        for plan, verdict in verdicts.items():
            log.debug("%s of the %s: %s", plan.spec, rung, verdict.fault or f"{verdict.seconds * 1e6:.1f} us/it")
        return verdicts

    def _descend(self, rungs: Sequence[Rung], deadline: float) -> Choice | None:
        for rung in rungs:
            if rung in self._failed:
                continue
            failures = []
            for plan in self._offers[rung]:
                verdict = self._verdicts.get(self._device, plan) or self._first_trial(rung, plan, deadline)
                if verdict is None:
                    return None
                if not verdict.fault:
                    return Choice(rung, plan, verdict.seconds)
                failures.append((plan, verdict))
                if verdict.built:  # a plan that does not build may only ask for too much; a wrong one shows a fault
                    break
            self._failed.add(rung)
            log.warning("Not using the %s: %s.", rung, self._explain(*failures[-1]))
        return None

    def _first_trial(self, rung: Rung, plan: Plan, deadline: float) -> Verdict | None:
        if deadline == math.inf:
            log.info("First use of %s with the %s: building and testing them.", plan.spec, rung)
        return self.measure(rung, [plan], deadline).get(plan)

    def _explain(self, plan: Plan, verdict: Verdict) -> str:
        name = f"{plan_key(self._device, plan)[:16]}.log"
        if verdict.output.strip():
            cache.write_file("logs", name, verdict.output.encode())
        path = cache.folder() / "logs" / name
        return verdict.fault + (f"; the full log is in {path}" if os.access(path, os.R_OK) else "")

    def _tune(self, leader: Choice, deadline: float) -> None:
        specs = [plan.spec for plans in self._offers.values() for plan in plans]
        key = cache.key_of(plan_key(self._device, leader.plan), *specs)
        if cache.load(_CUT_SHORT, key) is not None:
            return
        others = [rung for rung in self._offers if rung.arithmetic != leader.rung.arithmetic]
        rival_plans = self._offers[others[0]][:1] if others else []
        if self._uncompared(leader, self._offers[leader.rung] + rival_plans):
            log.info("Tuning this size on this device. That happens once, and takes up to a minute.")
        # On a GPU the other arithmetic can be many times faster, which repays even a slow compiler.
        rival_deadline = math.inf if self._device.target.is_gpu else deadline
        ratios = {leader.rung: 1.0}
        if rival := self._descend(others, rival_deadline):
            self._compare(leader, rival.rung, [rival.plan], rival_deadline)
            ratios[rival.rung] = self._verdicts.ratio(self._device, leader.plan, rival.plan) or math.inf
        for rung in sorted(ratios, key=ratios.__getitem__):
            if ratios[rung] < HOPELESS_RATIO * min(ratios.values()):
                self._compare(leader, rung, self._offers[rung], deadline)
        if time.monotonic() >= deadline:
            cache.store(_CUT_SHORT, key, b"")  # or every start would spend another minute
            log.info("Tuning ran out of time. `primeowl -tune %d` times the remaining plans.", self._job.exponent)

    def _compare(self, leader: Choice, rung: Rung, plans: Sequence[Plan], deadline: float) -> None:
        if plans := self._uncompared(leader, plans):
            for its_rung, wanted in ((leader.rung, [leader.plan]), (rung, plans)):
                if untimed := [plan for plan in wanted if plan not in self._timed]:
                    self.measure(its_rung, untimed, deadline)
            self._verdicts.compare(self._device, leader.plan, self._timed)

    def _uncompared(self, leader: Choice, plans: Sequence[Plan]) -> list[Plan]:
        def is_settled(plan: Plan) -> bool:
            verdict = self._verdicts.get(self._device, plan)
            return bool(verdict and (verdict.fault or self._verdicts.ratio(self._device, leader.plan, plan)))

        return [plan for plan in plans if not is_settled(plan)]

    def _compared_with(self, leader: Choice) -> Iterator[Choice]:
        for rung in self._offers.keys() - self._failed:
            for plan in {*self._offers[rung], *wide_plans(rung, self._options, self._job)}:
                ratio = self._verdicts.ratio(self._device, leader.plan, plan)
                if ratio and (verdict := self._verdicts.get(self._device, plan)) and not verdict.fault:
                    yield Choice(rung, plan, ratio * leader.seconds)
