"""Queues and pools, with a crash at every change to the file system."""

import gc
import hashlib
import itertools
import logging
import re
import shutil
import subprocess
import sys
import threading

import psutil
import pytest

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.engine.gmp import GmpEngine
from primeowl.queue.outlook import Outlook
from primeowl.system import logs
from tests.harness import AID, CRASHED, ROOT, Folder, Source, at_step, hex64, prp_res64, squared


def exponents(folder, name="results.txt"):
    return [result["exponent"] for result in folder.results(name)]


def test_the_example_runs_as_it_is(folder):
    shutil.copy(ROOT / "worktodo.example", folder / "worktodo.txt")
    assert folder.run() == 0
    assert "".join(result["status"] for result in folder.results()) == "PPCCPPCFF"
    assert "left alone" not in folder.log


def test_an_empty_folder_says_how_to_add_work(folder, capsys):
    assert folder.run() == 0
    assert f"No work is left in {folder / 'worktodo.txt'}. Add lines" in capsys.readouterr().out


@pytest.mark.parametrize(("flags", "order"), [("", [607, 127, 61, 89]), ("-smallest", [607, 61, 89, 127])])
def test_order(folder, flags, order):
    (folder / "worktodo.txt").write_text("127\nTest=61\nCert=1,2,607,-1,10\nPRP=89")
    (folder / "M607.cert").write_bytes(b"\1" * 76)
    folder.run(flags)
    assert exponents(folder) == order


def test_bad_lines_are_reported_once_and_block_nothing(folder):
    kept = b'\xef\xbb\xbf[Worker #1]\r\nFactor=N/A,9941,70,71\r\nPRP=1,2,2699,-1,"7"\r\n'
    (folder / "worktodo.txt").write_bytes(kept + b"61\r\n\xff junk\r\ntest = 89")
    assert folder.run() == 0
    assert exponents(folder) == [61, 89]
    assert (folder / "worktodo.txt").read_bytes() == kept + b"\xff junk\r\n"
    assert [folder.log.count(f"line {n} is left alone") for n in range(1, 7)] == [0, 1, 1, 0, 1, 0]


def test_each_work_file_has_its_results_file(folder):
    for name, exponent in (("worktodo.txt", 61), ("worktodo-0.txt", 89), ("worktodo-1.add", 107)):
        (folder / name).write_text(f"{exponent}\n")
    folder.run()
    assert [exponents(folder, f"results{n}.txt") for n in ("", "-0", "-1")] == [[61], [89], [107]]


def test_the_file_may_be_rewritten_during_a_test(folder):
    (path := folder / "worktodo.txt").write_text("PRP=1277\n")
    folder.run("", at_step(10, lambda *_: path.write_text(f"# new\nTest=61\nPRP={AID},1,2,1277,-1,99,0\n")))
    assert [(result["exponent"], result.get("aid")) for result in folder.results()] == [(1277, AID), (61, None)]
    assert path.read_text() == "# new\n"


def test_iters_counts_across_assignments(folder):
    (folder / "worktodo.txt").write_text("127\n1277\n61\n")
    assert folder.run("-iters 200") == 0
    assert exponents(folder) == [127]
    assert f" 73 {hex64(squared(1277, 73))}" in folder.log


def test_noclean_keeps_the_files_and_cleaning_spares_those_of_others(folder):
    folder.run("-prp 1277 -noclean")
    assert folder.names("1277/*") == ["1277-000001000.prp", "assignment.json", "proof"]
    folder.run("-prp 1283 -iters 1000")
    (folder / "1283/1283.p1").touch()
    folder.run("-prp 1283")
    assert folder.names("1283/*") == ["1283.p1"]


@pytest.mark.parametrize("line", ["PRP=1277", "Test=127", "Cert=1,2,607,-1,150"])
def test_a_crash_anywhere_neither_loses_nor_repeats_the_result(tmp_path, line):
    flags = "-block 100 -shift 1"
    outcomes = []
    for change in itertools.count(1):
        folder = Folder(tmp_path / str(change))
        (folder / "worktodo.txt").write_text("# kept\n")
        (folder / "worktodo.add").write_text(f"{line}\n")
        (folder / "M607.cert").write_bytes(b"\1" * 76)
        status = folder.crash(flags, change)
        assert folder.run(flags) == 0
        assert (folder / "worktodo.txt").read_text() == "# kept\n"
        assert not folder.names("*.lck")
        proofs = [hashlib.md5(path.read_bytes()).hexdigest() for path in folder.path.glob("proof/*")]
        outcomes.append((folder.result | {"timestamp": None}, proofs))
        if status != CRASHED:
            break
    assert status == 0
    assert change > 20
    assert all(outcome == outcomes[-1] for outcome in outcomes)


