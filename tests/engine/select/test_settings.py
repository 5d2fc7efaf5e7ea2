import itertools

import pytest

from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.rungs import offers
from primeowl.engine.select.settings import allowed_devices, check_options, note_ignored_keys
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath
from tests.device.described import CPU_ON_POCL, CPU_ON_RUSTICL, GTX_1050, H100, IRIS, RTX_4090, machine

WORKLOAD = Workload(77_936_867, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (EngineOptions(arithmetic="fp32"), "auto, fp64, nofp64, int"),
        (EngineOptions(fft="large"), "-fft takes a size"),
        (EngineOptions(device=99), "No device matches"),
    ],
)
def test_impossible_settings_are_refused_at_start_up(options, message):
    with pytest.raises(SettingError, match=message):
        check_options(options)


def test_use_keys_without_meaning_are_named_in_one_line(caplog):
    note_ignored_keys(EngineOptions(use={"NO_ASM": "1", "PLAN_FOR": "sm_89", "INPLACE": "1", "MULTI_Q": "1"}))
    (line,) = caplog.messages
    assert "-use INPLACE,MULTI_Q:" in line


@pytest.mark.parametrize("number", [None, 0])
def test_fp64_on_a_gpu_without_it_is_refused_not_moved_to_the_cpu(number):
    with pytest.raises(SettingError, match="has no FP64"):
        allowed_devices(EngineOptions(arithmetic="fp64", device=number), machine(IRIS, CPU_ON_POCL))


def test_kernel_settings_without_a_device_are_refused():
    with pytest.raises(SettingError, match="need an OpenCL device"):
        allowed_devices(EngineOptions(fft="4M"), [])


def test_the_order_of_the_rungs():
    options = EngineOptions()
    rungs = offers(allowed_devices(options, machine(IRIS, RTX_4090)), options, WORKLOAD)
    groups = itertools.groupby(rungs, key=lambda rung: (rung.device.name, ARITHMETICS[rung.arithmetic].uses_fp64))
    assert [(*key, [rung.path for rung in group][:2]) for key, group in groups] == [
        ("RTX 4090", False, [CodePath.VENDOR, CodePath.PORTABLE]),
        ("RTX 4090", True, [CodePath.VENDOR, CodePath.PORTABLE]),
        ("Iris Xe", False, [CodePath.PORTABLE, CodePath.CONSERVATIVE]),
    ]


@pytest.mark.parametrize(
    ("choice", "fp64", "floats"), [("fp64", {True}, {True}), ("nofp64", {False}, None), ("int", {False}, {False})]
)
def test_arith_selects_by_what_an_arithmetic_uses(choice, fp64, floats):
    offered = [ARITHMETICS[rung.arithmetic] for rung in offers([H100], EngineOptions(arithmetic=choice), WORKLOAD)]
    assert {arithmetic.uses_fp64 for arithmetic in offered} == fp64
    assert floats in (None, {arithmetic.uses_floats for arithmetic in offered})


def test_plan_for_gives_a_card_another_architectures_plans_and_a_cache_of_its_own():
    options = EngineOptions(use={"PLAN_FOR": "SM_89"})
    (card,) = allowed_devices(options, machine(H100, CPU_ON_POCL))
    assert (card.name, card.target.architecture) == ("H100", "sm_89") and card.fingerprint != H100.fingerprint
    assert not ARITHMETICS[next(iter(offers([card], options, WORKLOAD))).arithmetic].uses_fp64


@pytest.mark.parametrize(("card", "architecture"), [(H100, "sm_1"), (H100, "1"), (CPU_ON_POCL, "sm_89")])
def test_a_plan_for_that_cannot_work_is_refused(card, architecture):
    with pytest.raises(SettingError, match="PLAN_FOR"):
        allowed_devices(EngineOptions(use={"PLAN_FOR": architecture}), machine(card))


@pytest.mark.parametrize("choice", ["auto", "fp64", "nofp64", "int"])
def test_the_size_that_is_advised_is_the_smallest_of_any_allowed_arithmetic(choice):
    workload = Workload(164_900_011, 1)
    offered = offers([H100], EngineOptions(arithmetic=choice), workload)
    smallest = min(plan.words for plans in offered.values() for plan in plans)
    with pytest.raises(SettingError, match=f"the smallest that does is {smallest / 2**20:g}M"):
        offers([H100], EngineOptions(arithmetic=choice, fft="1:512:8:512:202"), workload)


def test_a_size_that_only_the_cpu_has_does_not_move_the_work_there():
    words = candidates(H100.target, 1_200_000_007, arithmetic="fp64", path=CodePath.PORTABLE)[0].words
    with pytest.raises(SettingError, match="no size"):
        offers(machine(IRIS, CPU_ON_POCL), EngineOptions(), Workload(1_200_000_007, 1, min_words=words))


def test_an_fft_that_names_a_plan_gets_that_plan_alone():
    wanted = next(iter(offers([RTX_4090], EngineOptions(arithmetic="int"), WORKLOAD).values()))[-1]
    offered = offers([RTX_4090], EngineOptions(fft=wanted.spec), WORKLOAD)
    assert {plan.spec for plans in offered.values() for plan in plans} == {wanted.spec}


def test_a_job_too_large_for_one_gpu_goes_to_another(caplog):
    rungs = offers(machine(GTX_1050, RTX_4090), EngineOptions(), Workload(1_200_000_007, 1))
    assert {rung.device.name for rung in rungs} == {"RTX 4090"}
    assert "does not fit" in caplog.text


def test_a_job_too_large_for_the_named_driver_is_refused():
    options = EngineOptions(device=1)
    devices = allowed_devices(options, machine(CPU_ON_POCL, CPU_ON_RUSTICL))
    with pytest.raises(SettingError, match="llvmpipe"):
        offers(devices, options, Workload(1_200_000_007, 1))
