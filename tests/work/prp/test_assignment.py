"""PRP runs, and their recovery from each fault of the device or the disk."""

import errno
import os
import re
import signal
import time
import zlib
from functools import partial
from unittest import mock

import gmpy2
import pytest

from primeowl.core.config import Config
from primeowl.core.errors import DeviceError, DeviceHungError
from primeowl.files.checkpoint import checked_words
from primeowl.queue.outlook import Outlook
from primeowl.queue.results import append_result
from primeowl.runner import schedule
from primeowl.work.gerbicz.loop import GerbiczLoop
from tests.harness import AID, Folder, Source, at_step, die, flip_bit, hex64, prp_res64, squared

P = 1277
PRP = f"-prp {P} -block 100"


def send(number):
    return lambda engine, reg: signal.raise_signal(number)


def always_wrong(engine, reg):
    engine.corrupt(reg)


def test_every_small_exponent_down_to_the_result_line(folder):
    (folder / "worktodo.txt").write_text("".join(f"{p}\n" for p in range(2, 65)))
    assert folder.run("-block 20") == 0
    for exponent, result in zip(range(2, 65), folder.results(), strict=True):
        status = "P" if gmpy2.is_prime(2**exponent - 1) else "C"
        assert (result["exponent"], result["status"], result["res64"]) == (exponent, status, prp_res64(exponent))
    assert "15 is composite (3 x 5), so M15 cannot be prime" in folder.log


def test_result_line(folder):
    source = Source()
    assert folder.run(f"{PRP} -user ann -cpu box", source) == 0
    result, modulus = folder.result, 2**P - 1
    assert int(result["res2048"], 16) == pow(3, modulus - 1, modulus)
    assert len(result["res2048"]) == 512
    expected = {"worktype": "PRP-3", "residue-type": 1, "errors": {"gerbicz": 0}, "user": "ann", "computer": "box"}
    assert result.items() >= expected.items()
    assert (result["program"]["name"], result["fft-length"], "aid" in result) == ("primeowl", 100, False)
    assert f"M{P} is composite" in folder.log
    assert not (folder / str(P)).exists()
    assert (source.leaked, source.open_engines, source.careful) == (0, 0, [False])


def test_a_fresh_test_spends_one_block_on_checks(folder):
    source = Source()
    folder.run(f"{PRP} -proof 0", source)
    assert (source.steps, source.multiplications) == (1300 + 100, 13 + 1)


def test_the_engine_is_chosen_for_the_work_that_is_really_ahead(folder):
    folder.run(f"{PRP} -iters 1200 -proof 6")
    resumed, finishing = Source(), Source()
    folder.run(f"{PRP} -iters 1", resumed)
    folder.run(f"{PRP} -proof 6", finishing)
    assert resumed.expected == [1 + 100]
    assert max(finishing.expected) > finishing.steps / 2


def test_iters_stops_exactly_and_saves_the_last_whole_block(folder):
    source = Source()
    assert folder.run(f"{PRP} -iters 7", source) == 0
    assert source.steps == 7
    assert f" 7 {hex64(squared(P, 7))}" in folder.log
    assert not folder.names(f"{P}/*.prp")

    folder.run(f"{PRP} -iters 250 -log 120")
    assert all(f" {k} {hex64(squared(P, k))}" in folder.log for k in (120, 240, 250))
    assert folder.names(f"{P}/*.prp") == [f"{P}-000000200.prp"]

    folder.run(f"-prp {P} -iters 333")
    assert f" 533 {hex64(squared(P, 533))}" in folder.log
    assert not folder.results()


def test_savefile_is_the_published_vector(folder):
    folder.run("-prp 11213 -iters 2000")
    header, _, body = (folder / "11213/11213-000002000.prp").read_bytes().partition(b"\n")
    assert header.startswith(b"OWL PRP 13 N=1*2^11213-1 k=2000 block=1000 res64=f01283650c4a1491 err=0 time=")
    assert int.from_bytes(body[:4], "little") == zlib.crc32(body[4:]) == 830986172
    assert body[4:12][::-1].hex() == "f2f295f3625ae034"


def test_old_saves_are_pruned_and_from_goes_back(folder):
    for _ in range(4):
        folder.run(f"{PRP} -iters 100 -save 3")
    assert folder.names(f"{P}/*.prp") == [f"{P}-000000{k}.prp" for k in (200, 300, 400)]
    folder.run(f"{PRP} -iters 1 -from 350")
    assert f" 301 {hex64(squared(P, 301))}" in folder.log
    assert folder.names(f"{P}/*.skipped") == [f"{P}-000000400.prp.skipped"]


