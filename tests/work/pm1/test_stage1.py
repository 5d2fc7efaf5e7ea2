"""Stage 1's value, its check and its saves."""

import math

import gmpy2
import pytest

from primeowl.work.pm1.saves import Files
from primeowl.work.pm1.stage1 import smooth_exponent
from tests.harness import Source, at_step, flip_bit

P, B1 = 2203, 700  # a Mersenne prime, so nothing ends early
FLAGS = f"-pm1 {P} -B1 {B1} -B2 {B1} -noclean"
X = gmpy2.powmod(3, 2 * P * math.lcm(*range(1, B1 + 1)), 2**P - 1)


def value_in(folder):
    return Files(folder / f"pm1-{P}", P).read(1).finish.residue


def test_e_is_the_least_common_multiple():
    for b1 in (*range(2, 130), 1024, 3721):
        assert smooth_exponent(11, b1) == 22 * math.lcm(*range(1, b1 + 1))


def test_it_goes_on_from_its_saves(folder):
    for _ in range(3):
        assert folder.run(f"{FLAGS} -iters 300") == 0
        assert folder.results() == []
    assert folder.run(f"-pm1 {P} -B2 2 -noclean") == 0  # the saves know B1
    assert (value_in(folder), folder.result["b1"], folder.log.count("OK         0 on-load")) == (X, B1, 1)


@pytest.mark.parametrize("step", [1, 31, 32, 500, 1023])
def test_an_injected_error_is_caught(folder, step):
    assert folder.run(f"{FLAGS} -inject {step}") == 0
    assert (value_in(folder), folder.result["errors"]["gerbicz"]) == (X, 1)


def test_no_wrong_squaring_gets_into_the_value(tmp_path, folder):
    counted = Source()
    assert folder.run(FLAGS, counted) == 0
    caught = 0
    for step in range(counted.steps - 1100, counted.steps, 97):
        other = type(folder)(tmp_path / str(step))
        assert other.run(FLAGS, at_step(step)) == 0
        assert value_in(other) == X
        caught += other.result["errors"]["gerbicz"]
    assert caught > 7


def test_an_engine_that_ignores_its_multipliers_gives_no_result(folder, monkeypatch):
    monkeypatch.setattr("tests.harness.WatchedEngine.square_times", lambda self, reg, ones: self.square(reg, len(ones)))
    assert folder.run(FLAGS) == 1
    assert folder.results() == []


def test_a_damaged_save_gives_way_to_the_one_before(folder):
    for _ in range(2):
        folder.run(f"{FLAGS} -iters 300")
    flip_bit(max((folder / f"pm1-{P}").glob("*.s1")), 200)
    assert folder.run(FLAGS) == 0
    assert (value_in(folder), len(folder.names("pm1-*/*.bad"))) == (X, 1)


def test_another_b1_starts_again(folder):
    folder.run(f"-pm1 {P} -B1 900 -iters 300")
    assert folder.run(FLAGS) == 0
    assert (value_in(folder), folder.result["b1"]) == (X, B1)
