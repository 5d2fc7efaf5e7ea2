"""P-1 on a GPU: its operations on each kind of plan, and the published factors at their least bounds."""

import csv
import itertools
import math

import gmpy2
import pytest

import primeowl
from primeowl.core.model import Headroom
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath
from tests.gpu.test_offered_plans import DIVISOR, M
from tests.harness import ROOT

VECTORS = ROOT.parent / "shared/vectors/pm1_vectors.csv"
MOST_B2 = 2 * 10**8  # a minute on an H100
ROWS = [
    {name: int(row[name]) for name in ("exponent", "factor", "least_b1", "least_b2")}
    for row in (csv.DictReader(VECTORS.read_text().splitlines()) if VECTORS.exists() else ())
    if int(row["exponent"]) > 10**6 and int(row["least_b2"]) < MOST_B2
]


def work(engine, x, y, degree, outputs):
    x, y = engine.new(x), engine.new(y)
    engine.square_times(x, [3, 1, 3, 3, 2] * 300)
    engine.sub(y, x)
    spectra = engine.new_spectra(3 * degree + 1 + outputs)
    engine.prepare(spectra[0], x)
    for last, spectrum in itertools.pairwise(spectra):
        engine.mul_spectrum(y, last, keep=spectrum)
    taps, values = spectra[: degree + 1], spectra[degree + 1 :]
    engine.convolve(values[:outputs], taps, values)
    for value in values[:outputs]:
        engine.carry(y, value)
        engine.mul(x, y)
    return engine.get(x)


@pytest.mark.parametrize("path", [CodePath.VENDOR, CodePath.PORTABLE], ids=lambda path: path.value)
@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_every_length_of_convolution_agrees_with_gmpy2(gpu, arithmetic, path):
    headroom = Headroom(multiplier=3, terms=481)
    exponent = ARITHMETICS[arithmetic].max_exponent(M // 2, headroom=headroom) // DIVISOR * DIVISOR
    if not (plans := candidates(gpu.target, exponent, arithmetic=arithmetic, path=path, headroom=headroom)):
        pytest.skip(f"{gpu.name} is offered no such plan")
    engine, modulus = OpenCLEngine(gpu, plans[0], exponent), gmpy2.bit_mask(DIVISOR)
    x, y = (gmpy2.mpz_urandomb(gmpy2.random_state(seed), exponent) for seed in (1, 2))
    for length in engine.room(0).lengths:
        shape = length * 15 // 64, length // 2
        assert int(work(engine, x, y, *shape) % modulus) == work(GmpEngine(DIVISOR), x, y, *shape), length
    assert 0 < engine.roundoff() < 0.42


@pytest.mark.parametrize("arithmetic", ["auto", "nofp64"])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: str(row["exponent"]))
def test_a_published_factor_is_found(gpu, row, arithmetic):
    """Most of the time is the GCD's, and most rows take little memory, so several workers can share a card."""
    b1, b2 = row["least_b1"], row["least_b2"]
    gibibytes = 4 if b2 < 2 * 10**6 else 16 if b2 < 2 * 10**7 else 56
    options = primeowl.EngineOptions(device=gpu.number, arithmetic=arithmetic, max_alloc=gibibytes << 30)
    result = primeowl.pm1(row["exponent"], b1=b1, b2=b2, options=options)
    assert math.prod(result.factors) % row["factor"] == 0  # smaller factors may join it
    assert (result.b1, result.errors.total) == (b1, 0) and result.fft_length
    assert arithmetic == "auto" or result.fft_type != "FP64"
