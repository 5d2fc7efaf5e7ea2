"""What only a GPU can run: the assembly, and many groups that wait for one another. Each test builds one plan."""

import gmpy2
import pytest

from primeowl.engine.api import EngineOptions
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.rungs import engines_that_fit
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath

M = 1 << 20
MOST_WORDS = 20 * M  # beyond this gmpy2 takes too long
LONG_RUN = 1500  # squarings, which is more than one launch of a persistent kernel
DIVISOR = 127  # of every exponent here, so that a long run can be checked modulo 2^127 - 1


def kind_of(plan):
    if plan.middle > 1:
        return "middle"
    if plan.schedule.reads_ahead:
        return "reading_ahead"
    if plan.layout.partitioned:
        return "partitioned"
    if plan.schedule.persistent_groups:
        return "persistent_producers" if plan.carry.producers else "persistent"
    return "producers" if plan.carry.producers else "walking" if plan.schedule.carry_walk > 1 else "plain"


# The fewest words at which each kind has its many groups. A device is offered only some of them.
EVERY_ARITHMETIC = [
    (CodePath.VENDOR, "persistent_producers", 4 * M),
    (CodePath.VENDOR, "partitioned", M),
    (CodePath.VENDOR, "producers", M),
    (CodePath.VENDOR, "walking", M),
    (CodePath.VENDOR, "plain", 7 * M),
    (CodePath.VENDOR, "persistent", M // 2),
    (CodePath.PORTABLE, "walking", M),
    (CodePath.PORTABLE, "reading_ahead", 4 * M),
]
FP64_ONLY = [(CodePath.PORTABLE, "middle", M), (CodePath.CONSERVATIVE, "plain", M)]
CASES = [(arithmetic, *case) for case in EVERY_ARITHMETIC for arithmetic in ARITHMETICS]
CASES += [("fp64", *case) for case in FP64_ONLY]


def offered(gpu, arithmetic, path, kind, fewest_words):
    """The first plan of that kind that tuning would try, with an exponent at the top of its size."""
    traits = ARITHMETICS[arithmetic]
    for words in (words for words in traits.sizes if fewest_words <= words <= MOST_WORDS):
        exponent = traits.max_exponent(words, careful=True) // DIVISOR * DIVISOR
        for plan in candidates(gpu.target, exponent, arithmetic=arithmetic, path=path, careful=True, wide=True):
            if kind_of(plan) == kind and plan.words == words and engines_that_fit(gpu, EngineOptions(), plan):
                return plan, exponent
    pytest.skip(f"{gpu.name} is offered no such plan")


def work(engine, x, y, count):
    """The values after squarings, Lucas-Lehmer steps and products. Each step goes on from the last."""
    reg, other = engine.new(x), engine.new(y)
    engine.square(reg, count)
    yield "squarings", engine.get(reg)
    engine.lucas(reg, count, shift=12_345_678 % engine.exponent)
    yield "Lucas-Lehmer steps", engine.get(reg)
    for _ in range(1 + count // 10):
        engine.mul(reg, other)
    yield "products", engine.get(reg)


@pytest.mark.parametrize(
    ("arithmetic", "path", "kind", "fewest_words"), CASES, ids=[f"{a}-{p.value}-{kind}" for a, p, kind, _ in CASES]
)
def test_an_offered_plan_agrees_with_gmpy2(gpu, arithmetic, path, kind, fewest_words):
    plan, exponent = offered(gpu, arithmetic, path, kind, fewest_words)
    engine, state = OpenCLEngine(gpu, plan, exponent), gmpy2.random_state(exponent)
    x, y = (gmpy2.mpz_urandomb(state, exponent) for _ in range(2))
    # Every bit after a few steps. Then, since races are rare, a residue after many.
    for count, bits in ((2, exponent), (LONG_RUN, DIVISOR)):
        modulus = gmpy2.bit_mask(bits)
        expected = work(GmpEngine(bits), x % modulus, y % modulus, count)
        for (what, got), (_, wanted) in zip(work(engine, x, y, count), expected, strict=True):
            if got % modulus != wanted:  # an assertion would print the numbers
                pytest.fail(f"{plan.spec} at p = {exponent} is wrong after {what}, in runs of {count}")
    assert 0 < engine.roundoff() < 0.45
