"""Find the fastest plan that gives right answers on one device."""

import logging
import math
import os
import time
from collections.abc import Callable, Mapping

import psutil

from primeowl.device import cache
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.probe import Blame, Trial, probe
from primeowl.engine.select.records import Records, source_key
from primeowl.engine.select.rungs import Choice, Rung, engines_that_fit, wide_plans
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.plan import Plan

log = logging.getLogger(__name__)

TUNING_SECONDS = 52.0  # with the start before it and the engine's opening after it, under a minute
SHORTEST_TUNED_SECONDS = 300.0
FAR_SLOWER = 2.0  # an arithmetic that takes this many times as long is not worth tuning, nor staying on
_NEXT_PLAN_RATIO = 1.04  # what a rung's next plan is expected to lose
_ESTIMATE_ERROR = 1.3  # an arithmetic that has not been timed may be this much faster than its estimate
_MOST_PROBES, _PROBE_BYTES = 6, 1 << 30  # each holds a compiler and a few copies of the number


class Search:
    """`offers` holds one device's rungs, from the top. The leader is the first of their plans that has not failed."""

    def __init__(
        self,
        offers: Mapping[Rung, list[Plan]],
        options: EngineOptions,
        workload: Workload,
        records: Records,
        *,
        on_trial: Callable[[Choice, Trial], None] = lambda choice, trial: None,
    ) -> None:
        self._offers, self._options, self._workload, self._records = offers, options, workload, records
        self._on_trial = on_trial
        self.device = next(iter(offers)).device
        self.offered = [Choice(rung, plan) for rung, plans in offers.items() for plan in plans]
        self._timed: dict[Choice, float] = {}  # by this search; times taken apart may have met different loads
        self._is_crowded = False

    def best(self) -> Choice | None:
        """The leader, or whatever tuning has found faster, in this run or an earlier one. It has passed its probe."""
        deadline = time.monotonic() + TUNING_SECONDS
        # Work that is long on any device has its first plan built along with the others.
        if not any(self._repays_tuning(leader.estimate) for leader in self._standing()[:1]):
            choice = self.fastest()
            if not (choice and self._repays_tuning(self.seconds(choice))):
                return choice
        self.tune(deadline)
        return self.fastest()

    def fastest(self) -> Choice | None:
        """By what is on record, with no tuning."""
        while choice := self.likeliest():
            if self._records.trial(choice):
                return choice
            log.info("First use of %s with the %s: building and testing them.", choice.plan.spec, choice.rung)
            self.measure({choice: math.inf})
        return None

    def likeliest(self) -> Choice | None:
        """The fastest on record. It may not have been probed yet."""
        if not (standing := self._standing()):
            return None
        ratios = self._records.ratios(standing[0])
        return min([*standing, *self._tuned_widely(standing, ratios)], key=lambda one: ratios.get(one.name) or 1)

    def tune(self, deadline: float, *, afresh: bool = False) -> None:
        """Time the likeliest plans first, a few at once, until the rest have no chance or the time is up."""
        is_announced = afresh
        while standing := self._standing():
            leader = standing[0]
            ratios = self._own_ratios(leader) if afresh else self._records.ratios(leader)
            waiting = [choice for choice in self._contenders(standing, ratios) if choice.name not in ratios]
            if not waiting or (waiting == [leader] and not afresh):
                return
            if not is_announced:
                log.info("Tuning this size on this device. That happens once, and takes up to a minute.")
                is_announced = True
            if time.monotonic() >= deadline and leader in self._timed:
                self._records.note_ratios(leader, {choice.name: None for choice in waiting})  # or every start would try
                log.info("Tuning ran out of time. `primeowl -tune %d` times more plans.", self._workload.exponent)
                return
            deadlines = dict.fromkeys([leader, *waiting] if time.monotonic() < deadline else [leader], deadline)
            deadlines[leader] = math.inf
            wave = [choice for choice in deadlines if choice not in self._timed]
            if not self.measure({choice: deadlines[choice] for choice in wave[: self._room(wave)]}):
                deadline = 0.0
            for baseline in self._standing()[:1]:
                self._records.note_ratios(baseline, self._own_ratios(baseline))

    def measure(self, deadlines: Mapping[Choice, float]) -> bool:
        """Probe these at once, whatever is on record. False if one of them missed its deadline."""
        trials = probe(self.device, {choice.plan: at for choice, at in deadlines.items()}, self._workload.exponent)
        for choice in deadlines:
            if (trial := trials.get(choice.plan)) is None:
                continue
            if len(deadlines) > 1 and trial.may_be_crowded_out:
                self._is_crowded = True  # as in exclusive-process mode; it gets another try, alone
                continue
            log.debug("%s: %s", choice.name, trial.fault or f"{trial.seconds * 1e6:.1f} us/it")
            self._records.note(choice, trial)
            self._on_trial(choice, trial)
            if not trial.fault:
                self._timed[choice] = trial.seconds
            elif trial.output.strip():
                cache.write_file("logs", _log_name(choice), trial.output.encode())
        return len(trials) == len(deadlines) or (self._is_crowded and len(deadlines) > 1)

    def seconds(self, choice: Choice) -> float:
        """Per squaring; infinite unless it has passed."""
        trial = self._records.trial(choice)
        return trial.seconds if trial and not trial.fault else math.inf

    def failures(self) -> dict[str, str]:
        """What cannot be used, and why."""
        if refusal := self._records.refusal(self.device):
            return {str(self.device): refusal}
        found = {}
        for rung in self._offers:
            if rung in self._records.set_aside:
                found[f"the {rung}"] = self._records.set_aside[rung]
            elif not self._standing_on(rung):
                choice = [choice for choice in self._choices(rung) if self._fault(choice)][-1]
                fault, path = self._fault(choice), cache.folder() / "logs" / _log_name(choice)
                found[f"the {rung}"] = fault + (f"; the full log is in {path}" if os.access(path, os.R_OK) else "")
        return found

    def is_far_slower(self, chosen: Choice) -> bool:
        """Than a plan that would be used if it had not failed."""
        ratios = self._records.ratios(self.offered[0])

        def expected(choice: Choice) -> float:
            return ratios.get(choice.name) or choice.estimate / self.offered[0].estimate

        failed = set(self.offered) - set(self._standing())
        return any(expected(chosen) >= FAR_SLOWER * expected(choice) for choice in failed)

    def _repays_tuning(self, seconds: float) -> bool:
        return seconds * self._workload.squarings >= SHORTEST_TUNED_SECONDS

    def _tuned_widely(self, standing: list[Choice], ratios: Mapping[str, float | None]) -> list[Choice]:
        """The plans beyond the offers that -tune has found faster than the leader."""
        faster = {name for name, ratio in ratios.items() if ratio and ratio < 1} - {choice.name for choice in standing}
        rungs = [rung for rung in {choice.rung for choice in standing} if any(rung.name in name for name in faster)]
        wide = (Choice(rung, plan) for rung in rungs for plan in wide_plans(rung, self._options, self._workload))
        return [choice for choice in wide if choice.name in faster and not self._fault(choice)]

    def _contenders(self, standing: list[Choice], ratios: Mapping[str, float | None]) -> list[Choice]:
        """The plans on each arithmetic's highest rung, likeliest first. The lower rungs are only fallbacks."""
        leader = standing[0]
        top_rungs = {choice.rung.arithmetic: choice.rung for choice in reversed(standing)}
        expected: dict[Choice, float] = {}
        rung_ratios: dict[Rung, float] = {}
        for rung in top_rungs.values():
            choices = self._standing_on(rung)
            measured = [ratio for choice in choices if (ratio := ratios.get(choice.name))]
            rung_ratios[rung] = min(measured, default=choices[0].estimate / leader.estimate)
            expected |= {choice: rung_ratios[rung] * _NEXT_PLAN_RATIO**place for place, choice in enumerate(choices)}
            if not measured:
                expected[choices[0]] /= _ESTIMATE_ERROR
        ranked = sorted(expected, key=expected.__getitem__)
        hopeful = [choice for choice in ranked if rung_ratios[choice.rung] < FAR_SLOWER * min(rung_ratios.values())]
        # The estimates rest on what is believed of the device's FP64, so the other side of that always gets one try.
        rival = [choice for choice in ranked if _uses_fp64(choice) != _uses_fp64(leader)][:1]
        return list(dict.fromkeys([leader, *rival, *hopeful]))

    def _own_ratios(self, baseline: Choice) -> dict[str, float | None]:
        if baseline not in self._timed:
            return {}
        return {choice.name: seconds / self._timed[baseline] for choice, seconds in self._timed.items()}

    def _room(self, choices: list[Choice]) -> int:
        """How many probes can run at once."""
        on_device = (engines_that_fit(self.device, self._options, choice.plan) for choice in choices)
        return 1 if self._is_crowded else max(1, min(_host_room(), *on_device))

    def _standing(self) -> list[Choice]:
        """What has not failed, from the leader down."""
        if self._records.refusal(self.device):
            return []
        return [choice for rung in self._offers for choice in self._standing_on(rung)]

    def _standing_on(self, rung: Rung) -> list[Choice]:
        """A plan that asks for too much gives way to the next. A wrong one ends the rung, unless a sound one leads."""
        standing: list[Choice] = []
        for choice in () if rung in self._records.set_aside else self._choices(rung):
            trial = self._records.trial(choice)
            if not (trial and trial.fault):
                standing.append(choice)
            elif trial.blame is Blame.KERNELS and not standing:
                break
        return standing

    def _choices(self, rung: Rung) -> list[Choice]:
        return [Choice(rung, plan) for plan in self._offers[rung]]

    def _fault(self, choice: Choice) -> str:
        trial = self._records.trial(choice)
        return trial.fault if trial else ""


def _host_room() -> int:
    return min(os.cpu_count() or 1, psutil.virtual_memory().available // _PROBE_BYTES, _MOST_PROBES)


def _uses_fp64(choice: Choice) -> bool:
    return ARITHMETICS[choice.rung.arithmetic].uses_fp64


def _log_name(choice: Choice) -> str:
    return f"{source_key(choice)[:16]}.log"
