"""-selftest: published residues and every operation, on the engine that a real test would use."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import click

from primeowl.core.errors import DeviceError, DeviceLostError, SettingError
from primeowl.device.discover import find_devices
from primeowl.engine.api import Engine, EngineOptions, Workload
from primeowl.engine.select.known_answers import check_operations
from primeowl.engine.select.ladder import Ladder
from primeowl.engine.select.settings import allowed_devices

ITERATIONS = 100
_LONGEST_CASE_SECONDS = 60.0


@dataclass(frozen=True)
class Case:
    """The low 64 bits after ITERATIONS steps: of squaring from 3, and of Lucas-Lehmer from 4."""

    exponent: int
    prp_res64: int
    ll_res64: int


# From Mlucas's self-test tables (MvecPRP and MersVec in src/Mlucas.c).
CASES = (
    Case(173_431, 0x5626DEB6B07622F3, 0x85301536E4CA9B11),
    Case(1_245_877, 0xD3563072BBF5635F, 0xC91002E1A4EE7E07),
    Case(18_776_473, 0xCDE871BF25E32E3B, 0xCA7D81B22AE24935),
    Case(152_816_047, 0x55D755491E9A5BE7, 0xB58E6FA510DC5049),
)


def run(options: EngineOptions, cases: Sequence[Case] = CASES) -> bool:
    """Print a line for each case. True when at least one ran, and all that ran were right."""
    if devices := allowed_devices(options, find_devices()):
        # Naming the device keeps a broken one from passing through a fallback to the CPU.
        options = replace(options, device=devices[0].number)
    ladder = Ladder(options)
    outcomes = []
    seconds_per_bit = 0.0
    for case in cases:
        if seconds_per_bit * case.exponent > _LONGEST_CASE_SECONDS:
            click.echo(f"{case.exponent:>10} skipped: it would take minutes here")
            continue
        try:
            with closing(ladder.open(Workload(case.exponent, squarings=2 * ITERATIONS, careful=True))) as engine:
                started = time.monotonic()
                right, report = _run_case(engine, case)
                seconds_per_bit = (time.monotonic() - started) / case.exponent if case is not cases[0] else 0.0
        except SettingError as refusal:
            click.echo(f"{case.exponent:>10} skipped: {refusal}")
            continue
        except DeviceLostError:
            raise
        except DeviceError as error:
            right, report = False, str(error)
        click.echo(f"{case.exponent:>10} {'OK' if right else 'FAILED'}: {report}")
        outcomes.append(right)
    passed = bool(outcomes) and all(outcomes)
    click.echo(f"Self-test {'passed' if passed else 'FAILED'}: {sum(outcomes)} of {len(outcomes)} sizes are right.")
    return passed


def _run_case(engine: Engine, case: Case) -> tuple[bool, str]:
    check_operations(engine)
    prp, ll = engine.new(3), engine.new(4)
    engine.square(prp, ITERATIONS)
    engine.lucas(ll, ITERATIONS)
    results = (("PRP", engine.res64(prp), case.prp_res64), ("LL", engine.res64(ll), case.ll_res64))
    report = ", ".join(
        f"{name} {found:016x}" + ("" if found == published else f" (should be {published:016x})")
        for name, found, published in results
    )
    right = all(found == published for _, found, published in results)
    return right, f"{report} ({engine.info.arithmetic} {engine.info.plan} on {engine.info.device})"
