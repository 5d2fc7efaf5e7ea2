from dataclasses import replace

from primeowl.cli import devices
from primeowl.engine.api import EngineOptions


def test_each_device_is_described_and_tried(intel, pocl, capsys):
    old = replace(pocl, problem="its driver has no compiler")
    assert devices.show(EngineOptions(), [intel, old])
    text = capsys.readouterr().out
    for fact in (intel.name, intel.driver, "GiB, FP64", "pass the known-answer test", f"NOT usable: {old.problem}"):
        assert fact in text
    assert f"The default is device {intel.number}" in text


def test_a_device_that_fails_its_trial_is_not_usable(intel, capsys):
    vanished = replace(intel, name="a card that fell off the bus")
    assert not devices.show(EngineOptions(), [vanished])
    assert "NOT usable: its driver no longer lists it" in capsys.readouterr().out


def test_no_device_is_a_failure_with_advice(capsys):
    assert not devices.show(EngineOptions(), [])
    assert "Install" in capsys.readouterr().out
