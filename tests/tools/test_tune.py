import re

import pytest

from primeowl.cli import tune
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.engine.select import search, verdicts
from primeowl.engine.select.ladder import Ladder
from primeowl.engine.select.probe import Verdict
from primeowl.engine.select.rungs import Job, offers

EXPONENT = 216_091


def test_a_later_run_takes_the_fastest_of_a_wider_search(intel, capsys, monkeypatch):
    monkeypatch.setattr(verdicts, "_VERDICTS", "verdicts-of-test-tune")
    monkeypatch.setattr(verdicts, "_COMPARISONS", "comparisons-of-test-tune")
    options = EngineOptions(device=intel.number, arithmetic="fp64")
    tune.run(options, [EXPONENT])
    text = capsys.readouterr().out
    speeds = {spec: float(speed) for spec, speed in re.findall(r"^  (\S+) +([\d.]+) us/it", text, re.MULTILINE)}
    assert len(speeds) > len(next(iter(offers([intel], options, Job(EXPONENT, 1)).values())))
    chosen = Ladder(options).open(EXPONENT, squarings=1).info.plan
    assert f"the fastest is {chosen} " in text and speeds[chosen] == min(speeds.values())


@pytest.mark.parametrize(("int_seconds", "searched"), [(1.5e-3, True), (3e-3, False)])
def test_an_arithmetic_that_is_far_behind_gets_one_try(intel, monkeypatch, int_seconds, searched):
    monkeypatch.setattr(verdicts, "_VERDICTS", "verdicts-of-test-tune-behind")
    monkeypatch.setattr(verdicts, "_COMPARISONS", "comparisons-of-test-tune-behind")
    tried = []

    def probe(device, plans, exponent, deadline):
        tried.extend(plan.arithmetic for plan in plans)
        return {plan: Verdict(int_seconds if plan.arithmetic == "int" else 1e-3) for plan in plans}

    monkeypatch.setattr(search, "probe", probe)
    tune.run(EngineOptions(device=intel.number), [EXPONENT])
    assert tried.count("fp64") > 1
    assert tried.count("int") > 1 if searched else tried.count("int") == 1


def test_a_bad_exponent_is_refused_before_any_work(capsys):
    with pytest.raises(SettingError, match="exponent"):
        tune.run(EngineOptions(), [EXPONENT, 1])
    assert capsys.readouterr().out == ""
