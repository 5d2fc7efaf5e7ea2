import random
import re

import pytest

from primeowl.cli import tune
from primeowl.core.errors import DeviceError, SettingError
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.probe import Blame
from tests.device.described import H100
from tests.engine.simulation import FIRST_TEST, Machine, forget_records, uses_fp64


@pytest.fixture
def machine(monkeypatch):
    forget_records(monkeypatch)
    monkeypatch.setattr(tune, "find_devices", lambda: [H100])
    return Machine(monkeypatch)


@pytest.mark.parametrize("seed", range(3))
def test_a_later_run_takes_the_fastest_of_a_wider_search(machine, capsys, seed):
    machine.speed = lambda choice: choice.estimate * random.Random(f"{seed} {choice.name}").uniform(0.7, 1.3)
    machine.start(H100).open(Workload(FIRST_TEST, squarings=FIRST_TEST)).close()
    narrow = len(machine.probed)
    tune.run(EngineOptions(), [FIRST_TEST, FIRST_TEST + 2])
    text = capsys.readouterr().out
    speeds = re.findall(r"^  (\S+) +([\d.]+) us/it", text, re.MULTILINE)
    assert len(speeds) == len(dict(speeds)) > narrow
    chosen = machine.start(H100).open(Workload(FIRST_TEST, squarings=FIRST_TEST)).info.plan
    assert text.count(f"the fastest is {chosen} ") == 2 and chosen == min(speeds, key=lambda row: float(row[1]))[0]
    assert machine.probed == []


@pytest.mark.parametrize(("seconds_without_fp64", "searched"), [(1.5e-3, True), (1e-2, False)])
def test_an_arithmetic_that_is_far_behind_gets_one_try(machine, seconds_without_fp64, searched):
    machine.speed = lambda choice: 1e-3 if uses_fp64(choice.plan) else seconds_without_fp64
    tune.run(EngineOptions(), [FIRST_TEST])
    arithmetics = [choice.rung.arithmetic for choice in machine.probed if not uses_fp64(choice.plan)]
    assert arithmetics and (arithmetics.count(arithmetics[0]) > 1) == searched


def test_a_device_on_which_nothing_works_is_an_error(machine):
    machine.fault = lambda choice: Blame.KERNELS
    with pytest.raises(DeviceError, match="No plan"):
        tune.run(EngineOptions(), [FIRST_TEST])


def test_a_bad_exponent_is_refused_before_any_work(capsys):
    with pytest.raises(SettingError, match="exponent"):
        tune.run(EngineOptions(), [FIRST_TEST, 1])
    assert capsys.readouterr().out == ""
