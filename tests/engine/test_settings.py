import pytest

from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.rungs import Job, offers
from primeowl.engine.select.settings import allowed_devices, check_options
from tests.device.described import CPU_ON_POCL, CPU_ON_RUSTICL, GTX_1050, IRIS, RTX_4090, machine

JOB = Job(77_936_867, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (EngineOptions(arithmetic="fp32"), "auto, fp64 or int"),
        (EngineOptions(fft="large"), "-fft takes a size"),
        (EngineOptions(device=99), "No device matches"),
    ],
)
def test_impossible_settings_are_refused_at_start_up(options, message):
    with pytest.raises(SettingError, match=message):
        check_options(options)


def test_use_keys_without_meaning_are_named_in_one_line(caplog):
    check_options(EngineOptions(use={"NO_ASM": "1", "INPLACE": "1", "MULTI_Q": "1"}))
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
    rungs = offers(allowed_devices(options, machine(IRIS, RTX_4090)), options, JOB)
    paths = ["vendor", "NO_ASM", "conservative"]
    assert [(rung.device.name, rung.arithmetic, rung.path.value) for rung in rungs] == [
        *(("RTX 4090", arithmetic, path) for arithmetic in ("fp64", "int") for path in paths),
        *(("Iris Xe", "int", path) for path in paths[1:]),
    ]


def test_an_fft_that_names_a_plan_gets_that_plan_alone():
    wanted = next(iter(offers([RTX_4090], EngineOptions(arithmetic="int"), JOB).values()))[-1]
    offered = offers([RTX_4090], EngineOptions(fft=wanted.spec), JOB)
    assert {plan.spec for plans in offered.values() for plan in plans} == {wanted.spec}


def test_a_job_too_large_for_one_gpu_goes_to_another(caplog):
    rungs = offers(machine(GTX_1050, RTX_4090), EngineOptions(), Job(1_200_000_007, 1))
    assert {rung.device.name for rung in rungs} == {"RTX 4090"}
    assert "does not fit" in caplog.text


def test_a_job_too_large_for_the_named_driver_is_refused():
    options = EngineOptions(device=1)
    devices = allowed_devices(options, machine(CPU_ON_POCL, CPU_ON_RUSTICL))
    with pytest.raises(SettingError, match="llvmpipe"):
        offers(devices, options, Job(1_200_000_007, 1))
