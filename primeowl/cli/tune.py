"""-tune: time every plausible plan afresh, so that later runs take the fastest."""

from collections.abc import Sequence

import click

from primeowl.core.errors import DeviceError, SettingError
from primeowl.device.discover import find_devices
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.probe import Verdict
from primeowl.engine.select.rungs import Job, Rung, offers, wide_plans
from primeowl.engine.select.search import HOPELESS_RATIO, Search
from primeowl.engine.select.settings import HOW_TO_GET_A_RUNTIME, allowed_devices, check_exponent
from primeowl.engine.select.verdicts import Verdicts
from primeowl.transform.plan import Plan

# Double checks are handed out at 80M to 90M, and first tests at 140M to 170M.
ASSIGNED_EXPONENTS = (80_000_023, 90_000_049, 140_000_041, 150_000_001, 160_000_003, 170_000_009)


def run(options: EngineOptions, exponents: Sequence[int]) -> None:
    for exponent in exponents:
        check_exponent(exponent)
    devices = allowed_devices(options, find_devices())
    if not devices:
        raise SettingError(f"There is no usable OpenCL device to tune. {HOW_TO_GET_A_RUNTIME}")
    click.echo(f"Tuning {devices[0]}. Later runs use what is found; stopping early keeps it.")
    measured: dict[Plan, Verdict] = {}  # neighbouring exponents share plans
    for exponent in exponents or ASSIGNED_EXPONENTS:
        job = Job(exponent, squarings=exponent)
        if rungs := offers(devices[:1], options, job):
            _tune_job(rungs, options, job, measured)
        else:
            click.echo(f"{exponent}: nothing to tune, since the kernels have no size for it")


def _tune_job(rungs: dict[Rung, list[Plan]], options: EngineOptions, job: Job, measured: dict[Plan, Verdict]) -> None:
    verdicts = Verdicts()
    search = Search(rungs, options, job, verdicts)

    def measure(rung: Rung, plans: Sequence[Plan]) -> None:
        measured.update(search.measure(rung, [plan for plan in plans if plan not in measured]))

    passed: list[Plan] = []
    for rung in rungs:
        if any(plan.arithmetic == rung.arithmetic for plan in passed):
            continue  # the lower rungs are fallbacks, not rivals
        plans = list(dict.fromkeys(rungs[rung] + wide_plans(rung, options, job)))
        if passed:  # the other arithmetic has had its turn
            measure(rung, plans[:1])
            if measured[plans[0]].seconds >= HOPELESS_RATIO * min(measured[plan].seconds for plan in passed):
                plans = plans[:1]
        click.echo(f"{job.exponent}: timing the {rung.arithmetic} {rung.path.value} kernels; plans: {len(plans)}")
        measure(rung, plans)
        for plan in plans:
            click.echo(f"  {plan.spec:<24} {measured[plan].fault or _speed(measured[plan])}")
        passed += [plan for plan in plans if not measured[plan].fault]
        if passed:  # the first is the one that a run starts from
            verdicts.compare(rung.device, passed[0], measured)
    if not passed:
        raise DeviceError(f"No plan for M{job.exponent} gives right answers. Update the driver and check the clocks.")
    best = min(passed, key=lambda plan: measured[plan].seconds)
    click.echo(f"{job.exponent}: the fastest is {best.spec} ({best.arithmetic}), {_speed(measured[best])}")


def _speed(verdict: Verdict) -> str:
    return f"{verdict.seconds * 1e6:.1f} us/it"
