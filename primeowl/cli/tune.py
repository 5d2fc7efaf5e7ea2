"""-tune: time every plausible plan afresh, so that later runs take the fastest."""

import math
from collections.abc import Sequence

import click

from primeowl.core.errors import DeviceError, SettingError
from primeowl.device.discover import find_devices
from primeowl.engine.api import EngineOptions, Workload, check_exponent
from primeowl.engine.select.probe import Trial
from primeowl.engine.select.records import Records
from primeowl.engine.select.rungs import Choice, Rung, offers, wide_plans
from primeowl.engine.select.search import Search
from primeowl.engine.select.settings import HOW_TO_GET_A_RUNTIME, allowed_devices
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
    records = Records(forgiving=True)
    tuned: dict[Rung, list[Plan]] = {}
    for exponent in exponents or ASSIGNED_EXPONENTS:
        workload = Workload(exponent, squarings=exponent)
        offered = {
            rung: list(dict.fromkeys(plans + wide_plans(rung, options, workload)))
            for rung, plans in offers(devices[:1], options, workload).items()
        }
        if not offered:
            click.echo(f"{exponent}: nothing to tune, since the kernels have no size for it")
            continue
        search = Search(offered, options, workload, records, on_trial=_show)
        if offered != tuned:  # neighbouring exponents share plans
            click.echo(f"{exponent}: timing the plans that have a chance")
            search.tune(math.inf, afresh=True)
            tuned = offered
        if not (best := search.fastest()):
            raise DeviceError(f"No plan for M{exponent} gives right answers. Update the driver and check the clocks.")
        click.echo(f"{exponent}: the fastest is {best.plan.spec} ({best.rung.name}), {_speed(search.seconds(best))}")


def _show(choice: Choice, trial: Trial) -> None:
    click.echo(f"  {choice.plan.spec:<24} {trial.fault or _speed(trial.seconds)}")


def _speed(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us/it"
