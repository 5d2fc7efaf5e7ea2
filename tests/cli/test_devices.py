from dataclasses import replace

from primeowl.cli import devices
from primeowl.engine.api import EngineOptions


def test_each_device_is_described_and_tried(intel, pocl, capsys, monkeypatch):
    old = replace(pocl, problem="its driver has no compiler")
    monkeypatch.setattr(devices, "find_devices", lambda: [intel, old])
    assert devices.show(EngineOptions())
    text = capsys.readouterr().out
    for fact in (intel.name, intel.driver, "GiB, FP64", "pass the known-answer test", f"NOT usable: {old.problem}"):
        assert fact in text
    assert f"The default is device {intel.number}" in text


def test_a_device_that_fails_its_trial_is_not_usable(intel, capsys, monkeypatch):
    vanished = replace(intel, name="a card that fell off the bus")
    monkeypatch.setattr(devices, "find_devices", lambda: [vanished])
    assert not devices.show(EngineOptions())
    assert "NOT usable: its driver no longer lists it" in capsys.readouterr().out


def test_no_device_is_a_failure_with_advice(capsys, monkeypatch):
    monkeypatch.setattr(devices, "find_devices", lambda: [])
    assert not devices.show(EngineOptions())
    assert "Install" in capsys.readouterr().out
