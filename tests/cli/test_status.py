"""-status, and the notice about AutoPrimeNet."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from primeowl.cli.status import gather
from primeowl.core.config import Config
from primeowl.runner import schedule
from tests.harness import AID, Folder, Source, at_step, eventually, flip_bit


def status(folder, capsys):
    capsys.readouterr()
    assert folder.run("-status -json") == 0
    return json.loads(capsys.readouterr().out)


def set_time(path, seconds):
    path.write_bytes(re.sub(rb"time=[0-9.]+", b"time=%d.000000" % seconds, path.read_bytes(), count=1))


def test_an_empty_folder(folder, capsys):
    assert folder.run("-status") == 0
    assert "Tests: none\nQueue: none\nUnsent results: none\nProofs: none\n" in capsys.readouterr().out
    assert folder.names("*") == []


def test_a_stopped_test_and_its_queue(folder, capsys):
    (folder / "worktodo-0.txt").write_text("PRP=4001\nbad line\n")
    (folder / "worktodo.txt").write_text("Test=4001\n8002\n")
    folder.run("-iters 3000 -block 100 -proof 2 -save 1", at_step(50))
    set_time(folder / "4001/4001-000003000.prp", 3000 * 60)
    found = status(folder, capsys)
    (test,) = found["tests"]
    wanted = {"worker": 0, "iteration": 3000, "us_per_iteration": 60e6, "errors": 1, "seconds_left": 1001 * 60}
    assert test == test | wanted | {"running": False, "percent": 74.9813}
    ends = [(1001 + 3999) * 60, (1001 + 3999 + 8002 * 2**1.1) * 60]
    assert [work["seconds_left"] for work in found["queue"]] == pytest.approx(ends, abs=1)
    ahead = datetime.fromisoformat(found["queue"][0]["finishes"]) - datetime.now(UTC)
    assert ahead.days == 3
    assert found["residue_bytes"] == sum(path.stat().st_size for path in folder.path.glob("4001/proof/*")) > 0
    folder.run("-status")
    assert (
        "Worker 0  PRP M4001  [#################-------]  74.98%  60000000.0 us/it  ETA 16h 41m"
        in capsys.readouterr().out
    )


def test_a_running_test_speaks_for_itself(folder, capsys, monkeypatch):
    monkeypatch.setattr(schedule, "_FIRST_STATUS_SECONDS", 0)
    monkeypatch.setattr(schedule, "_STATUS_SECONDS", 0)
    seen = []

    def look(*_):
        seen.append(subprocess.check_output([sys.executable, "-m", "primeowl", "-status", "-json"], cwd=folder.path))

    folder.run("-ll 1277 -log 10", at_step(605, look))
    (test,) = json.loads(seen[0])["tests"]
    assert (test["running"], test["kind"], test["file"]) == (True, "LL", None)
    assert 550 <= test["iteration"] <= 605
    assert test["us_per_iteration"] > 0
    assert status(folder, capsys)["tests"] == []


def test_watch_follows_the_folder_until_it_is_stopped(folder):
    with folder.start("-status -watch -json") as process:
        eventually(lambda: folder.screen)
        (folder / "worktodo.txt").write_text("127\n")
        eventually(lambda: '"exponent": 127' in folder.screen)
        process.terminate()
    views = [json.loads(line) for line in folder.screen.splitlines()]
    assert (process.returncode, views[0]["queue"], views[-1]["queue"][0]["exponent"]) == (0, [], 127)


def test_it_loads_no_driver_and_changes_no_file(folder):
    folder.run("-prp 4001 -iters 300 -block 100")
    folder.run("-ll 4003 -iters 300")
    flip_bit(folder / "4001/4001-000000300.prp", 2)
    (folder / "4001/4001-000000400.prp.new").touch()
    (folder / "worktodo.add").write_text("127\n")
    before = {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")}
    script = "import sys, primeowl.cli.main; primeowl.cli.main.run(['-status']); print('pyopencl' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder.path, text=True)
    assert "LL M4003" in printed
    assert "PRP M127" in printed
    assert printed.endswith("False\n")
    assert {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")} == before


def test_lines_that_cannot_run_are_listed(folder, capsys):
    (folder / "worktodo.txt").write_text(f"127\nFactor={AID},1277,60,70\nCert={'F' * 32},1,2,1277,-1,20\n")
    (folder / "worktodo-1.txt").mkdir()
    file, factor, cert = status(folder, capsys)["cannot_run"]
    assert (factor["line"], factor["reason"]) == (2, "primeowl does not do trial factoring")
    assert (cert["line"], "start value" in cert["reason"], file["line"]) == (3, True, None)
    folder.run("-status")
    assert "\n  worktodo.txt line 2, 'Factor=" in capsys.readouterr().out


def test_unsent_results_and_proofs(folder, capsys):
    (folder / "worktodo.txt").write_text(f"PRP={AID},1277\n127\n")
    folder.run()
    found = status(folder, capsys)
    assert [(result["name"], result["state"]) for result in found["unsent_results"]] == [("PRP M1277", "waiting")]
    assert [proof["bytes"] for proof in found["proofs"]] == [(folder / "proof/1277-2.proof").stat().st_size]
    assert found["notices"] == []


def test_results_that_autoprimenet_has_passed_over_are_pointed_out(folder, capsys):
    (folder / "prime.ini").touch()
    (folder / "worktodo.txt").write_text(f"PRP={AID},1277\n")
    folder.run()
    assert folder.log.count("AutoPrimeNet") == 2  # in one notice, after the result
    folder.run()
    assert folder.log.count("AutoPrimeNet") == 4
    assert "-submit" in status(folder, capsys)["notices"][0]

    (folder / "results_sent.txt").write_text((folder / "results.txt").read_text())
    assert status(folder, capsys)["notices"] == []
    (folder / "worktodo.txt").write_text(f"PRP={AID},1279\n")
    folder.run("", Source())
    assert folder.log.count("AutoPrimeNet") == 4


def test_a_test_is_shown_while_its_engine_opens(folder):
    shown = []

    class Slow(Source):
        def open(self, workload):
            shown.extend(eventually(lambda: gather(Config(folder.path))["tests"]))
            return super().open(workload)

    folder.run("-ll 607", Slow())
    assert [(test["exponent"], test["running"], test["seconds_left"]) for test in shown] == [(607, True, None)]
    assert gather(Config(folder.path))["tests"] == []


def test_a_test_whose_proof_is_held_up_is_not_shown_as_running(folder):
    (folder / "proof-tmp").touch()
    assert folder.run("-prp 1277 -noclean") == 1
    assert [test["running"] for test in gather(Config(folder.path))["tests"]] == [False]


def test_what_is_stuck_in_a_pool_or_behind_an_old_lock_is_shown(folder, tmp_path):
    pool = Folder(tmp_path / "pool")
    pool.queue("61", f"Factor={AID},9941,70,71", "Cert=1,2,607,-1,5")
    for name in ("worktodo.txt.lck", "results.txt.lck"):
        (folder / name).touch()
    os.utime(folder / "worktodo.txt.lck", (0, 0))
    shown = gather(Config(folder.path, pool.path))
    assert (shown["pool_lines"], [line["line"] for line in shown["cannot_run"]]) == (2, [2, 3])
    assert ["worktodo.txt.lck has been locked" in notice for notice in shown["notices"]] == [True]
