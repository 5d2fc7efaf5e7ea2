"""Feeding an engine in pieces."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.engine.api import Workload
from primeowl.runner.pacer import Pacer
from primeowl.system.stop import Stop, Stopped
from tests.harness import Source, pacer_for

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@seeded
@given(st.integers(2, 2**120), st.integers(0, 2**70))
def test_power(value, power):
    pacer = pacer_for(127)
    with pacer.register(value) as reg:
        pacer.power(reg, power)
        assert pacer.engine.get(reg) == pow(value, power, 2**127 - 1)


def test_pacer_waits_rarely_on_a_fast_engine_and_stops_between_pieces():
    stop = Stop()
    pacer = Pacer(Source().open(Workload(127, squarings=0)), stop)
    pieces = list(pacer.pieces(10**6))
    assert sum(pieces) == 10**6
    assert pieces[0] == 1
    stop.request()
    with pytest.raises(Stopped):
        next(pacer.pieces(1))
