"""Remember how each plan did on each device, for as long as the driver and the kernel source stay the same."""

import json
import time
from collections.abc import Mapping

from primeowl.device import cache
from primeowl.device.discover import Device
from primeowl.device.program import program_key
from primeowl.device.source import build_options, program_source
from primeowl.engine.select.probe import Verdict
from primeowl.transform.plan import Plan

_VERDICTS, _COMPARISONS = "verdicts", "comparisons"
_FAILURE_LIFE_SECONDS = 24 * 3600  # a busy device can fail a sound plan


class Verdicts:
    """A failure is kept on disk only once the device has worked another way, so a sick device is tried afresh."""

    def __init__(self) -> None:
        self._this_run: dict[tuple[Device, Plan], Verdict] = {}
        self._ratios: dict[tuple[Device, Plan], dict[str, float]] = {}

    def get(self, device: Device, plan: Plan) -> Verdict | None:
        return self._this_run.get((device, plan)) or _load(device, plan)

    def put(self, device: Device, plan: Plan, verdict: Verdict) -> None:
        self._this_run[device, plan] = verdict
        if verdict.fault:
            self.forget(device, plan)
        else:
            _store(device, plan, verdict)

    def compare(self, device: Device, baseline: Plan, timed: Mapping[Plan, Verdict]) -> None:
        """Remember plans that were timed along with `baseline`. Times taken apart may have met different loads."""
        if baseline in timed and not timed[baseline].fault:
            ratios = self._ratios_to(device, baseline)
            for plan, verdict in timed.items():
                if not verdict.fault:
                    ratios[_slot(device, plan)] = verdict.seconds / timed[baseline].seconds
            cache.store(_COMPARISONS, plan_key(device, baseline), json.dumps(ratios).encode())

    def ratio(self, device: Device, baseline: Plan, plan: Plan) -> float | None:
        """Of `plan`'s time to `baseline`'s, if they have been compared."""
        return 1.0 if plan == baseline else self._ratios_to(device, baseline).get(_slot(device, plan))

    def _ratios_to(self, device: Device, baseline: Plan) -> dict[str, float]:
        if (device, baseline) not in self._ratios:
            self._ratios[device, baseline] = json.loads(cache.load(_COMPARISONS, plan_key(device, baseline)) or b"{}")
        return self._ratios[device, baseline]

    def keep_failures(self, device: Device) -> None:
        for (failed_on, plan), verdict in self._this_run.items():
            if failed_on == device and verdict.fault:
                _store(device, plan, verdict)

    def forget(self, device: Device, plan: Plan) -> None:
        """Have the next start probe this plan again."""
        cache.forget(_VERDICTS, _slot(device, plan))


def plan_key(device: Device, plan: Plan) -> str:
    return program_key(device, program_source(plan), [*build_options(plan), *build_options(plan, plan.square)])


def _slot(device: Device, plan: Plan) -> str:
    """Leaves the source out, so that looking up a plan that was never tried need not generate it."""
    return cache.key_of(device.fingerprint, plan.arithmetic, plan.path.value, plan.spec)


def _store(device: Device, plan: Plan, verdict: Verdict) -> None:
    entry = {
        "program": plan_key(device, plan),
        "time": time.time(),
        "verdict": {"seconds": verdict.seconds, "fault": verdict.fault, "built": verdict.built},
    }
    cache.store(_VERDICTS, _slot(device, plan), json.dumps(entry).encode())


def _load(device: Device, plan: Plan) -> Verdict | None:
    try:
        entry = json.loads(cache.load(_VERDICTS, _slot(device, plan)) or b"")
        verdict = Verdict(**entry["verdict"])
        expired = verdict.fault and time.time() - entry["time"] > _FAILURE_LIFE_SECONDS
        return verdict if not expired and entry["program"] == plan_key(device, plan) else None
    except (ValueError, KeyError, TypeError):  # absent, or written by another version
        return None
