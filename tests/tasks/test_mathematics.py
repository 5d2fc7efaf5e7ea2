"""Each task against its definition, and against published vectors."""

import math

import gmpy2
import pytest
from gmpy2 import mpz
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS, reduced, rotated
from primeowl.core.model import ErrorCounts, GerbiczState
from primeowl.runner.pacer import Pacer
from primeowl.system.stop import Stop, Stopped
from primeowl.tasks import gerbicz, proof
from primeowl.tasks.jacobi import JacobiCheck, jacobi_passes
from primeowl.tasks.prp import cofactor_is_probable_prime, fermat_residue
from tests.harness import Source, hex64, lucas, pacer_for, squared

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@seeded
@given(st.integers(2, 300), st.integers(0, 2**700), st.integers(-1000, 1000))
def test_host_arithmetic(exponent, value, shift):
    modulus = 2**exponent - 1
    assert reduced(mpz(value), exponent) == value % modulus
    assert reduced(mpz(value * modulus), exponent) == 0
    assert rotated(mpz(value), shift, exponent) == value * pow(2, shift, modulus) % modulus


@seeded
@given(st.integers(2, 2**120), st.integers(0, 2**70))
def test_power(value, power):
    pacer = pacer_for(127)
    with pacer.register(value) as reg:
        pacer.power(reg, power)
        assert pacer.engine.get(reg) == pow(value, power, 2**127 - 1)


def test_pacer_waits_rarely_on_a_fast_engine_and_stops_between_pieces():
    stop = Stop()
    pacer = Pacer(Source().open(127, squarings=0), stop)
    pieces = list(pacer.pieces(10**6))
    assert sum(pieces) == 10**6
    assert pieces[0] == 1
    stop.request()
    with pytest.raises(Stopped):
        next(pacer.pieces(1))


@pytest.mark.parametrize("seed", [3, 2**100 + 12345])
@pytest.mark.parametrize("block", [2, 7, 200, 400, 500, 1000])
def test_chain_rebuild_and_check(seed, block):
    source = Source()
    pacer = Pacer(source.open(521, squarings=0), Stop())
    with gerbicz.open_chain(pacer, gerbicz.first_state(521, mpz(seed), block)) as chain:
        chain.advance(3 * block + 1)
        assert chain.take_residue() == squared(521, 3 * block + 1, seed)
        state = chain.snapshot()
    assert (state.k, state.residue) == (3 * block, squared(521, 3 * block, seed))
    assert state.product == math.prod(squared(521, n * block, seed) for n in range(3)) % (2**521 - 1)
    assert gerbicz.gerbicz_holds(pacer, mpz(seed), state)
    assert not gerbicz.gerbicz_holds(pacer, mpz(seed + 1), state)

    source.steps = source.multiplications = 0
    assert gerbicz.rebuild_residue(pacer, mpz(seed), state) == state.residue
    assert source.steps < block
    assert source.multiplications <= 2 * block.bit_length()


def test_zero_fails_the_gerbicz_check():
    state = GerbiczState(exponent=127, k=10, res64=0, block=10, product=mpz(0), residue=mpz(0))
    assert not gerbicz.gerbicz_holds(pacer_for(127), mpz(3), state)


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


def test_jacobi_passes_true_residues_and_about_half_of_the_wrong_ones():
    residues = [lucas(607, k) for k in range(1, 200)]
    assert all(jacobi_passes(residue, 607) for residue in residues)
    assert 70 < sum(jacobi_passes(residue ^ 64, 607) for residue in residues) < 130


def test_jacobi_in_its_own_process_even_after_that_is_killed():
    exponent = 500_009
    for residue, expected in ((lucas(exponent, 25), True), (mpz(4), False)):
        check = JacobiCheck(residue, exponent)
        check._process.kill()
        while (verdict := check.verdict(1)) is None:
            pass
        assert verdict is expected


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


def test_error_code_counters_stick_at_their_maximum():
    assert ErrorCounts(jacobi=1).code == "00000010"
    assert ErrorCounts(gerbicz=1).code == "00100000"
    assert ErrorCounts(roundoff=2, repeated=1, zero=5).code == "01004200"
    assert ErrorCounts(jacobi=99, roundoff=99, gerbicz=99).code == "00F03FF0"


def test_known_primes_are_prime_and_complete_where_that_is_quick_to_see():
    found = {p for p in range(3, 1300) if gmpy2.is_prime(p) and gmpy2.is_prime(2**p - 1)}
    assert found == {p for p in KNOWN_PRIME_EXPONENTS if 2 < p < 1300}
    assert len(KNOWN_PRIME_EXPONENTS) == 52
    assert all(map(gmpy2.is_prime, KNOWN_PRIME_EXPONENTS))
