"""Real worker processes, which are killed, frozen and orphaned."""

import os
import random
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from primeowl.cli import status
from primeowl.cli.fleet import unattended
from primeowl.cli.fleet.post import Post
from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.settings import allowed_devices
from primeowl.queue.worker import work_through
from primeowl.runner.session import Session
from primeowl.system import restart
from tests.harness import CRASHED, ROOT, Folder, Process, Source, eventually, ll_res64, prp_res64
from tests.system.web_hook import WebHook


def all_results(*folders):
    return [result for folder in folders for name in folder.names("results*.txt") for result in folder.results(name)]


def worker_ids(folder):
    """The process that each worker last had."""
    return {int(n): int(pid) for n, pid in re.findall(r"Worker (\d+) is process (\d+)", folder.screen)}


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def brake(tmp_path, monkeypatch):
    """Workers are held at iteration 400 of any test for as long as this file exists."""
    (site := tmp_path / "site").mkdir()
    (brake := tmp_path / "brake").touch()
    (site / "sitecustomize.py").write_text(f"""
import os
from primeowl.runner.loop import Loop, log
step = Loop._step
def held(loop, walker):
    while walker.k >= 400 and os.path.exists({str(brake)!r}):
        log.info("held at %d", walker.k)
        loop.session.stop.sleep(0.1)
    step(loop, walker)
Loop._step = held
""")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (site, ROOT))))
    return brake


def start_held(folder, flags=""):
    (folder / "worktodo.txt").write_text("1277\n1279\n")
    return folder.start(f"-workers 2 -block 100 -log 400 {flags}")


def await_hold(folder):
    eventually(lambda: set(re.findall(r"\[(\d)\] .* held at 400", folder.screen)) == {"0", "1"})
    return worker_ids(folder)


def test_eight_workers_drain_a_pool_while_they_are_killed_at_random(tmp_path):
    pool, *machines = (Folder(tmp_path / name) for name in ("pool", "a", "b"))
    exponents = range(1000, 1200)
    (pool / "worktodo.txt").write_text("".join(f"{'Test' if p % 5 == 0 else 'PRP'}={p}\n" for p in exponents))
    flags = f"-pool {pool.path} -workers 4 -block 100"
    victims = [(machine, number) for machine in range(2) for number in range(4)] * 3
    random.Random(6).shuffle(victims)

    def results_so_far():
        return sum(path.read_text().count("\n") for path in tmp_path.glob("*/results*.txt"))

    with machines[0].start(flags) as first, machines[1].start(flags) as second:
        for turn, (machine, number) in enumerate(victims, 1):
            eventually(lambda turn=turn: results_so_far() >= 7 * turn)
            with suppress(psutil.NoSuchProcess, KeyError):
                victim = psutil.Process(worker_ids(machines[machine])[number])
                if victim.ppid() in (first.pid, second.pid):
                    victim.kill()
    assert (first.returncode, second.returncode) == (0, 0)
    results = all_results(*machines)
    assert sorted((result["exponent"], result["res64"]) for result in results) == [
        (p, ll_res64(p) if p % 5 == 0 else prp_res64(p)) for p in exponents
    ]
    assert len(pool.names("proof/*")) == sum("proof" in result for result in results) == 160
    assert (
        [path.name for path in tmp_path.glob("*/worktodo*.txt") if path.read_text()] == pool.names("claims/*.txt") == []
    )
    assert "restarts from its save" in machines[0].screen + machines[1].screen


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_save_and_end_with_their_supervisor(folder, brake, number):
    with start_held(folder) as run:
        workers = await_hold(folder)
        assert folder.start("-workers 1").wait() == 1
        run.send_signal(number)
    if number == signal.SIGKILL:
        eventually(lambda: all(map(is_gone, workers.values())))
    assert all(map(is_gone, workers.values()))
    assert run.returncode == (0 if number == signal.SIGTERM else -number)
    assert "another primeowl is running the workers" in folder.screen
    assert [test["iteration"] for test in status.gather(Config(folder.path))["tests"]] == [400, 400]

    brake.unlink()
    assert folder.start("-workers 1").wait() == 0  # which takes over the second worker's test
    assert (folder / "primeowl-0.log").read_text().count(" 400 on-load") == 2
    assert sorted(result["res64"] for result in all_results(folder)) == sorted(map(prp_res64, (1277, 1279)))


def test_a_frozen_worker_is_killed_and_restarted_and_a_stopped_one_resumes(folder, brake):
    with start_held(folder, "-hangAfter 5") as run:
        workers = await_hold(folder)
        os.kill(workers[0], signal.SIGSTOP)
        os.kill(workers[1], signal.SIGTERM)
        eventually(lambda: is_gone(workers[1]))
        brake.unlink()
    assert run.returncode == 0
    assert "Worker 0 has been silent for 5 s" in folder.log
    assert " 400 on-load" in (folder / "primeowl-1.log").read_text()
    assert sorted(result["exponent"] for result in all_results(folder)) == [1277, 1279]


