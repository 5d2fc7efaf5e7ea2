"""Remember how each plan did on each device, for as long as the driver and the kernel source stay the same."""

import time
from collections.abc import Collection, Mapping

from primeowl.device import cache
from primeowl.device.discover import Device
from primeowl.device.program import program_key
from primeowl.device.source import build_options, program_source
from primeowl.engine.select.probe import Blame, Trial
from primeowl.engine.select.rungs import Choice, Rung
from primeowl.transform.plan import Plan

_TRIALS, _RATIOS, _LOSSES = "trials", "ratios", "losses"
_FAILURE_LIFE_SECONDS = 24 * 3600  # a busy device can fail a sound plan
_MOST_LOSSES, _LOSS_LIFE_SECONDS = 3, 3600


class Records:
    """A failure lasts for this run, unless keep_failures() is called. `forgiving` ignores those of earlier runs."""

    def __init__(self, *, forgiving: bool = False) -> None:
        self.set_aside: dict[Rung, str] = {}  # with the reason: rungs that passed a probe, and then failed in use
        self._forgiving = forgiving
        self._trials: dict[Choice, Trial | None] = {}
        self._failures: dict[Choice, Trial] = {}  # met in this run
        self._ratios: dict[Choice, dict[str, float | None]] = {}

    def trial(self, choice: Choice) -> Trial | None:
        if choice not in self._trials:
            self._trials[choice] = self._load(choice)
        return self._trials[choice]

    def note(self, choice: Choice, trial: Trial) -> None:
        self._trials[choice] = trial
        if not trial.fault:
            _store(choice, trial)
            return
        self._failures[choice] = trial
        if trial.blame is not Blame.ACCESS:
            cache.forget(_TRIALS, _key(choice))

    def refusal(self, device: Device) -> str:
        """Why no plan at all can work on the device; "" if one may."""
        failures = (trial for choice, trial in self._failures.items() if choice.rung.device == device)
        return next((trial.fault for trial in failures if trial.blame is Blame.ACCESS), "")

    def demote(self, choice: Choice, reason: str) -> None:
        """Set its rung aside for this run, and have the next probe it again."""
        self.set_aside[choice.rung] = reason
        cache.forget(_TRIALS, _key(choice))

    def keep_failures(self, plans: Collection[Plan]) -> None:
        """Let the next start skip those of them that failed."""
        for choice, trial in self._failures.items():
            if choice.plan in plans and trial.blame is not Blame.ACCESS:
                _store(choice, trial)

    def note_loss(self, choice: Choice) -> None:
        """The context was lost under this plan. That is the plan's fault only if it happens again and again."""
        now = time.time()
        losses = [
            now,
            *(then for then in cache.load_json(_LOSSES, _key(choice)) or () if now - then < _LOSS_LIFE_SECONDS),
        ]
        cache.store_json(_LOSSES, _key(choice), losses)
        if len(losses) >= _MOST_LOSSES:
            _store(choice, Trial(fault=f"the device was lost {len(losses)} times in an hour", blame=Blame.KERNELS))

    def ratios(self, baseline: Choice) -> Mapping[str, float | None]:
        """By a choice's name, its time over the baseline's; None for one that tuning had no time for."""
        if baseline not in self._ratios:
            self._ratios[baseline] = cache.load_json(_RATIOS, _key(baseline) + source_key(baseline)) or {}
        return self._ratios[baseline]

    def note_ratios(self, baseline: Choice, ratios: Mapping[str, float | None]) -> None:
        self._ratios[baseline] = {**self.ratios(baseline), **ratios}
        cache.store_json(_RATIOS, _key(baseline) + source_key(baseline), self._ratios[baseline])

    def _load(self, choice: Choice) -> Trial | None:
        entry = cache.load_json(_TRIALS, _key(choice))
        if not entry or (entry["fault"] and (self._forgiving or time.time() - entry["time"] > _FAILURE_LIFE_SECONDS)):
            return None
        trial = Trial(entry["seconds"], entry["fault"], Blame(entry["blame"]))
        return trial if entry["source"] == source_key(choice) else None


def source_key(choice: Choice) -> str:
    return program_key(choice.rung.device, program_source(choice.plan), build_options(choice.plan.carry))


def _key(choice: Choice) -> str:
    """Leaves the source out, so that looking up a plan that was never tried need not generate it."""
    return cache.key_of(choice.rung.device.fingerprint, choice.name)


def _store(choice: Choice, trial: Trial) -> None:
    outcome = {"seconds": trial.seconds, "fault": trial.fault, "blame": trial.blame}
    cache.store_json(_TRIALS, _key(choice), {"source": source_key(choice), "time": time.time(), **outcome})
