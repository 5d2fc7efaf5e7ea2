"""primeowl.exe as a volunteer on Windows runs it."""

import re

from tests.harness import eventually, hex64, ll_res64, prp_res64, squared
from tests.primenet.server import Server, double_check, prp

LONG_TEST = ["-prp", "300007", "-block", "100", "-log", "100"]


def test_a_worker_runs_the_kernels_on_the_cpu_extra_in_an_elevated_process(windows, cpu_extra, folder):
    folder.queue("PRP=216091")
    screen = windows.run(*windows.primeowl("-workers 1 -iters 2000 -d 0"), cwd=folder.path)
    assert "words of FP64" in screen and hex64(squared(216_091, 2000)) in screen
    screen = windows.run(*windows.primeowl("-iters 10 -arith nofp64"), cwd=folder.path)  # as on a gaming card
    assert "words of FP32" in screen and hex64(squared(216_091, 2010)) in screen


def test_p_minus_1_finds_a_factor(windows, folder):
    windows.run(*windows.primeowl("-pm1 4133 -B1 23 -B2 2099"), cwd=folder.path)
    (factor,) = folder.result["factors"]
    assert pow(2, 4133, int(factor)) == 1


def test_a_queue_beside_a_scanner_and_a_polling_status(windows, folder):
    exponents = [1277, 2207, 4409, 4423, 9689, 9697]
    (folder / "worktodo.txt").write_text("".join(f"PRP={p}\r\n" for p in exponents), encoding="utf-16")
    (folder / "worktodo.add").write_text("Test=1277\r\n", encoding="utf-16")
    with windows.start(*windows.neighbour("scan"), cwd=folder.path) as scanner:
        assert scanner.stdout.readline() == "scanning\n"
        with windows.start(*windows.primeowl("-log 2000 -proof 2"), cwd=folder.path) as run:
            while run.poll() is None:
                windows.run(*windows.primeowl("-status"), cwd=folder.path)
            screen = run.stdout.read()
    assert run.returncode == 0, screen
    assert [result["res64"] for result in folder.results()] == [*map(prp_res64, exponents), ll_res64(1277)], screen
    assert folder.names("proof/*") == [f"{p}-2.proof" for p in exponents], screen
    assert [line for line in screen.splitlines() if line.isascii() and line not in logged(folder)] == []


def logged(folder):
    return (folder / "primeowl.log").read_text(encoding="utf-8").splitlines()


def test_files_that_stay_open_delay_the_result_and_lose_nothing(windows, folder):
    for name, text in {"worktodo.txt": "PRP=1277\n", "results.txt": "", "primeowl.log": ""}.items():
        (folder / name).write_text(text)
    with windows.start(*windows.neighbour("hold", "results.txt", "primeowl.log"), cwd=folder.path) as editor:
        assert editor.stdout.readline() == "held\n"
        with windows.start(*windows.primeowl(""), cwd=folder.path) as run:
            first = run.stdout.readline().rstrip("\n")
            assert any("results.txt, which another program has open" in line for line in run.stdout)
            editor.stdin.close()
            run.communicate()
    assert (run.returncode, folder.result["res64"], logged(folder)[0]) == (0, prp_res64(1277), first)


def test_the_status_while_the_drive_of_the_residues_is_away(windows, folder):
    assert "0B free" in windows.run(*windows.primeowl(r"-status -tmpDir Q:\residues"), cwd=folder.path)


def test_every_way_of_stopping_saves_and_the_test_resumes(windows, folder):
    ways = ["ctrl-c", "ctrl-break", "close", "log-off", "shutdown"]
    for way in ways:
        assert "Stopped" in windows.run(*windows.neighbour("end", way, "us/it", *LONG_TEST), cwd=folder.path), way
    windows.run(*windows.primeowl("-prp 300007 -iters 1"), cwd=folder.path)
    loads = [(int(k), res64) for k, res64 in re.findall(r"(\d+) on-load: .* (\w{16})", "\n".join(logged(folder)))]
    assert len(set(loads)) == len(ways) + 1
    assert loads[-1][1] == hex64(squared(300_007, loads[-1][0]))


def test_workers_save_and_end_when_their_supervisor_is_killed(windows, folder):
    (folder / "worktodo.txt").write_text("PRP=300007\n")
    windows.run(*windows.neighbour("end", "kill", "us/it", "-workers", "1", *LONG_TEST[2:]), cwd=folder.path)
    assert eventually(lambda: folder.names("300007/*.prp"))


def test_children_that_are_stuck_end_with_their_parent(windows):
    assert windows.run(*windows.neighbour("orphans")) == ""


def test_a_new_process_takes_over_the_console(windows):
    assert windows.run(*windows.neighbour("restart")).split() == ["0", "1", "2"]


def test_two_workers_with_primenet(windows, folder):
    with Server(prp(1277), double_check(2207), prp(1279)) as server:
        flags = f"-primenet -workers 2 -user ann -cert 0 -server {server.url}"
        with windows.start(*windows.primeowl(flags), cwd=folder.path) as run:
            eventually(lambda: run.poll() is not None or (len(server.results), len(server.proofs)) == (3, 2))
            assert run.poll() is None, run.stdout.read()
            run.terminate()
        assert sorted(result["r"] for result in server.results) == ["100", "150", "151"]
        assert (sorted(server.proofs), server.complaints) == ([1277, 1279], [])


def test_a_double_click_in_an_empty_folder_says_what_to_do_and_stays_open(windows, folder):
    window = windows.run(*windows.neighbour("double_click"), cwd=folder.path)
    assert "-primenet -user YOUR_NAME" in window


def test_the_machine_is_kept_awake_and_then_let_go(windows):
    assert windows.run(*windows.neighbour("stay_awake")).split() == ["80000001", "80000000"]