def test_a_worker_that_always_fails_is_restarted_ever_more_slowly_and_then_given_up(folder, monkeypatch):
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: popen(["sh", "-c", "exit 3"], **options))
    monkeypatch.setattr(restart, "_MOST_FAILURES", 4)
    monkeypatch.setattr(restart, "_FIRST_PAUSE_SECONDS", 0.01)
    with WebHook() as hook:
        assert folder.run(f"-workers 1 -notify {hook.url}") == 1
    assert re.findall(r"exit code 3\); .* in ([0-9.]+) s", folder.log) == ["0.01", "0.02", "0.04"]
    assert [sum(text in told for told in hook.messages) for text in ("lost its device", "keeps failing")] == [1, 1]


def test_a_workers_lines_reach_the_screen_whole_whatever_the_encoding_of_a_pipe(folder, monkeypatch, capsys):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    folder.queue("127")
    assert folder.run("-workers 1 -results Ωé.txt") == 0
    assert re.search(r"\[0\] .*Ωé.txt", capsys.readouterr().out)


def test_a_bad_work_file_is_not_cured_by_restarts(folder):
    with (folder / "worktodo.txt").open("wb") as file:
        file.truncate(65 << 20)
    assert folder.start("-workers 1").wait() == 1
    assert (folder.screen.count("larger than the limit"), folder.screen.count("is process")) == (1, 1)


def test_a_crash_while_taking_from_the_folders_queue_is_mended_by_a_plain_run(tmp_path, monkeypatch):
    def one_of_many(session: Session, numbers):
        return work_through(session, [0], shares_queue=True)

    for change in range(1, 30):
        folder = Folder(tmp_path / str(change))
        (folder / "worktodo.txt").write_text("67\n")
        with monkeypatch.context() as patch:
            patch.setattr("primeowl.cli.commands.work_through", one_of_many)
            assert folder.crash("-block 20", change) == CRASHED
        assert folder.run("-block 20", Source()) == 0
        assert [result["exponent"] for result in all_results(folder)] == [67]
        assert folder.names("claims/*.txt") == []


def test_every_gpu_gets_its_workers_and_old_files_get_an_heir(folder, monkeypatch, pocl):
    gpus = [replace(pocl, number=n, pci=f"0{n}:00.0", target=replace(pocl.target, is_gpu=True)) for n in (0, 1)]
    again = replace(gpus[0], number=2, platform="rusticl")
    for module in ("primeowl.cli.fleet.unattended", "primeowl.engine.select.settings"):
        monkeypatch.setattr(f"{module}.find_devices", lambda: [*gpus, again, replace(pocl, number=3)])
    devices = unattended.choose_devices(EngineOptions(), ())
    (folder / "worktodo-5.txt").touch()
    posts = unattended.assign_posts(Config(folder.path, workers=2), devices, waits=False)
    assert posts == [Post(n, n % 2, [5] if n == 1 else [], pci=f"0{n % 2}:00.0") for n in range(4)]
    with pytest.raises(SettingError, match="No device matches"):  # its number is now the CPU's
        allowed_devices(posts[1].narrow(EngineOptions()), [gpus[0], replace(pocl, number=1)])
    with pytest.raises(SettingError, match="No device matches -device 9"):
        unattended.choose_devices(EngineOptions(), (0, 9))


def test_the_slurm_script_saves_and_requeues_itself_before_the_time_limit(folder, brake, tmp_path):
    (folder / "worktodo.txt").write_text("1277\n")
    (tools := tmp_path / "bin").mkdir()
    for name, body in {"scontrol": 'echo scontrol "$@"', "primeowl": f'exec {sys.executable} -m primeowl "$@"'}.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    slurm = {"PATH": f"{tools}:{os.environ['PATH']}", "SLURM_ARRAY_JOB_ID": "12", "SLURM_ARRAY_TASK_ID": "3"}
    command = ["bash", ROOT / "docs/primeowl.sbatch", folder.path, "-block", "100", "-log", "400"]
    with Process(command, env=os.environ | slurm, stdout=subprocess.PIPE, text=True) as job:
        assert any("held at" in line for line in job.stdout)
        job.send_signal(signal.SIGUSR1)
        assert job.stdout.read().splitlines()[-1] == "scontrol requeue 12_3"
    brake.unlink()
    rerun = subprocess.run(command, env=os.environ | slurm, capture_output=True, text=True)
    assert (job.returncode, rerun.returncode, "scontrol" in rerun.stdout) == (0, 0, False)
    assert " 400 on-load" in rerun.stdout
