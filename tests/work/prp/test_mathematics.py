"""Residues, verdicts and proofs against their definitions, and against published vectors."""

import math

import gmpy2
import pytest

from primeowl.work.prp import proof
from primeowl.work.prp.fermat import cofactor_is_probable_prime, fermat_residue
from tests.harness import hex64, pacer_for, squared


def test_fermat_residue_for_odd_and_even_exponents():
    for exponent in range(3, 200):
        modulus = 2**exponent - 1
        assert fermat_residue(squared(exponent, exponent), exponent) == pow(3, modulus - 1, modulus)


@pytest.mark.parametrize(
    ("exponent", "factors"), [(11, (23,)), (29, (233,)), (29, (233, 1103)), (113, (3391,)), (15, (7, 31)), (15, (7,))]
)
def test_cofactor_verdict(exponent, factors):
    residue = fermat_residue(squared(exponent, exponent), exponent)
    cofactor = (2**exponent - 1) // math.prod(factors)
    assert cofactor_is_probable_prime(pacer_for(exponent), residue, factors) == gmpy2.is_prime(cofactor)


def test_proof_points_and_powers():
    assert proof.proof_points(9941, 3) == [1243, 2486, 3729, 4971, 6214, 7457, 8700]
    starts = {58_600: 5, 234_400: 6, 937_500: 7, 3_750_000: 8, 60_000_000: 10, 240_000_000: 11, 960_000_000: 12}
    for exponent, power in starts.items():
        assert (proof.best_power(exponent - 100), proof.best_power(exponent)) == (power - 1, power)
    for exponent in range(3, 300):
        power = proof.highest_power(exponent)
        assert len(points := proof.proof_points(exponent, power)) == 2**power - 1
        assert points[-1] < exponent


def test_proof_middles_and_challenges_are_those_of_prmers():
    pacer, challenges, middles = pacer_for(9941), proof.Challenges(squared(9941, 9941), 9941), []
    for level in (1, 2, 3):
        residues = (squared(9941, k) for k in proof.level_points(9941, level))
        middles.append(proof.build_middle(pacer, challenges.values, residues))
        challenges.add(middles[-1])
    assert list(map(hex64, middles)) == ["87f3d3eabe4d6049", "d6a355de518574d7", "5aac235405ca84c7"]
    assert challenges.values == [0x4526397BE82CEA45, 0x7FAF92DD48DC2013, 0x934611F5F1192DD0]