def test_a_pool_gives_work_and_settings_and_takes_proofs(folder, tmp_path):
    pool = Folder(tmp_path / "pool")
    (pool / "worktodo.txt").write_text("Factor=1\n1277\nCert=1,2,607,-1,5\n61\n")
    (pool / "config.txt").write_text("-user pooled -cpu shared\n")
    (folder / "config.txt").write_text("-pool ../pool -cpu mine\n")
    (folder / "worktodo.txt").write_text("89\n")
    assert folder.run() == 0
    assert exponents(folder) == [89, 1277, 61]
    assert (folder.results()[0]["user"], folder.results()[0]["computer"]) == ("pooled", "mine")
    assert (pool / "worktodo.txt").read_text() == "Factor=1\nCert=1,2,607,-1,5\n"
    assert pool.names("proof/*") == ["1277-2.proof"]


def test_a_device_that_refuses_work_does_not_drain_the_pool(folder, tmp_path):
    class TooSmall(Source):
        def open(self, workload):
            raise SettingError("not enough device memory")

    pool = Folder(tmp_path / "pool")
    (pool / "worktodo.txt").write_text("61\n89\n107\n")
    assert folder.run(f"-pool {pool.path}", TooSmall()) == 1
    assert ((folder / "worktodo.txt").read_text(), (pool / "worktodo.txt").read_text()) == ("61\n", "89\n107\n")


def test_a_crash_while_taking_from_the_pool_neither_doubles_nor_drops_a_line(tmp_path):
    for change in itertools.count(1):
        pool, first, second = (Folder(tmp_path / f"{name}{change}") for name in ("pool", "first", "second"))
        (pool / "worktodo.txt").write_text("67\n")
        flags = f"-pool {pool.path} -block 20"
        status = first.crash(flags, change)
        assert second.run(flags) == first.run(flags) == 0
        assert [result["res64"] for result in first.results() + second.results()] == [prp_res64(67)]
        assert not pool.names("claims/*.txt")
        if status != CRASHED:
            break
    assert change > 20


def test_processes_share_a_pool(tmp_path):
    pool, *workers = (Folder(tmp_path / name) for name in ("pool", "a", "b", "c"))
    (pool / "worktodo.txt").write_text("".join(f"{p}\n" for p in range(100, 140)))

    script = "import sys, pathlib, tests.harness as h; sys.exit(h.Folder(pathlib.Path(sys.argv[1])).run(sys.argv[2]))"
    commands = ([sys.executable, "-c", script, worker.path, f"-pool {pool.path} -block 20"] for worker in workers)
    processes = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert sorted(p for worker in workers for p in exponents(worker)) == list(range(100, 140))


def test_memory_threads_and_files_stay_flat_over_200_tasks(folder, monkeypatch):
    usage = {}

    class Measuring:
        """Queues one task at a time, since a shrinking queue would hide a leak."""

        def open(self, workload):
            if (exponent := workload.exponent) < 202:
                (folder / "worktodo.add").write_text(f"{'PRP' if exponent % 2 else 'Test'}={exponent + 1}\n")
            if exponent in (52, 202):
                re.purge()
                sys._clear_type_cache()
                gc.collect()
                process = psutil.Process()
                files = process.num_handles() if psutil.WINDOWS else process.num_fds()
                usage[exponent] = (sys.getallocatedblocks(), threading.active_count(), files)
            return GmpEngine(exponent)

    (folder / "worktodo.txt").write_text("3\n")
    monkeypatch.setattr(logging.getLogger("primeowl"), "propagate", False)  # pytest would keep every record
    monkeypatch.setattr(logs.Screen, "emit", lambda *_: None)
    assert folder.run("-block 50 -proof 2", Measuring()) == 0
    (early, *early_counts), (late, *late_counts) = usage.values()
    assert len(folder.results()) == 200
    # gmpy2 abandons its cache of small numbers when a thread ends: 6 objects for each of the 75 proofs.
    assert late - early - 6 * 75 < 150, "at least one object is left by each task"
    # Another thread may be in the middle of a save. A leak would add 75 or more.
    assert all(late <= early + 3 for late, early in zip(late_counts, early_counts, strict=True)), usage


@pytest.mark.parametrize("name", ["worktodo.add", "worktodo.txt"])
def test_a_file_as_powershell_writes_it(folder, name):
    (folder / name).write_bytes("\ufeffPRP=61\r\nAdvancedTest=9973 // from Prime95\r\n".encode("utf-16-le"))
    assert folder.run() == 0
    assert [result["res64"] for result in folder.results()] == [prp_res64(61), "18157db4bc99e72a"]


def test_what_powershell_appends_during_a_test_spoils_only_its_own_line(folder):
    def append(*_):
        with (folder / "worktodo.txt").open("ab") as file:
            file.write("PRP=89\r\n".encode("utf-16-le"))

    folder.queue("1277", "61")
    assert folder.run("", at_step(10, append)) == 0
    assert exponents(folder) == [1277, 61]
    assert "not text" in Outlook(Config(folder.path)).unrunnable[0].reason


