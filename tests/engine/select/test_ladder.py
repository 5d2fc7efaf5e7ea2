"""A GPU never gives way for good to something far slower, and a lost context is no plan's fault."""

import gmpy2
import pytest

from primeowl.core.config import Config
from primeowl.core.errors import DeviceError, DeviceLostError, SettingError
from primeowl.device import presence
from primeowl.engine.api import MAX_EXPONENT, Workload
from primeowl.engine.select.ladder import FIRST_RETRY_SECONDS
from primeowl.engine.select.probe import Blame
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.system import restart
from primeowl.transform.target import CodePath
from tests.device.described import ARC, CPU_ON_INTEL, CPU_ON_POCL, GTX_1050, H100, IRIS, RTX_4090, RX_7900
from tests.engine.simulation import FIRST_TEST, uses_fp64

P = 19_000_013
LONG = 10**9


def opened(ladder, squarings=LONG, exponent=P, **more):
    engine = ladder.open(Workload(exponent, squarings=squarings, **more))
    engine.close()
    return engine


def on_gpu(blame):
    return lambda choice: blame if choice.rung.device.target.is_gpu else None


@pytest.mark.parametrize(("card", "with_fp64"), [(RTX_4090, False), (RX_7900, False), (ARC, False), (H100, True)])
def test_a_short_job_starts_in_the_arithmetic_that_suits_the_card(machine, card, with_fp64):
    engine = opened(machine.start(card, CPU_ON_POCL), 1000, FIRST_TEST)
    assert uses_fp64(engine.plan) == with_fp64 and len(machine.probed) == 1


@pytest.mark.parametrize("is_exclusive", [False, True])
def test_a_lost_context_asks_for_a_new_process_and_blames_no_plan(machine, is_exclusive):
    ladder = machine.start(RTX_4090, CPU_ON_POCL)
    first = ladder.open(Workload(P, squarings=LONG))
    machine.is_context_lost, machine.is_exclusive = True, is_exclusive
    for exponent in (P, 2 * P):  # the next assignment too
        with pytest.raises(DeviceLostError, match="new process"):
            opened(ladder, exponent=exponent)
    assert opened(machine.start(RTX_4090, CPU_ON_POCL)).plan == first.plan
    assert machine.probed == []


def test_a_plan_that_loses_the_context_in_process_after_process_gives_way(machine):
    plans = []
    for _ in range(4):
        ladder = machine.start(H100)
        plans.append(opened(ladder, 1000).plan)
        machine.is_context_lost = True
        with pytest.raises(DeviceLostError):
            opened(ladder, 1000)
    assert [plan.path for plan in plans] == [CodePath.VENDOR] * 3 + [CodePath.PORTABLE]


def test_a_plan_on_record_that_now_fails_in_every_process_is_the_plans_fault(machine):
    opened(machine.start(H100), 1000)
    machine.fault = lambda choice: Blame.DRIVER if choice.rung.path is CodePath.VENDOR else None
    assert opened(machine.start(H100), 1000).plan.path is CodePath.PORTABLE


@pytest.mark.parametrize("blame", [Blame.ACCESS, Blame.DRIVER, Blame.KERNELS])
@pytest.mark.parametrize("others", [[CPU_ON_POCL], [IRIS, CPU_ON_POCL], []])
def test_what_stands_in_for_a_gpu_does_so_only_until_that_works(machine, caplog, blame, others):
    machine.fault = lambda choice: blame if choice.rung.device.name == RTX_4090.name else None
    with Rig(Session(Config(), machine.start(RTX_4090, *others)), P) as rig:
        for pause in (FIRST_RETRY_SECONDS, 2 * FIRST_RETRY_SECONDS):
            assert rig.pacer(LONG).engine.info.device != RTX_4090.name
            machine.now += pause - 1
            assert not rig.is_due_for_another_try
            machine.now += 1
            assert rig.is_due_for_another_try
        machine.fault = lambda choice: None
        info = rig.pacer(LONG).engine.info
    assert (info.device, info.retry_at) == (RTX_4090.name, None)
    assert ("FALLING BACK TO THE CPU" in caplog.text) == (IRIS not in others)


def test_a_gpu_that_failed_is_tried_afresh_at_the_next_start(machine):
    machine.fault = on_gpu(Blame.COMPILER)
    assert not opened(machine.start(H100, CPU_ON_POCL)).info.is_gpu
    machine.fault = lambda choice: None
    assert opened(machine.start(H100, CPU_ON_POCL)).info.is_gpu


def test_a_gpu_that_gives_no_context_is_asked_once(machine):
    machine.fault = on_gpu(Blame.ACCESS)
    opened(machine.start(H100, CPU_ON_POCL), 1000)
    assert [choice.rung.device.name for choice in machine.probed] == [H100.name, CPU_ON_POCL.name]


@pytest.mark.parametrize("left", [[CPU_ON_POCL], [IRIS], []])
def test_a_gpu_that_is_no_longer_listed_is_waited_for(machine, monkeypatch, caplog, left):
    opened(machine.start(RTX_4090, *left))
    ladder = machine.start(*left)
    monkeypatch.setattr(presence, "is_back", lambda: False)
    for _ in range(2):
        machine.now = opened(ladder).info.retry_at
    assert f"{RTX_4090.name} HAS WORKED ON THIS MACHINE" in caplog.text
    monkeypatch.setattr(presence, "is_back", lambda: True)
    with pytest.raises(DeviceLostError, match="has come back"):
        opened(ladder)
    assert opened(machine.start(RX_7900)).info.retry_at is None


