"""The operations of P-1 against gmpy2: each arithmetic, each way through the passes, and both ends of a size."""

import gmpy2
import pyopencl as cl
import pytest

import primeowl
from primeowl.core.model import Headroom
from primeowl.device.program import build
from primeowl.device.source import convolution_program
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform.convolution import convolutions
from primeowl.transform.tile import Tile
from tests.kernels.plans import PLANS, PRODUCERS, alone, shared

# Small radices build fastest.
SMALL = [shared(arithmetic, (4, 4, 2), 1, (4, 2, 2)) for arithmetic in ("fp32+q", "fp32+m31+q")]
SMALL.append(shared("int", (3, 4, 2), 1, (4, 2), middle=2))


def transcript(engine, degree, outputs):
    state = gmpy2.random_state(engine.exponent)
    x, y = (engine.new(gmpy2.mpz_urandomb(state, engine.exponent)) for _ in range(2))
    found = {}
    engine.square_times(x, [3, 1, 3, 3, 2])
    engine.square(x, 2)
    found["multipliers"] = engine.get(x)
    for _ in range(12):  # the words must not grow
        engine.add(x, x)
        engine.sub(y, x)
    engine.mul(y, x)
    found["sums"] = engine.get(y)

    spectra = engine.new_spectra(3 * degree + 1 + outputs)
    taps, values = spectra[: degree + 1], spectra[degree + 1 :]
    for tap in taps:
        engine.square(x)
        engine.prepare(tap, x)
    for index, value in enumerate(values):
        engine.mul_spectrum(y, taps[index % len(taps)], keep=value)
    engine.mul_spectrum(y, values[1])
    found["spectra"] = engine.get(y)

    engine.convolve(values[:outputs], taps, values[:-1])
    for value in values[:outputs]:
        engine.carry(x, value)
        engine.mul(y, x)
    engine.mul_spectrum(y, values[outputs])
    found["convolution"] = engine.get(y)
    return found


def check(device, plan, degree=3, outputs=10):
    traits, headroom = plan.traits, Headroom(3, 2 * degree + 1)
    most = traits.max_exponent(plan.words, narrow_carries=plan.narrow_carries, headroom=headroom)
    for exponent in (traits.min_exponent(plan.words, headroom), most):
        engine = OpenCLEngine(device, plan, exponent)
        got, expected = (transcript(one, degree, outputs) for one in (engine, GmpEngine(exponent)))
        assert [name for name in got if got[name] != expected[name]] == []
    assert 0.02 < engine.roundoff() < 0.4, "the headroom is neither wasteful nor reckless"


def test_a_cpus_vectors_in_three_stages(device):
    check(device, PLANS[4], degree=30, outputs=60)


@pytest.mark.parametrize("plan", SMALL, ids=lambda plan: plan.arithmetic)
def test_each_join_and_a_middle_pass(device, plan):
    check(device, plan)


def test_rusticl_takes_the_convolution(rusticl):
    """No probe builds it first, so a compiler that aborts would end a user's run."""
    plan, context = SMALL[0], cl.Context([rusticl.handle])
    shape = next(iter(convolutions(plan, rusticl.target).values()))
    assert cl.Kernel(build(context, rusticl, *convolution_program(plan, shape)), "convolve").num_args


def test_producers_in_the_persistent_kernel(pocl):
    check(pocl, alone(PRODUCERS, carry=Tile((4, 8, 4), 2, 32, producers=32), stashes=True))


@pytest.mark.parametrize("plan", [PLANS[4], *SMALL], ids=lambda plan: plan.arithmetic)
def test_a_multiplier_takes_no_bits_from_the_words(device, plan):
    exponent, multipliers = plan.traits.max_exponent(plan.words, headroom=Headroom(3)), [3] * 30
    assert exponent == plan.max_exponent()
    results = []
    for engine in (OpenCLEngine(device, plan, exponent), GmpEngine(exponent)):
        engine.square_times(x := engine.new(gmpy2.mpz_urandomb(gmpy2.random_state(1), exponent)), multipliers)
        results.append(engine.get(x))
    assert results[0] == results[1]


def test_spectra_keep_within_max_alloc(device, monkeypatch):
    sizes, allocate, limit = [], primeowl.device.stream.cl.Buffer, 3 << 20

    def counted(*arguments, **options):
        sizes.append((buffer := allocate(*arguments, **options)).size)
        return buffer

    monkeypatch.setattr("pyopencl.Buffer", counted)
    engine = OpenCLEngine(device, PLANS[4], PLANS[4].max_exponent(), max_alloc=limit)
    engine.new()
    count = engine.room(5).spectra
    engine.new_spectra(count)
    assert [engine.new() for _ in range(4)] and engine.room(5).spectra == count
    assert 0.85 * limit < sum(sizes) <= limit


def test_a_published_factor_through_the_kernels(device):
    result = primeowl.pm1(44159, b1=23, b2=600, options=primeowl.EngineOptions(device=device.number, max_alloc=2 << 20))
    assert (1511297617 in result.factors, result.b2, result.errors.total) == (True, 600, 0) and result.fft_length