@pytest.mark.parametrize(("name", "status"), [("worktodo.add", 0), ("worktodo-0.txt", 1), ("1277/assignment.json", 1)])
def test_a_file_that_cannot_be_read_stops_nothing_else_and_is_shown(folder, name, status):
    (folder / name).mkdir(parents=True)
    folder.queue("1277", "61")
    assert folder.run() == status
    assert exponents(folder)[-1] == 61
    assert folder.log.count("is left alone") == 1
    (shown,) = Outlook(Config(folder.path)).unrunnable
    assert name.rpartition("/")[2] in shown.reason


def test_a_result_is_recorded_though_its_work_file_can_no_longer_be_read(folder):
    def spoil(*_):
        (folder / "worktodo.txt").unlink()
        (folder / "worktodo.txt").mkdir()

    folder.queue("1277")
    assert folder.run("", at_step(10, spoil)) == 1
    assert exponents(folder) == [1277]
    (folder / "worktodo.txt").rmdir()
    folder.queue("1277")
    assert (folder.run(), exponents(folder)) == (0, [1277])


def test_every_line_that_cannot_run_is_shown_with_its_reason(folder):
    class TooSmall(Source):
        def open(self, workload):
            if workload.exponent > 100:
                raise SettingError("not enough device memory")
            return super().open(workload)

    folder.queue(f"Factor={AID},9941,70,71", "Cert=1,2,607,-1,5", "127", "61")
    assert folder.run("", TooSmall()) == 1
    outlook = Outlook(Config(folder.path))
    reasons = ["trial factoring", "M607.cert is missing", "device memory"]
    assert [(line.number, reason in line.reason) for line, reason in zip(outlook.unrunnable, reasons, strict=True)] == [
        (number, True) for number in (1, 2, 3)
    ]
    assert (exponents(folder), outlook.aids) == ([61], {AID})
    folder.run()
    assert len(Outlook(Config(folder.path)).unrunnable) == 2


def test_a_pool_that_autoprimenet_serves_gets_the_result_with_the_proof(folder, tmp_path):
    pool = Folder(tmp_path / "pool")
    for name in ("results.txt", "prime.ini"):
        (pool / name).touch()
    pool.queue(f"PRP={AID},1277")
    assert folder.run(f"-pool {pool.path}") == 0
    assert (pool.result["aid"], pool.names("proof/*"), folder.results()) == (AID, ["1277-2.proof"], [])


def test_a_pool_that_goes_away_is_not_made_again_and_gets_its_proof_later(folder, tmp_path):
    pool, away = Folder(tmp_path / "pool"), tmp_path / "away"
    pool.queue("1277", "61")
    assert folder.run(f"-pool {pool.path}", at_step(10, lambda *_: pool.path.rename(away))) == 1
    assert not pool.path.exists()
    away.rename(pool.path)
    assert folder.run(f"-pool {pool.path}") == 0
    assert (exponents(folder), pool.names("proof/*")) == ([1277, 61], ["1277-2.proof"])


def test_two_lines_without_ids_are_two_tests(folder):
    folder.queue("61", "61")
    assert (folder.run(), exponents(folder)) == (0, [61, 61])


@pytest.mark.parametrize("first_flags", ["", "-iters 300"])
def test_a_line_that_an_editor_brings_back_to_the_pool_has_one_result(folder, tmp_path, first_flags):
    pool, other = Folder(tmp_path / "pool"), Folder(tmp_path / "other")
    for machine, flags in ((folder, first_flags), (other, ""), (folder, "")):
        pool.queue(f"Test={AID},1277")
        assert machine.run(f"-pool {pool.path} {flags}") == 0
    assert [(result["aid"], result["exponent"]) for result in folder.results() + other.results()] == [(AID, 1277)]
    assert [(each / "worktodo.txt").read_text() for each in (pool, folder, other)] == [""] * 3


def test_a_proof_that_waits_in_a_pool_is_published_though_the_flag_is_forgotten(folder, tmp_path):
    pool = Folder(tmp_path / "pool")
    folder.queue("607", "1277")
    folder.run("-iters 607")
    folder.die_before("os.rename", "proof/1277-", f"-pool {pool.path}")
    assert folder.run() == 0
    assert (exponents(folder), pool.names("proof*/*")) == ([607, 1277], ["1277-2.proof"])


def test_a_proof_that_could_not_be_published_does_not_wait_for_the_next_start(folder):
    (folder / "proof").touch()
    folder.queue("607", "Test=1277")
    assert folder.run("", Source(lambda engine, _: engine.exponent == 1277 and (folder / "proof").unlink(True))) == 0
    assert folder.names("proof/*") == ["607-1.proof"]
