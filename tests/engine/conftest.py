"""Fixtures for the ladder's tests."""

import json
from pathlib import Path

import pytest

from primeowl.engine.select import search
from tests.engine.simulation import Machine, forget_records


@pytest.fixture(autouse=True)
def no_records(monkeypatch):
    forget_records(monkeypatch)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


@pytest.fixture
def sabotage(monkeypatch):
    """Takes (pattern, fault) pairs; see sabotage/sitecustomize.py."""
    monkeypatch.syspath_prepend(Path(__file__).with_name("sabotage"))
    return lambda *faults: monkeypatch.setenv("SABOTAGE", json.dumps(faults))


@pytest.fixture
def probed(monkeypatch):
    """The plans that have been sent to real children."""
    plans, real_probe = [], search.probe

    def probe(device, wave, exponent):
        plans.extend(wave)
        return real_probe(device, wave, exponent)

    monkeypatch.setattr(search, "probe", probe)
    return plans
