"""The Python API's arguments, threads and failures. tests/engine/test_guarded.py has its engine."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import primeowl
from primeowl import EngineOptions, PrimeowlError
from tests.device.described import CPU_ON_POCL, RTX_4090
from tests.engine.simulation import Machine, forget_records
from tests.harness import ll_res64, prp_res64


def test_dir_lists_the_api():
    assert {"prp", "ll", "open_engine", "EngineOptions", "Result", "PrimeowlError"} <= set(dir(primeowl))
    assert all(getattr(primeowl, name) for name in dir(primeowl))


@pytest.mark.parametrize(
    "call",
    [
        lambda: primeowl.prp(127.0),
        lambda: primeowl.prp("127"),
        lambda: primeowl.prp(11, factors=23),
        lambda: primeowl.prp(11, factors="23"),
        lambda: primeowl.prp(127, folder=3),
        lambda: primeowl.prp(127, folder="unused", proof_power=2.5),
        lambda: primeowl.ll(127, shift=-1),
        lambda: primeowl.ll(127, options={"device": 0}),
        lambda: primeowl.ll(127, options=EngineOptions(fft=4096)),
        lambda: primeowl.ll(127, options=EngineOptions(device="0")),
        lambda: primeowl.ll(127, options=EngineOptions(max_alloc="2G")),
        lambda: primeowl.ll(127, options=EngineOptions(use=["NO_ASM"])),
        lambda: primeowl.ll(127, options=EngineOptions(arithmetic=None)),
        lambda: primeowl.ll(127, options=EngineOptions(use={"plan_for": "sm_1"})),
        lambda: primeowl.open_engine(127, squarings=None).__enter__(),
        lambda: primeowl.open_engine(1).__enter__(),
    ],
)
def test_a_bad_argument_raises_primeowl_error_and_leaves_nothing(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PrimeowlError):
        call()
    assert list(tmp_path.iterdir()) == []


def test_threads_run_tests_side_by_side():
    exponents = range(1277, 1285)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda p: (primeowl.prp(p).res64, primeowl.ll(p).res64), exponents))
    assert found == [(prp_res64(p), ll_res64(p)) for p in exponents]


def test_a_lost_context_is_an_error_that_says_what_to_do(monkeypatch):
    forget_records(monkeypatch)
    machine = Machine(monkeypatch)
    ladder = machine.start(RTX_4090, CPU_ON_POCL)
    monkeypatch.setattr("primeowl.api.engine_source", lambda options: ladder)
    machine.is_context_lost = True
    with pytest.raises(PrimeowlError, match=r"lost device 0.*Only a new process"):
        primeowl.prp(1_257_787)


def test_extreme_arguments_raise_no_raw_error():
    with pytest.raises(primeowl.PrimeowlError, match="null"):
        primeowl.prp(61, folder="a\0b")
    with primeowl.open_engine(61, squarings=10**400) as engine:
        engine.square(x := engine.new(3), 2)
        assert engine.get(x) == 81
