"""Devices whose FP32 is not what the size limits were measured with."""

import gmpy2
import pytest

from primeowl.device import source
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import WrongAnswerError, check_operations
from tests.kernels.plans import shared, wrong_steps

PLAN = shared("fp32+m31", (8, 4), 2, (8, 4, 2))


def use_fma(monkeypatch, expression):
    read = source._file
    definition = f"#undef fma\n#define fma(a, b, c) ({expression})\n"
    monkeypatch.setattr(source, "_file", lambda name: definition * name.endswith("float.cl") + read(name))


def test_an_unfused_fma_stays_right_at_the_top_of_a_size(device, monkeypatch):
    use_fma(monkeypatch, "(a) * (b) + (c)")
    engine = OpenCLEngine(device, PLAN, PLAN.max_exponent(careful=True))
    assert wrong_steps(engine) == []
    assert 0.1 < engine.roundoff() < 0.4


def test_one_that_drops_bits_fails_the_probe_and_never_hides_from_the_watch(device, monkeypatch):
    use_fma(monkeypatch, "as_float(as_uint((a) * (b) + (c)) & ~3u)")
    with pytest.raises(WrongAnswerError):
        check_operations(OpenCLEngine(device, PLAN, PLAN.max_exponent()))
    # The probe may have had a smaller exponent of the size.
    outcomes = set()
    for exponent in range(PLAN.max_exponent(), 17 * PLAN.words, -PLAN.words // 8 - 1):
        engine, value = OpenCLEngine(device, PLAN, exponent), gmpy2.mpz_urandomb(gmpy2.random_state(1), exponent)
        engine.square(reg := engine.new(value))
        is_flagged = engine.roundoff() > 0.4
        outcomes.add((is_flagged, engine.get(reg) == value**2 % gmpy2.bit_mask(exponent)))
    assert {(True, False), (False, True)} <= outcomes and (False, False) not in outcomes
