"""Real runs that use every dependency. CI repeats them on the oldest allowed versions, and on the newest Python."""

import json
import subprocess
import sys

import pytest

from tests.harness import hex64, prp_res64, squared
from tests.primenet.server import Server, prp
from tests.primenet.volunteer import Volunteer

# A run with the bar of a terminal. It ends by naming the processes that it has left behind.
PROGRAM = """
import sys, psutil, primeowl.cli.main, primeowl.runner.progress
primeowl.runner.progress._FIRST_LINE_SECONDS = 0
sys.stdout.isatty = lambda: True
status = primeowl.cli.main.run(sys.argv[1:])
sys.exit(status or " ".join(str(child.cmdline()) for child in psutil.Process().children()) or 0)
"""


def screen_of(folder, flags: str) -> str:
    command = [sys.executable, "-c", PROGRAM, "-dir", folder.path, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


@pytest.mark.parametrize("arithmetic", ["auto", "nofp64"])
def test_the_kernels_square_rightly_and_nothing_outlives_the_run(folder, device, arithmetic):
    screen = screen_of(folder, f"-prp 216091 -iters 30 -device {device.number} -arith {arithmetic}")
    assert "bits per word" in screen and "%|" in screen
    assert hex64(squared(216_091, 30)) in screen


def test_p_minus_1_finds_a_factor(folder):
    screen_of(folder, "-pm1 4133 -B1 23 -B2 2099")
    (factor,) = folder.result["factors"]
    assert pow(2, 4133, int(factor)) == 1


def test_a_result_and_its_proof_reach_a_server(tmp_path):
    with Server(prp(1277)) as server:
        (folder := Volunteer(tmp_path, server)).client().do_round()
        screen_of(folder, "-primenet -days 0")
        assert ([result["rd"].lower() for result in server.results], server.proofs) == ([prp_res64(1277)], [1277])
    assert json.loads(screen_of(folder, "-status -json"))["unsent_results"] == []
