"""Fixtures for tests that send real probes down the ladder."""

import json
import uuid
from pathlib import Path

import pytest

from primeowl.engine.select import search, verdicts


@pytest.fixture(autouse=True)
def no_verdicts(monkeypatch):
    """Verdicts of this test's own. Binaries stay shared."""
    monkeypatch.setattr(verdicts, "_VERDICTS", f"verdicts-{uuid.uuid4()}")
    monkeypatch.setattr(verdicts, "_COMPARISONS", f"comparisons-{uuid.uuid4()}")
    monkeypatch.setattr(search, "_CUT_SHORT", f"tunings-{uuid.uuid4()}")


@pytest.fixture
def sabotage(monkeypatch):
    """Takes (pattern, fault) pairs; see sabotage/sitecustomize.py."""
    monkeypatch.syspath_prepend(Path(__file__).with_name("sabotage"))
    return lambda *faults: monkeypatch.setenv("SABOTAGE", json.dumps(faults))


@pytest.fixture
def probed(monkeypatch):
    """The plans that have been sent to children."""
    plans, real_probe = [], search.probe

    def probe(device, wave, exponent, deadline):
        plans.extend(wave)
        return real_probe(device, wave, exponent, deadline)

    monkeypatch.setattr(search, "probe", probe)
    return plans
