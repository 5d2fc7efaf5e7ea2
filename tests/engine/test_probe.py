"""The child's life: it needs nothing from the user's script, and never outlives its parent or its deadline."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from primeowl.engine.api import EngineOptions
from primeowl.engine.select.probe import probe
from primeowl.engine.select.rungs import Job, offers
from tests.engine.rigging import EXPONENT

SCRIPT = """
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.ladder import Ladder
print("started", flush=True)
print(Ladder(EngineOptions(device={device})).open({exponent}, squarings=1).info.arithmetic)
"""


def start_script(folder, device, **variables):
    """Unguarded, and beside a file that would shadow a dependency if the child looked in the current folder."""
    (folder / "scripts").mkdir()
    (folder / "gmpy2.py").write_text("raise SystemExit('shadowed')")
    script = folder / "scripts" / "script.py"
    script.write_text(SCRIPT.format(device=device.number, exponent=EXPONENT))
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder), **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return psutil.Popen([sys.executable, script], cwd=folder, env=environment, start_new_session=True, **pipes)


def probes_of(process):
    return [child for child in process.children() if child.is_running() and "probe_child" in " ".join(child.cmdline())]


def test_an_unguarded_script_runs_once(intel, tmp_path):
    output, _ = start_script(tmp_path, intel).communicate()
    assert output.count("started") == 1 and output.endswith("FP64\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_hanging_child_ends_with_its_parent(intel, tmp_path, number):
    saboteur = str(Path(__file__).with_name("sabotage"))
    parent = start_script(tmp_path, intel, PYTHONPATH=saboteur, SABOTAGE='[["", "hang"]]')
    while not ((children := probes_of(parent)) and children[0].num_threads() > 2):
        assert parent.poll() is None
        time.sleep(0.05)
    (child,) = children
    assert os.getsid(child.pid) != os.getsid(parent.pid), "the terminal's Ctrl-C would reach the child"
    parent.send_signal(number)
    parent.communicate(timeout=60)
    try:
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.time() - child.create_time() < 300, "the child lives on"
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass


def test_a_probe_cut_off_by_its_deadline_gives_no_verdict_and_leaves_no_child(intel, sabotage):
    sabotage(("", "hang"))
    plans = next(iter(offers([intel], EngineOptions(), Job(EXPONENT, 1)).values()))
    assert probe(intel, plans[:2], EXPONENT, deadline=time.monotonic() + 0.5) == {}
    assert probes_of(psutil.Process()) == []
