"""The plain passes against gmpy2: every arithmetic, radix and shape, and both ends of a size's range."""

from dataclasses import replace

import gmpy2
import pytest

from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform.tile import Tile
from tests.kernels.plans import PLANS, changed, shared, wrong_steps


@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: plan.spec)
def test_operations_match_gmpy2_over_the_whole_range(device, plan):
    whole_bits = plan.max_exponent() // plan.words * plan.words
    for exponent in (plan.min_exponent(), whole_bits, plan.max_exponent()):
        engine = OpenCLEngine(device, plan, exponent)
        assert wrong_steps(engine) == []
        roundoff = engine.roundoff()
    assert 0.05 < roundoff < 0.42, "the limit is neither wasteful nor reckless"
    assert engine.roundoff() == 0


@pytest.mark.parametrize("plan", [PLANS[0], PLANS[10], PLANS[13]], ids=lambda plan: plan.arithmetic)
def test_too_many_bits_show_as_roundoff(device, plan):
    exponent = plan.max_exponent() + 3 * plan.words // 2
    engine = OpenCLEngine(device, plan, exponent)
    engine.lucas(engine.new(gmpy2.mpz_urandomb(gmpy2.random_state(1), exponent)), 3)
    assert engine.roundoff() > 0.49


@pytest.mark.parametrize("plan", [PLANS[0], PLANS[4], PLANS[13]], ids=lambda plan: plan.spec)
def test_no_wrong_square_hides_from_the_watch(device, plan):
    """Just past the limit only a word or two goes wrong, whose rounding then shows as nearly a half."""
    watched = []
    for step in range(60):
        exponent = plan.max_exponent() + plan.words * (20 + step // 2) // 50 + step
        engine = OpenCLEngine(device, replace(plan, narrow_carries=False), exponent)
        value = gmpy2.mpz_urandomb(gmpy2.random_state(step), exponent)
        engine.square(reg := engine.new(value))
        roundoff = engine.roundoff()
        if engine.get(reg) != value**2 % gmpy2.bit_mask(exponent):
            watched.append(roundoff)
    assert len(watched) > 10 and min(watched) > 0.4


@pytest.mark.parametrize("narrow", [False, True])
def test_a_narrow_carry_that_overflows_shows_as_roundoff(device, narrow):
    """Equal digits pile up in every output, and round well all the same."""
    plan = replace(PLANS[13], narrow_carries=narrow)
    engine = OpenCLEngine(device, plan, exponent := 18 * plan.words + 1)
    value = sum(gmpy2.bit_mask(17) << -(-word * exponent // plan.words) for word in range(plan.words))
    engine.square(reg := engine.new(value))
    assert (engine.roundoff() > 0.49) == narrow
    assert (engine.get(reg) == value**2 % gmpy2.bit_mask(exponent)) != narrow


def test_a_full_size_group_on_pocl(pocl):
    plan = changed(shared("fp64", (16, 16, 4), 4, group=256, local_tables=True), square=Tile((4, 4), 2, 32))
    assert wrong_steps(OpenCLEngine(pocl, plan, plan.max_exponent())) == []
