"""The ways in which a workload could be computed, in the order in which they are tried."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

from primeowl.core.errors import SettingError
from primeowl.device.discover import Device
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.settings import allowed_arithmetics, allowed_paths
from primeowl.transform import memory
from primeowl.transform.choose import UnsuitableSizeError, candidates, estimate
from primeowl.transform.plan import Plan
from primeowl.transform.target import CodePath

log = logging.getLogger(__name__)

_REGISTERS = 8  # the most that a test holds at once
_MIB = 1 << 20


@dataclass(frozen=True)
class Rung:
    device: Device
    arithmetic: str
    path: CodePath

    @property
    def name(self) -> str:
        return f"{self.arithmetic} {self.path.value}"

    def __str__(self) -> str:
        return f"{self.name} kernels on {self.device}"


@dataclass(frozen=True)
class Choice:
    rung: Rung
    plan: Plan

    @property
    def name(self) -> str:
        """Tells it from every other choice on its device."""
        return f"{self.rung.name} {self.plan.spec}"

    @property
    def estimate(self) -> float:
        """Rough seconds a squaring. The ratios hold on any device, and the times on the fastest."""
        return estimate(self.plan, self.rung.device.target) / 1e6


def offers(devices: Sequence[Device], options: EngineOptions, workload: Workload) -> dict[Rung, list[Plan]]:
    """Each rung that has plans for the workload, from the top. Refuses an -fft or a size that no rung can take."""
    found: dict[Rung, list[Plan]] = {}
    # What a GPU has no size for would take years on the CPU.
    for _, peers in itertools.groupby(devices, key=lambda device: device.target.is_gpu):
        refusals: list[UnsuitableSizeError] = []
        for device in peers:
            found |= _offers_of(device, options, workload, refusals)
        if refusals and not found:
            raise min(refusals, key=lambda refusal: refusal.smallest or math.inf)
        if workload.min_words and not found:
            raise SettingError(f"The kernels have no size of {workload.min_words} words or more for this exponent.")
    # An -fft that names one plan rules out the others of its size.
    found = {rung: plans for rung, plans in found.items() if plans[0].spec.lower() == str(options.fft).lower()} or found
    fitting = {rung: kept for rung, plans in found.items() if (kept := _fitting(rung.device, options, plans))}
    top = next((rung.device for rung in found), None)
    if top and not any(rung.device == top for rung in fitting):
        smallest = min((plan for rung in found if rung.device == top for plan in found[rung]), key=needed_bytes)
        refusal = _too_large(top, options, workload, smallest)
        # A number too large for the GPU would take years on the CPU.
        if options.device is not None or not any(rung.device.target.is_gpu == top.target.is_gpu for rung in fitting):
            raise refusal
        log.warning("Not using %s: M%d does not fit in its memory.", top, workload.exponent)
    return fitting


def wide_plans(rung: Rung, options: EngineOptions, workload: Workload) -> list[Plan]:
    return _fitting(rung.device, options, _candidates(rung, options, workload, wide=True))


def _offers_of(
    device: Device, options: EngineOptions, workload: Workload, refusals: list[UnsuitableSizeError]
) -> dict[Rung, list[Plan]]:
    """The arithmetics by their estimates, and each one's paths from the most demanding."""
    found: dict[Rung, list[Plan]] = {}
    estimates: dict[str, float] = {}
    for arithmetic, path in itertools.product(allowed_arithmetics(options), allowed_paths(options)):
        rung = Rung(device, arithmetic, path)
        try:
            if plans := _candidates(rung, options, workload, wide=False):
                found[rung] = plans
                estimates.setdefault(arithmetic, Choice(rung, plans[0]).estimate)
        except UnsuitableSizeError as refusal:  # an -fft may suit only some rungs
            refusals.append(refusal)
    return {rung: found[rung] for rung in sorted(found, key=lambda rung: estimates[rung.arithmetic])}


def _candidates(rung: Rung, options: EngineOptions, workload: Workload, *, wide: bool) -> list[Plan]:
    return candidates(
        rung.device.target,
        workload.exponent,
        arithmetic=rung.arithmetic,
        path=rung.path,
        careful=workload.careful,
        min_words=workload.min_words,
        fft=options.fft,
        wide=wide,
        headroom=workload.headroom,
    )


def _fitting(device: Device, options: EngineOptions, plans: Sequence[Plan]) -> list[Plan]:
    return [plan for plan in plans if engines_that_fit(device, options, plan)]


def needed_bytes(plan: Plan) -> int:
    return _REGISTERS * plan.register_bytes + memory.engine_bytes(plan)


def engines_that_fit(device: Device, options: EngineOptions, plan: Plan) -> int:
    if plan.register_bytes > device.target.max_buffer_bytes:
        return 0
    return min(device.target.memory_bytes, options.max_alloc or device.target.memory_bytes) // needed_bytes(plan)


def _too_large(device: Device, options: EngineOptions, workload: Workload, plan: Plan) -> SettingError:
    need = f"M{workload.exponent} needs {-(-needed_bytes(plan) // _MIB)} MiB of device memory"
    if options.max_alloc and engines_that_fit(device, EngineOptions(), plan):
        return SettingError(f"{need}, and -maxAlloc allows {options.max_alloc // _MIB} MiB. Raise -maxAlloc.")
    return SettingError(
        f"{need} in buffers of {-(-plan.register_bytes // _MIB)} MiB; {device} has"
        f" {device.target.memory_bytes // _MIB} MiB in buffers of up to {device.target.max_buffer_bytes // _MIB} MiB."
        " Choose a smaller exponent, or another device from `primeowl -devices`."
    )
