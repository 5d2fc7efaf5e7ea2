import re

import pytest

from primeowl import tune
from primeowl.engine import verdicts
from primeowl.engine.api import EngineOptions
from primeowl.engine.ladder import Ladder
from primeowl.engine.rungs import Job, offers
from primeowl.errors import SettingError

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


def test_a_bad_exponent_is_refused_before_any_work(capsys):
    with pytest.raises(SettingError, match="exponent"):
        tune.run(EngineOptions(), [EXPONENT, 1])
    assert capsys.readouterr().out == ""
