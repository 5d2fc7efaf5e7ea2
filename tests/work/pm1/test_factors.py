"""GCDs, and the splitting of their products."""

import csv
import math

import gmpy2
import pytest

from primeowl.work.pm1 import factors
from primeowl.work.pm1.factors import FactorSearch, _split, find_factors
from tests.harness import eventually, shared


def test_published_products_are_split():
    with shared("vectors/pm1_vectors.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if " " in row["primes"]]
    assert len(rows) >= 5
    for row in rows:
        numbers = (int(row[name]) for name in ("factor", "exponent", "least_b1", "least_b2"))
        product, exponent, b1, b2 = numbers
        assert sorted(_split(product, 2 * exponent, b1, b2)) == sorted(map(int, row["primes"].split()))


def test_factors_that_come_at_one_prime_are_split_by_the_others():
    first, second = (
        next(f for k in ks if gmpy2.is_prime(f := 2 * 1009 * k + 1)) for ks in (range(3, 99), range(50, 99))
    )
    assert sorted(_split(first * second, 2, 1009, 1009)) == [first, second]


def test_a_product_that_the_bounds_do_not_split_stays_whole():
    assert list(_split(product := 7570504839257 * 1987104667810711, 2 * 2699, 50, 100)) == [product]


@pytest.mark.parametrize("known", [(), (5399,), (5399, 307687)])
def test_known_factors_are_left_out(known):
    all_three = (5399, 307687, 1187561)
    assert find_factors(gmpy2.mpz(11 * math.prod(all_three)), 2699, known, 100, 0) == all_three[len(known) :]


def test_a_long_gcd_runs_in_a_process_of_its_own(monkeypatch):
    monkeypatch.setattr(factors, "_OWN_PROCESS_FROM", 0)
    with_factor, without = (FactorSearch(gmpy2.mpz(value), 2699, (), 100, 0) for value in (3 * 5399, 3))
    assert eventually(with_factor.result) == (5399,)
    assert eventually(lambda: without.result() == ())
