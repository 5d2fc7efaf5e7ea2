"""Chances against Prime95's, and the choice of bounds against a plain search."""

import itertools

import pytest

from primeowl.engine.api import Room
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.pm1.bounds import can_pay, choose
from primeowl.work.pm1.chance import chance
from primeowl.work.pm1.shape import Costs

P, WISH = 150_000_001, Factoring(depth=78, tests_saved=1.3)


def costs(spectra):
    return Costs(Room(spectra, (16, 64, 128, 256, 512, 1024), 0.1), product=1.9)


@pytest.mark.parametrize(
    ("exponent", "depth", "b1", "b2", "percent"),
    [  # from Prime95's pm1prob
        (100000007, 76, 1e6, 30e6, 4.2508),
        (140000041, 77, 1e6, 1e6, 1.6114),
        (150000001, 77, 1e6, 30e6, 4.0648),
        (150000001, 78, 1e6, 200e6, 5.0733),
        (170000009, 79, 1.5e6, 1000e6, 6.2069),
        (332192831, 81, 2.5e6, 100e6, 4.2803),
    ],
)
def test_chances_match_prime95(exponent, depth, b1, b2, percent):
    assert 100 * chance(exponent, depth, int(b1), int(b2)) == pytest.approx(percent, rel=0.001)


@pytest.mark.parametrize("spectra", [0, 80, 1000])
def test_no_other_bounds_save_much_more(spectra):
    grid = itertools.product(range(300_000, 2_000_000, 150_000), (1, 10, 20, 40, 70, 120, 200, 350, 600))
    best = max(choose(P, WISH, Bounds(b1, b1 * ratio), costs(spectra)).gain for b1, ratio in grid)
    assert choose(P, WISH, Bounds(), costs(spectra)).gain > 0.995 * best > 0


def test_memory_buys_a_higher_b2_and_without_any_b1_rises():
    none, little, some, much = (choose(P, WISH, Bounds(), costs(spectra)) for spectra in (0, 30, 290, 1000))
    assert none.b2 == none.b1 > little.b1
    assert 5 * little.b1 < little.b2 < some.b2 / 5 < much.b2 / 10


def test_bounds_that_are_asked_for_stand():
    assert choose(P, WISH, Bounds(b1=12345), costs(290)).b1 == 12345
    assert choose(P, WISH, Bounds(b2=54321), costs(290)).b1 <= 54321
    assert choose(P, WISH, Bounds(b2=10**8 + 1), costs(290)).b2 == 10**8 + 1


def test_only_some_numbers_repay_it():
    assert can_pay(P, WISH)
    assert not can_pay(P, Factoring(depth=128, tests_saved=0.1))
    assert not can_pay(9941, WISH)
