"""The Gerbicz check against its definition."""

import math
from contextlib import ExitStack
from dataclasses import replace

import pytest
from gmpy2 import mpz

from primeowl.engine.api import Workload
from primeowl.runner.pacer import Pacer
from primeowl.system.stop import Stop
from primeowl.work.gerbicz import chain as gerbicz
from tests.harness import Source, pacer_for, squared


@pytest.mark.parametrize("seed", [3, 2**100 + 12345])
@pytest.mark.parametrize("block", [2, 7, 200, 400, 500, 1000])
def test_chain_rebuild_and_check(seed, block):
    source = Source()
    pacer = Pacer(source.open(Workload(521, squarings=0)), Stop())
    with ExitStack() as held:
        chain = gerbicz.Chain(pacer, gerbicz.first_state(521, mpz(seed), block), held)
        chain.advance(3 * block + 1)
        assert chain.take_residue() == squared(521, 3 * block + 1, seed)
        state = chain.snapshot()
    assert (state.k, state.residue) == (3 * block, squared(521, 3 * block, seed))
    assert state.product == math.prod(squared(521, n * block, seed) for n in range(3)) % (2**521 - 1)
    assert gerbicz.gerbicz_holds(pacer, state)
    assert not gerbicz.gerbicz_holds(pacer, replace(state, seed=mpz(seed + 1)))

    source.steps = source.multiplications = 0
    assert gerbicz.rebuild_residue(pacer, state) == state.residue
    assert source.steps < block
    assert source.multiplications <= 2 * block.bit_length()


def test_zero_fails_the_gerbicz_check():
    state = gerbicz.GerbiczState(exponent=127, k=10, res64=0, block=10, seed=mpz(3), product=mpz(0), residue=mpz(0))
    assert not gerbicz.gerbicz_holds(pacer_for(127), state)
