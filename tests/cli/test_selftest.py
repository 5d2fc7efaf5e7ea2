from dataclasses import replace

import pytest

from primeowl.cli import selftest
from primeowl.engine.api import EngineOptions
from tests.harness import hex64, lucas, shared, squared

FIRST = selftest.CASES[0]
FFT = "16K"  # a size that every arithmetic has, and that every runtime builds


def test_the_first_case_is_what_gmpy2_gives():
    assert f"{FIRST.prp_res64:016x}" == hex64(squared(FIRST.exponent, selftest.ITERATIONS))
    assert f"{FIRST.ll_res64:016x}" == hex64(lucas(FIRST.exponent, selftest.ITERATIONS))


def test_every_case_is_a_published_one():
    prp, ll = (shared(f"vectors/{kind}_partial.csv").read_text() for kind in ("prp", "ll"))
    for case in selftest.CASES:
        assert f"\n{case.exponent},{selftest.ITERATIONS},{case.prp_res64:016x}," in prp
        assert f"\n{case.exponent},{selftest.ITERATIONS},{case.ll_res64:016x}," in ll


def test_a_sound_device_passes(device, capsys):
    assert selftest.run(EngineOptions(device=device.number, fft=FFT), [FIRST])
    assert f"on {device.name}" in capsys.readouterr().out


@pytest.mark.parametrize("field", ["prp_res64", "ll_res64"])
def test_a_mismatch_fails(device, capsys, field):
    assert not selftest.run(EngineOptions(device=device.number, fft=FFT), [FIRST, replace(FIRST, **{field: 1})])
    assert "should be 0000000000000001" in capsys.readouterr().out


def test_a_self_test_that_could_run_nothing_fails(device):
    assert not selftest.run(EngineOptions(max_alloc=1), [FIRST])
