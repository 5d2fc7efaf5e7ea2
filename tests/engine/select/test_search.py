"""Tuning, on a simulated machine whose builds take 25 s."""

import random

import pytest

from primeowl.engine.api import Workload
from primeowl.engine.select.probe import Blame
from primeowl.transform.target import CodePath
from tests.device.described import CPU_ON_POCL, H100, RTX_4090
from tests.engine.simulation import FIRST_TEST, uses_fp64


def whole_test(ladder, exponent=FIRST_TEST):
    engine = ladder.open(Workload(exponent, squarings=exponent))
    engine.close()
    return engine


def scattered(seed):
    return lambda choice: choice.estimate * random.Random(f"{seed} {choice.name}").uniform(0.7, 1.3)


@pytest.mark.parametrize("card", [H100, RTX_4090])
@pytest.mark.parametrize("is_exclusive", [False, True])
@pytest.mark.parametrize("build_seconds", [3, 25, 45])
def test_first_use_takes_under_a_minute_and_happens_once(machine, caplog, card, is_exclusive, build_seconds):
    machine.speed, machine.is_exclusive, machine.build_seconds = scattered(build_seconds), is_exclusive, build_seconds
    engine = whole_test(machine.start(card, CPU_ON_POCL))
    assert machine.now < 55 and engine.info.is_gpu and "Not using" not in caplog.text
    assert (engine.plan.path, uses_fp64(engine.plan)) == (CodePath.VENDOR, card is H100)
    ladder = machine.start(card, CPU_ON_POCL)
    assert whole_test(ladder).plan == ladder.open(Workload(FIRST_TEST, squarings=1000)).plan == engine.plan
    assert machine.probed == []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_exclusive", [False, True])
def test_the_fastest_plan_that_was_timed_is_taken(machine, seed, is_exclusive):
    machine.speed, machine.is_exclusive, machine.build_seconds = scattered(seed), is_exclusive, 1
    engine = whole_test(machine.start(H100))
    assert len(set(machine.probed)) > 3 and engine.plan == min(machine.probed, key=machine.speed).plan


def test_the_first_builds_run_side_by_side(machine):
    whole_test(machine.start(RTX_4090))
    assert len(machine.waves[0]) > 3 and {uses_fp64(choice.plan) for choice in machine.waves[0]} == {False, True}


@pytest.mark.parametrize("card", [H100, RTX_4090])
def test_a_wrong_belief_about_fp64_is_mended_and_a_fault_does_not_bring_it_back(machine, card):
    machine.speed = lambda choice: 1e-3 if uses_fp64(choice.plan) == (card is H100) else 1e-4
    ladder = machine.start(card)
    engine = whole_test(ladder)
    assert uses_fp64(engine.plan) == (card is RTX_4090)
    ladder.demote(engine, "a device fault")
    assert uses_fp64(whole_test(ladder).plan) == (card is RTX_4090)
    assert machine.start(card).open(Workload(FIRST_TEST, squarings=1000)).plan == engine.plan


def test_a_time_taken_under_another_load_decides_nothing(machine):
    machine.speed = lambda choice: 1e-2
    leader = machine.start(H100).open(Workload(FIRST_TEST, squarings=1000)).plan
    machine.speed = lambda choice: 1e-4 if choice.plan == leader else 2e-4
    assert whole_test(machine.start(H100)).plan == leader


def test_work_that_proves_long_only_once_it_is_timed_is_tuned(machine):
    machine.speed = lambda choice: 1e-3
    whole_test(machine.start(CPU_ON_POCL), 1_257_787)
    assert len(machine.waves[0]) == 1 < len(machine.probed) and machine.now < 55


@pytest.mark.parametrize("seed", range(12))
def test_whatever_fails_the_plan_that_is_taken_is_a_sound_one(machine, seed):
    blames = [None, Blame.COMPILER, Blame.DRIVER, Blame.KERNELS]
    machine.fault = lambda choice: random.Random(f"{choice.name} {seed}").choice(blames)
    machine.speed, machine.is_exclusive = scattered(seed), seed % 3 == 0
    engine = whole_test(machine.start(RTX_4090))
    sound = [choice.plan for choice in machine.probed if not machine.fault(choice)]
    assert engine.plan in sound if engine.info.is_gpu else engine.info.retry_at
    assert max(map(machine.probed.count, machine.probed)) <= 2


def test_a_rival_arithmetic_is_timed_before_the_leaders_second_plan(machine):
    machine.is_exclusive, machine.build_seconds = True, 1
    whole_test(machine.start(RTX_4090))
    timed = [wave[0].rung.arithmetic for wave in machine.waves if len(wave) == 1]
    assert len(set(timed[:3])) == 3
