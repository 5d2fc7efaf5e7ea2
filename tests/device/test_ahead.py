"""Programs that a child process builds before they are wanted."""

from dataclasses import replace

import pytest

from primeowl.core.errors import SettingError
from primeowl.core.model import Headroom
from primeowl.device import nvml, source
from primeowl.device.ahead import build_ahead
from primeowl.device.program import is_worth_building
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select import ladder
from primeowl.engine.select.probe import Trial
from primeowl.engine.select.records import Records
from tests.device.described import RTX_4090
from tests.harness import eventually

PROGRAM = source.Program("kernel void ahead(global int *to) { *to = 18; }", [])


def test_the_cache_has_them_afterwards(intel):
    assert is_worth_building(intel, *PROGRAM)
    child = build_ahead(intel, [PROGRAM, source.Program("this does not build", [])])
    eventually(child.ended.is_set)
    child.kill()
    assert not is_worth_building(intel, *PROGRAM) and build_ahead(intel, [PROGRAM]) is None


def test_also_for_a_card_that_is_planned_as_another(intel):
    other = replace(intel, target=replace(intel.target, architecture="sm_89"))
    child = build_ahead(other, [PROGRAM])
    eventually(child.ended.is_set)
    child.kill()
    assert not is_worth_building(other, *PROGRAM)


def test_no_child_takes_a_card_that_has_room_for_one_process(monkeypatch):
    monkeypatch.setattr(nvml, "takes_several_processes", lambda device: False)
    assert build_ahead(RTX_4090, [PROGRAM]) is None


def test_a_long_stage_2_is_expected_with_all_its_kernels(monkeypatch):
    asked = []
    monkeypatch.setattr(ladder, "build_ahead", lambda device, programs: asked.extend(programs))
    engines = ladder.Ladder(EngineOptions(), [RTX_4090])
    engines.expect(Workload(9941, squarings=100, headroom=Headroom(terms=49)))
    assert asked == []
    engines.expect(Workload(20_000_003, squarings=10**6, headroom=Headroom(terms=49)))
    texts = "".join(program.text for program in asked)
    assert all(name in texts for name in ("NAME keep_multiply", "LENGTH 16", "LENGTH 64", "NAME multiply_pass"))


def test_a_compiler_that_aborts_takes_only_the_child(intel, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os, pyopencl\npyopencl.Context = lambda *_: os._exit(134)\n")
    monkeypatch.syspath_prepend(tmp_path)
    engines = ladder.Ladder(EngineOptions(device=intel.number))
    monkeypatch.setattr(Records, "trial", lambda *_: Trial(seconds=1e-9))
    with pytest.raises(SettingError, match="compiler fails"):
        engines.open(Workload(70_001, squarings=1, headroom=Headroom(terms=3)))