@pytest.mark.parametrize("k", [1, 100, 150, 1200, P - 1, P, P + 5])
def test_an_injected_error_is_caught_and_counted(folder, k):
    assert folder.run(f"{PRP} -inject {k} -proof 4") == 0
    assert " EE " in folder.log
    result = folder.result
    assert (result["res64"], result["errors"], result["error-code"]) == (prp_res64(P), {"gerbicz": 1}, "00100000")
    assert result["proof"]["power"] == 4


def test_an_injection_in_the_last_part_of_a_block_is_caught(folder):
    folder.run(f"{PRP} -iters 250 -inject 230")
    assert " EE " in folder.log
    assert f" 250 {hex64(squared(P, 250))}" in folder.log
    folder.run(PRP)
    assert folder.result["errors"] == {"gerbicz": 1}


@pytest.mark.parametrize("exponent", [P, 1200])
@pytest.mark.parametrize("value", [0, 1, 12345])
def test_the_last_iteration_is_covered(folder, exponent, value):
    folder.run(f"-prp {exponent} -block 100", at_step(exponent, lambda engine, reg: engine.set(reg, value)))
    assert (folder.result["res64"], folder.result["errors"]) == (prp_res64(exponent), {"gerbicz": 1})


def test_wiped_memory_is_an_error(folder):
    def wipe(engine, _):
        for reg in engine._values:
            engine.set(reg, 0)

    folder.run(PRP, at_step(500, wipe))
    assert (folder.result["res64"], folder.result["errors"]) == (prp_res64(P), {"gerbicz": 1})


def test_a_wrong_readback_of_the_last_residue_is_caught(folder):
    def misread_once(engine, reg):
        engine.get = lambda src: (delattr(engine, "get"), engine.get(src) + 1)[1]

    folder.run(f"{PRP} -proof 0", at_step(P, misread_once))
    assert (folder.result["res64"], folder.result["errors"]) == (prp_res64(P), {"gerbicz": 1})


def test_an_error_that_repeats_moves_to_a_larger_size(folder):
    hard = squared(P, 777)

    def too_small(engine, reg):
        if engine.info.words == 100 and engine.get(reg) == hard:
            engine.corrupt(reg)

    assert folder.run(PRP, Source(too_small)) == 0
    result = folder.result
    assert (result["res64"], result["errors"], result["fft-length"]) == (prp_res64(P), {"gerbicz": 2}, 200)


def test_a_fault_that_depends_on_the_data_is_caught_in_a_test_of_one_block(folder):
    def too_small(engine, reg):
        if engine.info.words == 100 and engine.get(reg) == squared(607, 300):
            engine.corrupt(reg)

    folder.run("-prp 607 -proof 0", Source(too_small))
    assert (folder.result["status"], folder.result["fft-length"]) == ("P", 200)


def test_an_engine_that_keeps_failing_is_demoted(folder):
    source = Source(lambda engine, reg: engine.corrupt(reg) if engine.level == 0 else None, levels=2)
    assert folder.run(PRP, source) == 0
    assert (folder.result["res64"], source.level, source.open_engines) == (prp_res64(P), 1, 0)


@pytest.mark.parametrize("fault", [always_wrong, lambda engine, reg: engine.set(reg, 0)])
def test_a_sick_device_ends_the_run_and_spares_the_save(folder, capsys, fault):
    folder.run(f"{PRP} -iters 300")
    save = folder / f"{P}/{P}-000000300.prp"
    before = save.read_bytes()
    assert folder.run(PRP, Source(fault)) == 1
    assert "keeps failing" in capsys.readouterr().err
    assert save.read_bytes() == before
    assert not folder.results()


def test_a_driver_error_reopens_the_engine(folder):
    def lose_device(engine, reg):
        raise DeviceError("out of resources")

    source = at_step(400, lose_device)
    assert folder.run(PRP, source) == 0
    assert (folder.result["res64"], len(source.careful)) == (prp_res64(P), 2)


def test_a_hung_device_ends_the_process_without_another_call_to_it(folder):
    def hang(engine, reg):
        engine.free = engine.close = engine.get = lambda *_: die(50)
        raise DeviceHungError("the device did not answer")

    folder.run(f"{PRP} -iters 300")
    assert folder.run(PRP, at_step(400, hang)) == 3
    assert "did not answer" in folder.log
    assert folder.names(f"{P}/*.prp") == [f"{P}-000000300.prp"]