def test_a_geforce_comes_back_from_fp64(machine):
    machine.fault = lambda choice: None if uses_fp64(choice.plan) else Blame.KERNELS
    ladder = machine.start(RTX_4090)
    stopgap = opened(ladder)
    assert uses_fp64(stopgap.plan)
    machine.fault = lambda choice: None
    machine.now = stopgap.info.retry_at
    assert not uses_fp64(opened(machine.start(RTX_4090), 1000).plan)
    assert not uses_fp64(opened(ladder).plan)


@pytest.mark.parametrize("careful", [False, True])
def test_only_a_test_with_a_gerbicz_check_goes_back_to_kernels_that_failed_checks(machine, careful):
    ladder = machine.start(RTX_4090)
    while not uses_fp64((engine := opened(ladder, 1000, careful=careful)).plan):
        assert ladder.demote(engine, "three checks failed")
    machine.now = engine.info.retry_at
    assert uses_fp64(opened(ladder, 1000, careful=careful).plan) == careful


def test_a_test_that_keeps_failing_moves_down_the_paths(machine, caplog):
    ladder, paths = machine.start(H100, CPU_ON_POCL, device=0, arithmetic="fp64"), []
    while True:
        paths.append((engine := opened(ladder, 1)).plan.path)
        if not ladder.demote(engine, "three checks failed"):
            break
    assert paths == list(CodePath) and caplog.text.count("three checks failed") == 3
    assert opened(machine.start(H100), 1000).plan.path is CodePath.VENDOR and len(machine.probed) == 1


def test_a_failure_that_costs_little_is_remembered(machine):
    machine.fault = lambda choice: Blame.COMPILER if choice.rung.path is CodePath.VENDOR else None
    engine = opened(machine.start(H100), 1000)
    assert (engine.plan.path, engine.info.retry_at) == (CodePath.PORTABLE, None)
    assert opened(machine.start(H100), 1000).plan == engine.plan and machine.probed == []


def test_no_asm_skips_the_vendor_path(machine):
    opened(machine.start(H100, use={"NO_ASM": "1"}))
    assert {choice.rung.path for choice in machine.probed} == {CodePath.PORTABLE}


def test_a_named_processor_is_tried_through_its_other_driver(machine):
    machine.fault = lambda choice: Blame.COMPILER if choice.rung.device.number == 0 else None
    assert opened(machine.start(CPU_ON_INTEL, CPU_ON_POCL, device=0), 1).info.driver == CPU_ON_POCL.driver


def test_a_named_gpu_that_fails_is_an_error_unless_it_may_be_recovering_from_a_reset(machine, monkeypatch):
    machine.fault = on_gpu(Blame.ACCESS)
    with pytest.raises(DeviceError, match="No kernels give right answers") as first:
        opened(machine.start(H100, CPU_ON_POCL, device=0))
    assert not isinstance(first.value, DeviceLostError)
    monkeypatch.setenv(restart.VARIABLE, "1")
    with pytest.raises(DeviceLostError):
        opened(machine.start(H100, CPU_ON_POCL, device=0))


def test_gmpy2_takes_over_from_slower_kernels_unless_they_were_asked_for_or_are_a_busy_gpus(machine):
    machine.speed = lambda choice: 100.0
    assert opened(machine.start(CPU_ON_POCL), exponent=216_091).info.arithmetic == "GMP"
    assert opened(machine.start(CPU_ON_POCL, arithmetic="fp64"), exponent=216_091).info.arithmetic == "FP64"
    assert opened(machine.start(H100)).info.is_gpu


@pytest.mark.parametrize(
    ("options", "exponent", "squarings"), [({}, 216_091, 100), ({}, 127, LONG), ({"arithmetic": "int"}, 2, 1)]
)
def test_short_jobs_and_tiny_exponents_use_gmpy2_without_a_probe(machine, options, exponent, squarings):
    info = opened(machine.start(H100, **options), squarings, exponent).info
    assert (info.driver, info.retry_at, machine.probed) == (f"gmpy2 {gmpy2.version()}", None, [])


def test_without_a_device_the_user_is_told_how_to_get_one(machine, caplog):
    assert opened(machine.start()).info.arithmetic == "GMP"
    assert "`cpu` extra" in caplog.text


def test_an_fft_from_config_txt_holds_where_it_suits_and_gives_way_elsewhere(machine):
    ladder = machine.start(CPU_ON_POCL, fft="4K", fft_is_standing=True)
    small, large, tiny = (opened(ladder, 1, exponent).info.words for exponent in (44_497, 216_091, 127))
    assert small == 4096 < large and tiny == 0


@pytest.mark.parametrize(
    ("options", "workload", "message"),
    [
        ({}, {"exponent": MAX_EXPONENT + 1}, "must be from 2 to"),
        ({}, {"exponent": 1}, "must be from 2 to"),
        ({}, {"exponent": 1_200_000_007}, r"needs \d+ MiB.*has 2048 MiB"),
        ({"max_alloc": 1 << 20}, {"exponent": 77_936_867}, "-maxAlloc allows 1 MiB"),
        ({"fft": "1M"}, {"exponent": 77_936_867}, "-fft 1M does not suit"),
        ({"fft": "4K"}, {"exponent": 127}, "-fft 4K does not suit"),
        ({}, {"min_words": 1 << 30}, "no size"),
    ],
)
def test_what_cannot_work_is_refused_before_any_probe(machine, options, workload, message):
    with pytest.raises(SettingError, match=message):
        opened(machine.start(GTX_1050, CPU_ON_POCL, **options), **workload)
    assert machine.probed == []
