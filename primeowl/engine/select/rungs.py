"""The ways in which a job could be computed, in the order in which they are tried."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from primeowl.core.errors import SettingError
from primeowl.device.discover import Device
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.settings import allowed_arithmetics, allowed_paths
from primeowl.transform.choose import candidates
from primeowl.transform.plan import Plan
from primeowl.transform.target import Path

log = logging.getLogger(__name__)

_REGISTERS = 8  # the most that a task holds at once
_MIB = 1 << 20


@dataclass(frozen=True)
class Job:
    exponent: int
    squarings: int
    careful: bool = False
    min_words: int = 0
    ignores_fft: bool = False


@dataclass(frozen=True)
class Rung:
    device: Device
    arithmetic: str
    path: Path

    def __str__(self) -> str:
        return f"{self.arithmetic} {self.path.value} kernels on {self.device}"


def offers(devices: Sequence[Device], options: EngineOptions, job: Job) -> dict[Rung, list[Plan]]:
    """Each rung that has plans for the job, from the top. Refuses an -fft or a size that no rung can take."""
    found: dict[Rung, list[Plan]] = {}
    refusals = []
    for rung in _rungs(devices, options):
        try:
            if plans := _candidates(rung, options, job, wide=False):
                found[rung] = plans
        except SettingError as error:  # an -fft may suit only some rungs
            refusals.append(error)
    if refusals and not found:
        raise refusals[0]
    # An -fft that names one plan rules out the others of its size.
    found = {rung: plans for rung, plans in found.items() if plans[0].spec.lower() == str(options.fft).lower()} or found
    fitting = {rung: kept for rung, plans in found.items() if (kept := _fitting(rung.device, options, plans))}
    top = next((rung.device for rung in found), None)
    if top and not any(rung.device == top for rung in fitting):
        smallest = min((plan for rung in found if rung.device == top for plan in found[rung]), key=needed_bytes)
        refusal = _too_large(top, options, job, smallest)
        # A job too large for the GPU would take years on the CPU.
        if options.device is not None or not any(rung.device.target.is_gpu == top.target.is_gpu for rung in fitting):
            raise refusal
        log.warning("Not using %s: M%d does not fit in its memory.", top, job.exponent)
    return fitting


def wide_plans(rung: Rung, options: EngineOptions, job: Job) -> list[Plan]:
    return _fitting(rung.device, options, _candidates(rung, options, job, wide=True))


def _rungs(devices: Sequence[Device], options: EngineOptions) -> Iterator[Rung]:
    for device in devices:
        for arithmetic in allowed_arithmetics(options):
            for path in allowed_paths(options):
                yield Rung(device, arithmetic, path)


def _candidates(rung: Rung, options: EngineOptions, job: Job, *, wide: bool) -> list[Plan]:
    return candidates(
        rung.device.target,
        job.exponent,
        arithmetic=rung.arithmetic,
        path=rung.path,
        careful=job.careful,
        min_words=job.min_words,
        fft=None if job.ignores_fft else options.fft,
        wide=wide,
    )


def _fitting(device: Device, options: EngineOptions, plans: Sequence[Plan]) -> list[Plan]:
    return [plan for plan in plans if engines_that_fit(device, options, plan)]


def needed_bytes(plan: Plan) -> int:
    return _REGISTERS * plan.register_bytes + plan.engine_bytes


def engines_that_fit(device: Device, options: EngineOptions, plan: Plan) -> int:
    if plan.register_bytes > device.target.max_buffer_bytes:
        return 0
    return min(device.target.memory_bytes, options.max_alloc or device.target.memory_bytes) // needed_bytes(plan)


def _too_large(device: Device, options: EngineOptions, job: Job, plan: Plan) -> SettingError:
    need = f"M{job.exponent} needs {-(-needed_bytes(plan) // _MIB)} MiB of device memory"
    if options.max_alloc and engines_that_fit(device, EngineOptions(), plan):
        return SettingError(f"{need}, and -maxAlloc allows {options.max_alloc // _MIB} MiB. Raise -maxAlloc.")
    return SettingError(
        f"{need} in buffers of {-(-plan.register_bytes // _MIB)} MiB; {device} has"
        f" {device.target.memory_bytes // _MIB} MiB in buffers of up to {device.target.max_buffer_bytes // _MIB} MiB."
        " Choose a smaller exponent, or another device from `primeowl -devices`."
    )
