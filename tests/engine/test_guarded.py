"""What open_engine gives is right or raises PrimeowlError."""

import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

import primeowl
from primeowl import EngineOptions, PrimeowlError
from primeowl.core.errors import DeviceHungError
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.guarded import GuardedEngine

P = 44_497


@pytest.fixture
def kernels(device):
    with primeowl.open_engine(P, options=EngineOptions(device=device.number)) as engine:
        assert engine.info.words
        yield engine


@pytest.fixture
def engine():
    with primeowl.open_engine(127) as engine:
        yield engine


def test_four_threads_with_their_own_registers_are_right(kernels):
    def is_right(seed):
        value, factor = (random.Random(seed + offset).getrandbits(P) for offset in (0, 1000))
        x, y = kernels.new(value), kernels.new(factor)
        kernels.square(x, 12)
        kernels.mul(x, y)
        return kernels.get(x) == gmpy2.powmod(value, 2**12, 2**P - 1) * factor % (2**P - 1)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(is_right, range(80))) == [True] * 80


def test_a_float_is_refused_and_breaks_nothing(kernels):
    x = kernels.new(np.int32(-3))
    for misuse in (lambda: kernels.new(3.7), lambda: kernels.set(x, 3.0), lambda: kernels.square(x, 2.0)):
        with pytest.raises(PrimeowlError, match="whole number"):
            misuse()
    kernels.square(x, 0)
    kernels.mul(x, x)
    kernels.lucas(x, gmpy2.mpz(1), -P)
    assert kernels.get(x) == 79


@pytest.mark.parametrize("denominator", [3, 15, 2049])
def test_regular_operands_are_squared_rightly_or_refused(device, denominator):
    exponent = 43_201
    value = gmpy2.invert(denominator, modulus := 2**exponent - 1)
    with primeowl.open_engine(exponent, options=EngineOptions(device=device.number)) as engine:
        engine.square(x := engine.new(value), 20)
        try:
            assert engine.get(x) == gmpy2.powmod(value, 2**20, modulus)
        except PrimeowlError as refusal:
            assert "lost digits" in str(refusal)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda engine, x: engine.new("3"),
        lambda engine, x: engine.new(Fraction(1, 2)),
        lambda engine, x: engine.set(x, None),
        lambda engine, x: engine.set(x, x),
        lambda engine, x: engine.mul(x, 0),
        lambda engine, x: engine.copy(x, [x]),
        lambda engine, x: engine.square(x, -1),
        lambda engine, x: engine.lucas(x, 1, 0.5),
        lambda engine, x: engine.get(GuardedEngine(GmpEngine(127)).new(7)),
        lambda engine, x: (engine.free(y := engine.new(7)), engine.new(8), engine.mul(x, y)),
        lambda engine, x: (engine.free(y := engine.new(7)), engine.free(y)),
    ],
)
def test_a_misuse_is_refused_and_changes_nothing(engine, misuse):
    x = engine.new(5)
    with pytest.raises(PrimeowlError):
        misuse(engine, x)
    assert engine.get(x) == 5


def test_every_call_is_refused_after_close(engine):
    x, (a, b) = engine.new(5), engine.new_spectra(2)
    engine.prepare(a, x)
    engine.convolve([b], [a], [a])
    engine.close()
    calls = {"new": (), "roundoff": (), "wait": (), "set": (x, 1), "lucas": (x, 1), "copy": (x, x), "mul": (x, x)}
    calls |= dict.fromkeys(("free", "get", "res64", "square", "corrupt"), (x,))
    calls |= {"add": (x, x), "sub": (x, x), "square_times": (x, [1]), "room": (0,), "new_spectra": (1,)}
    calls |= {"prepare": (a, x), "mul_spectrum": (x, a), "convolve": ([b], [a], [a]), "carry": (x, b)}
    assert {*calls, "close"} == {name for name in vars(primeowl.Engine) if name[0] != "_"}
    for name, arguments in calls.items():
        with pytest.raises(PrimeowlError, match="closed"):
            getattr(engine, name)(*arguments)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt(), DeviceHungError("no answer")])
def test_nothing_is_read_after_an_operation_that_was_cut_short(monkeypatch, interruption):
    def square(*_):
        raise interruption

    engine, closed = GuardedEngine(GmpEngine(127)), []
    monkeypatch.setattr(GmpEngine, "square", square)
    monkeypatch.setattr(GmpEngine, "close", lambda self: closed.append(self))
    with pytest.raises(type(interruption)):
        engine.square(x := engine.new(3))
    with pytest.raises(PrimeowlError, match="not to be trusted"):
        engine.get(x)
    engine.close()
    engine.close()
    assert len(closed) == isinstance(interruption, KeyboardInterrupt)


def test_lost_digits_are_never_read_even_after_roundoff_has_told_of_them(engine, monkeypatch):
    errors = iter([0.25, 0.0, 0.5, 0.0])
    monkeypatch.setattr(GmpEngine, "roundoff", lambda _: next(errors))
    x = engine.new(3)
    assert engine.res64(x) == 3
    assert [engine.roundoff(), engine.roundoff()] == [0.25, 0.5]
    with pytest.raises(PrimeowlError, match="lost digits"):
        engine.get(x)


def test_misused_spectra_and_multipliers_are_refused_and_break_nothing():
    with primeowl.open_engine(127, multiplier=2, terms=3) as engine:
        x, (stale,), (a, b, total, empty) = engine.new(5), engine.new_spectra(1), engine.new_spectra(4)
        engine.prepare(a, x)
        engine.mul_spectrum(x, a, keep=b)
        engine.convolve([total], [a, b], [a, b, b])
        misuses = [
            lambda: engine.square_times(x, [1, 3]),
            lambda: engine.square_times(x, [0]),
            lambda: engine.square_times(x, 2),
            lambda: engine.add(x, 1),
            lambda: engine.sub(a, x),
            lambda: engine.new_spectra(10**15),
            lambda: engine.prepare(stale, x),
            lambda: engine.prepare(x, x),
            lambda: engine.mul_spectrum(x, empty),
            lambda: engine.mul_spectrum(x, total),
            lambda: engine.mul_spectrum(x, a, keep=a),
            lambda: engine.carry(x, a),
            lambda: engine.convolve([empty], [a, a, a], [a]),
            lambda: engine.convolve([empty, empty], [a], [a]),
            lambda: engine.convolve([empty], [], [a]),
            lambda: engine.convolve([empty], [a], [total]),
        ]
        for misuse in misuses:
            with pytest.raises(PrimeowlError):
                misuse()
        engine.carry(y := engine.new(), total)
        engine.square_times(x, [2])
        engine.sub(x, y)
        assert engine.get(x) == 2 * 25**2 - 75
    for headroom in ({"multiplier": 4}, {"multiplier": 0}, {"terms": 10**6}):
        with pytest.raises(PrimeowlError), primeowl.open_engine(127, **headroom):
            pass
