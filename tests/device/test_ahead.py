"""Programs that a child process builds before they are wanted."""

from primeowl.core.model import Headroom
from primeowl.device import nvml, source
from primeowl.device.ahead import build_ahead
from primeowl.device.program import is_worth_building
from primeowl.engine.api import EngineOptions
from primeowl.engine.select import ladder
from tests.device.described import RTX_4090
from tests.harness import eventually

PROGRAM = source.Program("kernel void ahead(global int *to) { *to = 18; }", [])


def test_the_cache_has_them_afterwards(intel):
    assert is_worth_building(intel, *PROGRAM)
    child = build_ahead(intel, [PROGRAM, source.Program("this does not build", [])])
    eventually(child.ended.is_set)
    child.kill()
    assert not is_worth_building(intel, *PROGRAM) and build_ahead(intel, [PROGRAM]) is None


def test_no_child_takes_a_card_that_has_room_for_one_process(monkeypatch):
    monkeypatch.setattr(nvml, "takes_several_processes", lambda device: False)
    assert build_ahead(RTX_4090, [PROGRAM]) is None


def test_a_long_stage_2_is_expected_with_all_its_kernels(monkeypatch):
    asked = []
    monkeypatch.setattr(ladder, "build_ahead", lambda device, programs: asked.extend(programs))
    engines = ladder.Ladder(EngineOptions(), [RTX_4090])
    engines.expect(9941, squarings=100, headroom=Headroom(terms=49))
    assert asked == []
    engines.expect(20_000_003, squarings=10**6, headroom=Headroom(terms=49))
    texts = "".join(program.text for program in asked)
    assert all(name in texts for name in ("NAME keep_multiply", "LENGTH 16", "LENGTH 64", "NAME multiply_pass"))
