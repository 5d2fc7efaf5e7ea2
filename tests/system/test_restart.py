"""Real processes on a simulated GPU, whose driver is reset under them."""

import os
import signal

import pytest

from primeowl.core.errors import DeviceError, DeviceLostError
from primeowl.system import restart
from primeowl.system.stop import Stop
from tests.harness import ROOT, eventually, ll_res64, prp_res64

EXPONENT = 17_011

# Each of the first RESETS processes loses its context after 3,000 squarings.
SITE = """
import os, types
from primeowl.core.errors import DeviceError
from primeowl.engine.select import ladder
from primeowl.runner.schedule import Schedule
from primeowl.system import restart
from tests.device import described
from tests.engine.simulation import Machine, StandIn

machine = Machine(types.SimpleNamespace(setattr=setattr))
ladder.find_devices = lambda: described.machine(described.RTX_4090, described.CPU_ON_POCL)
restart._FIRST_PAUSE_SECONDS = float(os.environ["PAUSE"])
Schedule.check_due = lambda *_: True
left = 3000 if int(os.environ.get(restart.VARIABLE, 0)) < int(os.environ["RESETS"]) else 10**9

def fold(engine, product, fold=StandIn._fold):
    global left
    if (left := left - 1) < 0:
        machine.is_context_lost = True
        raise DeviceError("RTX 4090 failed: OUT_OF_RESOURCES")
    return fold(engine, product)
StandIn._fold = fold
"""


@pytest.fixture
def resets(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(SITE)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (site, ROOT))))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def plan(count, pause=0.01):
        monkeypatch.setenv("RESETS", str(count))
        monkeypatch.setenv("PAUSE", str(pause))

    return plan


def test_a_plain_run_goes_on_in_a_new_process_on_the_same_gpu(folder, resets):
    resets(2)
    assert folder.start(f"-prp {EXPONENT} -maxAlloc 1G -block 500 -from 0").wait() == 0
    assert folder.result["res64"] == prp_res64(EXPONENT) and "proof" in folder.result
    assert folder.log.count("A new process goes on") == 2 and folder.log.count(" 0 on-load") == 1
    assert folder.log.count("Device 0: RTX 4090") == 3 and "CPU" not in folder.log and "Not using" not in folder.log


def test_a_worker_is_replaced_by_its_supervisor(folder, resets):
    resets(1)
    folder.queue(f"Test={EXPONENT}")
    assert folder.start("-workers 1 -maxAlloc 1G").wait() == 0
    assert [result["res64"] for result in folder.results("results-0.txt")] == [ll_res64(EXPONENT)]
    assert folder.log.count("Worker 0 has lost its device") == 1 and "CPU" not in folder.screen


def test_a_signal_ends_the_pause_and_no_new_process_starts(folder, resets):
    resets(1, pause=300)
    with folder.start(f"-prp {EXPONENT} -maxAlloc 1G") as run:
        eventually(lambda: "A new process goes on" in folder.screen)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 0 and folder.log.count("Device 0:") == 1


def test_restarts_end_unless_the_process_has_lived_long(monkeypatch):
    monkeypatch.setenv(restart.VARIABLE, "9")
    monkeypatch.setattr(restart, "_FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(restart, "_HEALTHY_SECONDS", 10**9)
    with pytest.raises(DeviceError, match="10 processes in a row") as failure:
        restart.Restart.after_pause(DeviceLostError("Lost."), Stop())
    assert not isinstance(failure.value, DeviceLostError)
    monkeypatch.setattr(restart, "_HEALTHY_SECONDS", -1)
    assert isinstance(restart.Restart.after_pause(DeviceLostError("Lost."), Stop()), restart.Restart)


def test_a_new_process_does_not_make_a_work_folder_that_has_gone(folder, monkeypatch):
    monkeypatch.setenv(restart.VARIABLE, "1")
    folder.path.rmdir()
    assert folder.run("-prp 61") == 2 and not folder.path.exists()
