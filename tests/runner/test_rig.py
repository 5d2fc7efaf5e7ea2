"""A test that runs on a stopgap moves back to the GPU by itself."""

import pytest

from primeowl.engine.select.ladder import FIRST_RETRY_SECONDS
from primeowl.engine.select.probe import Blame
from tests.device.described import CPU_ON_POCL, RTX_4090
from tests.engine.simulation import Machine, StandIn, forget_records
from tests.harness import ll_res64, prp_res64

EXPONENT = 17_011


@pytest.mark.parametrize(("flag", "res64"), [("-prp", prp_res64), ("-ll", ll_res64)])
def test_the_test_goes_on_from_where_it_is_with_no_error_counted(folder, monkeypatch, flag, res64):
    forget_records(monkeypatch)
    machine, squarings, fold = Machine(monkeypatch), {False: 0, True: 0}, StandIn._fold
    machine.fault = lambda choice: (
        Blame.ACCESS if choice.rung.device.target.is_gpu and squarings[False] < 3000 else None
    )

    def counted(engine, product):
        squarings[engine.info.is_gpu] += 1
        machine.now += FIRST_RETRY_SECONDS / 1000
        return fold(engine, product)

    monkeypatch.setattr(StandIn, "_fold", counted)
    ladder = machine.start(RTX_4090, CPU_ON_POCL, arithmetic="int")
    assert folder.run(f"{flag} {EXPONENT} -block 100 -log 100 -proof 0", ladder) == 0
    assert folder.result["res64"] == res64(EXPONENT) and " EE " not in folder.log
    assert folder.log.count("FALLING BACK TO THE CPU") == 2
    assert 3000 <= squarings[False] < 5000 and sum(squarings.values()) < 1.1 * EXPONENT
