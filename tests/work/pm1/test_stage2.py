"""Stage 2 covers every prime, whatever stops it and whatever memory it finds, and its checks catch errors."""

import itertools
import random
import signal
from functools import cache

import gmpy2
import pytest
from gmpy2 import mpz

from primeowl.core.errors import DeviceError, DeviceLostError, DeviceMemoryError
from primeowl.core.model import Finish
from primeowl.engine.api import Room
from primeowl.work.pm1.saves import Files, Outcome
from primeowl.work.pm1.shape import REGISTERS
from primeowl.work.pm1.stage2 import Sweep
from tests.harness import CRASHED, Source, WatchedEngine, die, flip_bit, prp_res64

P, TOP = 9689, 4400  # a Mersenne prime with room for the ring below; its greatest order
VECTOR = "-pm1 4133 -B1 23 -B2 2099"


@cache
def ring():
    """A modulus, an x, and for each prime q a prime factor of the modulus under which x has order q."""
    modulus, x, moduli = mpz(2**61 - 1), mpz(37), {}
    for q in filter(gmpy2.is_prime, range(3, TOP)):
        f = next(f for f in itertools.count(2 * q + 1, 2 * q) if gmpy2.is_prime(f) and modulus % f)
        root = next(root for base in range(2, 99) if (root := pow(base, f // q, f)) != 1)
        x += modulus * ((root - x) * gmpy2.invert(modulus, f) % f)
        modulus, moduli[q] = modulus * f, f
    assert modulus.bit_length() < P
    return modulus, x, moduli


class RingEngine(WatchedEngine):
    """Its accumulator shows exactly which primes are covered."""

    def __init__(self, exponent, source):
        super().__init__(exponent, source, 100)
        self._modulus = ring()[0]

    def _fold(self, product):
        return product % self._modulus

    def room(self, registers):
        return Room(self.source.spectra, (16, 64), 0.01)

    def convolve(self, sums, taps, values):
        taps, values = ([self._spectra[one] for one in each] for each in ([*taps[::-1], *taps[1:]], values))
        for k, spectrum in enumerate(sums):
            self._spectra[spectrum] = self._fold(sum(a * b for a, b in zip(taps, values[k:], strict=False)))

    def carry(self, dst, src):
        super().carry(dst, src)
        if next(self.source.carries) == self.source.stop_at:
            signal.raise_signal(signal.SIGINT)


class RingSource(Source):
    def __init__(self, spectra, stop_at=None):
        super().__init__()
        self.spectra, self.stop_at, self.carries = spectra, stop_at, itertools.count()

    def open(self, workload):
        return RingEngine(workload.exponent, self)


def begin(folder, b1):
    (home := folder / f"pm1-{P}").mkdir()
    (files := Files(home, P)).write(Outcome(Finish(ring()[1]), b1))
    return files


def covered(files):
    accumulator = files.read(2).finish.residue
    return {q for q, f in ring()[2].items() if accumulator % f == 0}


def primes_in(low, high):
    return {q for q in ring()[2] if low < q <= high}


@pytest.mark.parametrize("seed", range(16))
def test_every_prime_is_covered_across_stops_and_changes_of_memory(folder, seed):
    rng = random.Random(seed)
    b1, b2 = rng.choice([2, 3, 6, 12, 50, 600]), rng.randrange(700, 4000)
    files, runs = begin(folder, b1), 0
    while not folder.results():
        runs += 1
        iterations, stop_at = rng.choice([(rng.randrange(50, 900), None), (10**6, rng.randrange(60))])
        source = RingSource(rng.choice([9, 12, 22, 30, 45, 70]), stop_at)
        assert folder.run(f"-pm1 {P} -B2 {b2} -iters {iterations} -noclean", source) in (0, 130)
    assert (folder.result["b1"], folder.result["b2"]) == (b1, b2)
    assert primes_in(b1, b2) <= covered(files) and not primes_in(b2 + 210, TOP) & covered(files)
    assert runs > 1 or b2 < 1500


@pytest.mark.parametrize(("b1", "b2"), [(2, 3), (2, 5), (3, 7), (4, 30), (10, 11), (29, 31), (100, 101), (7, 211)])
def test_the_reported_b2_is_covered_at_the_smallest_bounds(folder, b1, b2):
    files = begin(folder, b1)
    assert folder.run(f"-pm1 {P} -B2 {b2} -noclean", RingSource(70)) == 0
    assert folder.result["b2"] >= b2 and primes_in(b1, folder.result["b2"]) <= covered(files)


@pytest.mark.parametrize("b2", [900, 2900, 4000])
def test_b2_can_change_on_the_way(folder, b2):
    files = begin(folder, 10)
    folder.run(f"-pm1 {P} -B2 3000 -iters 1200", RingSource(30))
    assert folder.run(f"-pm1 {P} -B2 {b2} -noclean", RingSource(45)) == 0
    assert folder.result["b2"] == b2 and primes_in(10, b2) <= covered(files)


def test_a_line_can_start_it_late(folder):
    files = begin(folder, 10)
    folder.queue(f"Pminus1=1,2,{P},-1,10,3000,60,2500")
    assert folder.run("-noclean", RingSource(30)) == 0
    assert primes_in(2500, 3000) <= covered(files) and not primes_in(1600, 2400) & covered(files)
    assert folder.result["b2-start"] == 2500


def test_without_memory_the_result_claims_no_b2(folder):
    begin(folder, 10)
    folder.run(f"-pm1 {P} -B2 3000 -iters 1200", RingSource(30))
    assert folder.run(f"-pm1 {P} -B2 3000", RingSource(3)) == 0
    assert "b2" not in folder.result and "The result is stage 1's" in folder.log


def test_memory_that_the_driver_refuses_is_done_without(folder, monkeypatch):
    def new_spectra(self, count):
        if count > 20:
            raise DeviceMemoryError("no")
        return WatchedEngine.new_spectra(self, count)

    monkeypatch.setattr(RingEngine, "new_spectra", new_spectra)
    files = begin(folder, 10)
    assert folder.run(f"-pm1 {P} -B2 3000 -noclean", RingSource(70)) == 0
    assert primes_in(10, 3000) <= covered(files) and "less memory" in folder.log and "EE" not in folder.log


def spoil(engine, spectrum):
    engine._spectra[spectrum] += 1


FAULTS = {
    "g": lambda sweep, engine: engine.corrupt(sweep.current),
    "d": lambda sweep, engine: engine.corrupt(sweep._d),
    "r squared": lambda sweep, engine: spoil(engine, sweep._r_squared),
    "h": lambda sweep, engine: spoil(engine, sweep._h[1]),
    "the accumulator": lambda sweep, engine: engine.corrupt(sweep._accumulators[0]),
    "its twin": lambda sweep, engine: engine.corrupt(sweep._accumulators[1]),
    "a zeroed batch": lambda sweep, engine: engine.set(sweep._batch, 0),
    "zeroed memory": lambda sweep, engine: [engine.set(reg, 0) for reg in engine._values],
    "round-off": lambda sweep, engine: setattr(engine, "worst_roundoff", 0.5),
}


@pytest.mark.parametrize("at", [2, 29])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_error_is_caught_and_the_factor_still_found(folder, monkeypatch, fault, at):
    calls, take_y = itertools.count(), Sweep._take_y

    def faulty(sweep):
        if next(calls) == at:
            FAULTS[fault](sweep, sweep._engine)
        take_y(sweep)

    monkeypatch.setattr(Sweep, "_take_y", faulty)
    monkeypatch.setattr(WatchedEngine, "room", lambda *_: Room(30, (16, 64), 0.01))
    assert folder.run(VECTOR) == 0
    assert (folder.result["factors"], folder.log.count("EE")) == (["11173615097"], 1)
    assert folder.result["error-code"] != "00000000"


@pytest.mark.parametrize("at", [100, 1000, 1750])
def test_the_inject_flag_reaches_it(folder, at):
    assert folder.run(f"{VECTOR} -inject {at}") == 0
    assert (folder.result["factors"], folder.result["errors"]["gerbicz"]) == (["11173615097"], 1)


def test_a_damaged_x_is_made_again_and_stage_2_goes_on(folder, monkeypatch):
    monkeypatch.setattr(WatchedEngine, "room", lambda *_: Room(30, (16, 64), 0.01))
    folder.run(f"{VECTOR} -iters 1000")
    flip_bit(folder / "pm1-4133/4133-stage1.end", 100)
    assert folder.run("-pm1 4133") == 0  # the saves know both bounds
    assert (folder.result["factors"], folder.result["b2"], folder.log.count("from 299 to")) == (
        ["11173615097"],
        2099,
        1,
    )


def test_it_holds_no_more_registers_than_it_plans_for(folder):
    begin(folder, 10)
    source = RingSource(70)
    assert folder.run(f"-pm1 {P} -B2 3000", source) == 0
    assert (source.most_registers, source.leaked) == (REGISTERS, 0)


@pytest.mark.parametrize("at", range(2, 40, 5))
def test_a_stop_inside_a_check_saves_nothing_wrong(folder, monkeypatch, at):
    products, check_y = itertools.count(), Sweep.check_y

    def mul(engine, dst, by):
        if next(products) == at:
            signal.raise_signal(signal.SIGINT)
        WatchedEngine.mul(engine, dst, by)

    def interrupted(sweep):
        with monkeypatch.context() as patch:
            patch.setattr(RingEngine, "mul", mul)
            check_y(sweep)

    monkeypatch.setattr(Sweep, "check_y", interrupted)
    files, flags = begin(folder, 10), f"-pm1 {P} -B2 3000 -noclean"
    assert folder.run(flags, RingSource(30)) == 0 and folder.names("pm1-*/*.s2") and not folder.results()
    assert folder.run(flags, RingSource(30)) == 0
    assert primes_in(10, 3000) <= covered(files) and "EE" not in folder.log


def test_kernels_that_keep_failing_cost_only_stage_2(folder, monkeypatch):
    def convolve(*_):
        raise DeviceError("the kernels do not build")

    monkeypatch.setattr(WatchedEngine, "convolve", convolve)
    folder.queue("B1=50,B2=5000;PRP=1,2,1277,-1,20,2")
    source = Source()
    assert folder.run("", source) == 0
    factoring, test = folder.results()
    assert (factoring["b1"], "b2" in factoring, test["res64"], source.level) == (50, False, prp_res64(1277), 0)


def test_a_stage_2_that_keeps_losing_the_device_does_not_keep_the_test_from_running(folder, monkeypatch):
    def convolve(*_):
        raise DeviceLostError("the driver was reset")

    monkeypatch.setattr(WatchedEngine, "convolve", convolve)
    monkeypatch.setattr("primeowl.system.restart.Restart.after_pause", lambda *_: die())
    folder.queue("B1=50,B2=5000;PRP=1,2,1277,-1,20,2")
    assert [folder.run() for _ in range(3)] == [CRASHED, CRASHED, 0]
    factoring, test = folder.results()
    assert (factoring["b1"], "b2" in factoring, test["res64"], folder.names("pm1-*")) == (
        50,
        False,
        prp_res64(1277),
        [],
    )


def test_losses_with_progress_between_them_cost_nothing(folder, monkeypatch):
    def lose(_):
        raise DeviceLostError("the driver was reset")

    monkeypatch.setattr(signal, "raise_signal", lose)
    monkeypatch.setattr("primeowl.system.restart.Restart.after_pause", lambda *_: die())
    files, flags = begin(folder, 10), f"-pm1 {P} -B2 3000 -noclean"
    assert [folder.run(flags, RingSource(30, stop_at=30)) for _ in range(2)] == [CRASHED] * 2
    assert folder.run(flags, RingSource(30)) == 0
    assert folder.result["b2"] == 3000 and primes_in(10, 3000) <= covered(files)


def test_a_stop_after_a_failure_saves_nothing_from_a_polynomial_that_is_unchecked(folder, monkeypatch):
    sweeps, take_y = {}, Sweep._take_y

    def faulty(sweep):
        count = next(sweeps.setdefault(sweep, itertools.count()))
        if (len(sweeps), count) == (1, 60):
            sweep._engine.corrupt(sweep.current)
        if (len(sweeps), count) == (2, 0):
            spoil(sweep._engine, sweep._h[1])
        take_y(sweep)
        if len(sweeps) == 2 and not sweep._ready:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Sweep, "_take_y", faulty)
    files, flags = begin(folder, 10), f"-pm1 {P} -B2 3000 -noclean"
    assert folder.run(flags, RingSource(30)) == 0 and not folder.results()
    assert folder.run(flags, RingSource(30)) == 0
    assert primes_in(10, 3000) <= covered(files)


def test_a_b2_that_the_saves_have_passed_ends_it(folder):
    files = begin(folder, 600)
    folder.run(f"-pm1 {P} -B2 4000 -iters 2000", RingSource(30))
    assert folder.run(f"-pm1 {P} -B2 1000 -noclean", source := RingSource(30)) == 0
    assert folder.result["b2"] > 2000 and primes_in(600, folder.result["b2"]) <= covered(files)
    assert next(source.carries) < 12


def test_a_finished_stage_1_serves_for_a_lower_b1(folder):
    files = begin(folder, 50)
    assert folder.run(f"-pm1 {P} -B1 20 -B2 3000 -noclean", RingSource(30)) == 0
    assert folder.result["b1"] == 50 and primes_in(50, 3000) <= covered(files)


def test_saves_for_another_b1_do_not_stand_in_for_stage_1(folder, monkeypatch):
    monkeypatch.setattr(WatchedEngine, "room", lambda *_: Room(12, (16, 64), 0.01))
    folder.run("-pm1 2083 -B1 3 -B2 300 -iters 150")
    assert folder.names("pm1-2083/*.s2")
    for name in folder.names("pm1-2083/*.s1") + folder.names("pm1-2083/*.end"):  # the disk was full at the time
        (folder / f"pm1-2083/{name}").unlink()
    monkeypatch.setattr(WatchedEngine, "room", lambda *_: Room(3, (16, 64), 0.01))
    assert folder.run("-pm1 2083 -B1 349 -B2 1000") == 0
    assert folder.result["factors"] == ["7269671"]