@pytest.mark.parametrize(
    "number", [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
)
@pytest.mark.parametrize(("step", "saved"), [(450, 400), (P + 10, 1200), (1300, 1200)])
def test_a_signal_saves_and_exits_0(folder, number, step, saved):
    previous = signal.signal(number, signal.SIG_DFL)  # the test run itself may be under nohup
    try:
        assert folder.run(f"{PRP} -log 10", at_step(step, send(number))) == 0
    finally:
        signal.signal(number, previous)
    assert folder.names(f"{P}/*.prp") == [f"{P}-{saved:09}.prp"]
    folder.run(PRP)
    assert folder.result["res64"] == prp_res64(P)


@pytest.fixture
def slow_checks(monkeypatch):
    monkeypatch.setattr(GerbiczLoop, "check_seconds", lambda self: 1000.0)


def test_a_stop_without_time_for_a_check_saves_unverified(folder, slow_checks):
    assert folder.run(f"{PRP} -log 10", at_step(450, send(signal.SIGTERM))) == 0
    assert folder.names(f"{P}/*.prp") == [f"{P}-unverified.prp"]
    folder.run(f"{PRP} -iters 1")
    assert folder.names(f"{P}/*.prp") == [f"{P}-000000400.prp"]


def test_an_unverified_save_that_holds_an_error_is_rejected_on_load(folder, slow_checks):
    def fault(engine, reg):
        {250: always_wrong, 450: send(signal.SIGTERM)}.get(engine.source.steps, lambda *_: None)(engine, reg)

    folder.run(f"{PRP} -iters 100 -proof 4")
    folder.run(f"{PRP} -log 10 -proof 4", Source(fault))
    folder.run(f"{PRP} -proof 4")
    assert "unverified.prp aside" in folder.log
    result = folder.result
    assert (result["res64"], result["errors"], result["proof"]["power"]) == (prp_res64(P), {"gerbicz": 1}, 4)


@pytest.mark.parametrize(("work_per_check", "name"), [(0, f"{P}-000000400.prp"), (10**9, f"{P}-unverified.prp")])
def test_saves_are_due_by_time(folder, monkeypatch, work_per_check, name):
    now = [0.0]

    def fault(engine, reg):
        now[0] += 300 * (engine.source.steps == 450)
        if engine.source.steps == 800:
            raise DeviceHungError("power cut")

    monkeypatch.setattr(schedule, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(GerbiczLoop, "check_gap", lambda self: work_per_check)
    folder.run(f"{PRP} -log 10", Source(fault))
    assert folder.names(f"{P}/*.prp") == [name]


@pytest.mark.parametrize("name", [f"{P}-000000400.prp", f"{P}-unverified.prp"])
def test_a_flip_or_cut_anywhere_in_a_save_costs_one_step_back_at_most(folder, slow_checks, name):
    folder.run(f"{PRP} -iters 200 -proof 0")
    if "unverified" in name:
        folder.run(f"{PRP} -log 10 -proof 0", at_step(99 + 250, send(signal.SIGINT)))
    else:
        folder.run(f"{PRP} -iters 200 -proof 0")
    save = folder / f"{P}/{name}"
    whole = save.read_bytes()
    flips = [(offset, offset % 3) for offset in (*range(90), *range(90, len(whole), 17))]
    for offset, bit in [*flips, *((size, None) for size in (0, 20, 100, len(whole) - 1))]:
        (folder / f"{P}/{P}-000000400.prp").unlink(missing_ok=True)
        (folder / "primeowl.log").unlink()
        save.write_bytes(whole[:offset] if bit is None else whole)
        if bit is not None:
            flip_bit(save, offset, bit)
        assert folder.run(f"{PRP} -iters 1 -proof 0") == 0
        assert any(f" {k} {hex64(squared(P, k))}" in folder.log for k in (201, 401)), offset


def test_a_full_disk_keeps_the_last_save_and_says_so(folder, capsys, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.run(f"{PRP} -iters 200")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert folder.run(f"{PRP} -iters 200") == 1
        assert folder.run(PRP) == 1
    assert "No space left" in capsys.readouterr().err
    assert folder.names(f"{P}/*.prp*") == [f"{P}-000000200.prp"]
    assert folder.run(PRP) == 0
    assert folder.result["res64"] == prp_res64(P)


def test_a_results_file_that_cannot_grow_gets_no_half_line(folder):
    (folder / "results.txt").write_text(earlier := '{"a":"' + "x" * 9000 + '"}\n')
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE)

    def limited(path, line, stop):
        limit((9100, usual[1]))
        try:
            append_result(path, line, stop)
        finally:
            limit(usual)

    with mock.patch("primeowl.queue.conclusion.append_result", limited):
        assert folder.run(PRP) == 1
    assert (folder / "results.txt").read_text() == earlier
    source = Source()
    assert folder.run(PRP, source) == 0
    assert (folder.results()[1]["res64"], source.steps) == (prp_res64(P), 0)


def test_two_processes_cannot_share_a_test(folder):
    statuses = []
    folder.run(PRP, at_step(50, lambda *_: statuses.append(Folder(folder.path).run(PRP))))
    assert statuses == [1]
    assert "another primeowl process" in folder.log
    assert folder.result["res64"] == prp_res64(P)


@pytest.mark.parametrize("exponent", [P, 1279, 1201, 1200, 3])
@pytest.mark.parametrize(
    ("residue_type", "power"), [(1, (-1, 1)), (2, (-1, 2)), (3, (1, 1)), (4, (1, 2)), (5, (-1, 1))]
)
def test_each_residue_type(folder, exponent, residue_type, power):
    modulus, (offset, divisor) = 2**exponent - 1, power
    folder.queue(f"PRPDC={AID},1,2,{exponent},-1,70,0,3,{residue_type}")
    folder.run(f"-block 100 -proof 3 -iters {max(exponent - 2, 1)}")
    assert folder.run() == 0
    result = folder.result
    assert int(result["res2048"], 16) == gmpy2.powmod(3, (modulus + offset) // divisor, modulus)
    assert (result["residue-type"], result["status"] == "P") == (residue_type % 5 or 1, exponent in (3, 1279))
    assert folder.run(f"-verify proof/{exponent}-{result['proof']['power']}.proof") == 0


@pytest.mark.parametrize(("asked", "residue_type"), [("5,1", 1), ('3,1,"5399"', 5)])
def test_a_double_check_of_another_chain_is_settled_by_a_proof(folder, asked, residue_type):
    folder.queue(f"PRPDC={AID},1,2,2699,-1,70,0,{asked}")
    assert (folder.run("-proof 0"), folder.results()) == (1, [])
    assert folder.run() == 0
    result = folder.result
    assert (result["worktype"], result["residue-type"], result["res64"]) == ("PRP-3", residue_type, prp_res64(2699))
    assert result["proof"]["power"] == 2


def unreadable(monkeypatch, *names):
    def open_file(path):
        if path.name in names:
            raise OSError(errno.EIO, "Input/output error")
        return path.open("rb")

    monkeypatch.setattr("primeowl.files.checkpoint.open_file", open_file)


def test_a_save_that_cannot_be_read_gives_way_to_the_next(folder, monkeypatch):
    for _ in range(2):
        folder.run(f"{PRP} -iters 300")
    unreadable(monkeypatch, f"{P}-000000600.prp")
    assert folder.run(f"{PRP} -iters 100 -save 1") == 0
    assert f"Cannot read {folder / f'{P}/{P}-000000600.prp'}" in folder.log
    assert folder.names(f"{P}/*.prp") == [f"{P}-000000{k}.prp" for k in (400, 600)]


def test_a_test_whose_only_save_cannot_be_read_waits_for_it(folder, monkeypatch, capsys):
    folder.run(f"{PRP} -iters 300")
    unreadable(monkeypatch, f"{P}-000000300.prp")
    assert (folder.run(PRP, source := Source()), source.steps) == (1, 0)
    assert f"{P}-000000300.prp: Input/output error" in capsys.readouterr().err


@pytest.mark.parametrize("product", [0, 2**P - 1, 2**P + 5], ids=range(3))
def test_a_save_of_zero_does_not_blame_the_device(folder, product):
    for _ in range(2):
        folder.run(f"{PRP} -iters 300")
    header = (path := folder / f"{P}/{P}-000000600.prp").read_bytes().partition(b"\n")[0]
    path.write_bytes(b"".join([header, b"\n", *checked_words(gmpy2.mpz(product), P)]))
    assert folder.run(PRP) == 0
    assert (folder.result["res64"], folder.result["errors"]) == (prp_res64(P), {"gerbicz": 0})


@pytest.mark.parametrize("flag", ["-prp", "-ll"])
def test_prime95s_save_is_named_and_kept(folder, flag):
    (folder / f"p{P}").write_bytes(b"theirs")
    folder.run(f"{flag} {P}")
    assert f"{folder / f'p{P}'} is another program's save" in folder.log
    assert (folder / f"p{P}").read_bytes() == b"theirs"


def test_the_speed_of_a_stopped_test_is_that_of_its_last_line(folder):
    class SlowToOpen(Source):
        def open(self, workload):
            time.sleep(0.1)
            return super().open(workload)

    folder.run(f"{PRP} -iters 500", SlowToOpen())
    (entry,) = Outlook(Config(folder.path)).entries
    assert not entry.is_running
    assert f"{entry.seconds_per_iteration * 1e6:.1f}" == re.findall(r"(\S+) us/it", folder.log)[-1]
