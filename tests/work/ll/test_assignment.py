"""LL runs: the shift, the Jacobi check, and round-off."""

import csv
import hashlib
import json
import re
import signal
import struct
import time
import zlib
from types import SimpleNamespace

import gmpy2
import pytest

from primeowl.files.checkpoint import peek
from primeowl.work.ll.assignment import Ll
from primeowl.work.ll.loop import LucasLoop
from primeowl.work.ll.sequence import LucasState, jacobi_passes
from tests.harness import Source, at_step, hex64, ll_res64, lucas, shared

P = 1277
LL = f"-ll {P} -shift 0"


def wrong_value(k, *, passes_now, passes_later):
    """A wrong s_k with a chosen Jacobi verdict, both at k and after it."""
    values = (lucas(P, k) + offset for offset in range(1, 100))
    return next(
        value
        for value in values
        if (jacobi_passes(value, P), jacobi_passes(value * value - 2, P)) == (passes_now, passes_later)
    )


def saves(folder):
    return Ll(P).saves(folder / f"ll-{P}")


def plant_save(folder, k, residue, verified):
    state = LucasState(exponent=P, k=k, res64=0, residue=residue, verified=verified)
    (folder / f"ll-{P}/{P}-{k:09}.ll").write_bytes(b"".join(saves(folder).encode(state)))


def test_every_small_exponent_down_to_the_result_line(folder):
    (folder / "worktodo.txt").write_text("".join(f"Test={p}\n" for p in range(2, 140)))
    assert folder.run() == 0
    for exponent, result in zip(range(2, 140), folder.results(), strict=True):
        assert (result["status"] == "P") == gmpy2.is_prime(2**exponent - 1)
        assert exponent == 2 or result["res64"] == ll_res64(exponent)
        assert result["error-code"] == "00000000"


@pytest.mark.parametrize(
    ("exponent", "res64"), [(9973, "18157db4bc99e72a"), (2699, "0a651c3f695de632"), (11213, "0" * 16)]
)
def test_published_residues(folder, exponent, res64):
    source = Source()
    folder.run(f"-ll {exponent}", source)
    assert (folder.result["worktype"], folder.result["res64"]) == ("LL", res64)
    assert 0 < folder.result["shift-count"] < exponent
    assert (source.careful, source.leaked) == ([True], 0)


@pytest.mark.parametrize("flags", ["-shift 0", "-shift 12345", ""])
def test_published_partial_residues(folder, flags):
    with shared("vectors/ll_partial.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["exponent"]) * int(row["iterations"]) < 6 * 10**7]
    assert rows
    for row in rows:
        folder.run(f"-ll {row['exponent']} -iters {row['iterations']} -from 0 {flags}")
        assert f" {row['iterations']} {row['res64']}" in folder.log


def test_the_shift_is_applied_kept_and_reported(folder):
    first, second = Source(), Source()
    folder.run(f"-ll {P} -shift 5 -iters 3", first)
    folder.run(f"-ll {P} -shift 77", second)
    assert first.shifts == {5, 10, 20}
    assert 40 in second.shifts
    assert (folder.result["res64"], folder.result["shift-count"]) == (ll_res64(P), 5 * 2 ** (P - 2) % P)


def test_savefile_holds_the_unshifted_residue_where_prpll_reads_it(folder):
    folder.run("-ll 11213 -iters 2000")
    header, _, body = (folder / "ll-11213/11213-000002000.ll").read_bytes().partition(b"\n")
    assert header.startswith(b"OWL LL 13 N=1*2^11213-1 k=2000 time=")
    assert int.from_bytes(body[:4], "little") == zlib.crc32(body[4 : 4 + 1404]) == 2255425872
    assert body[4:12][::-1].hex() == "2023df653e4c9338"


@pytest.mark.parametrize("k", [500, P - 2])
def test_a_jacobi_failure_rolls_back_and_is_counted(folder, k):
    value = wrong_value(k, passes_now=False, passes_later=False)
    folder.run(LL, at_step(k, lambda engine, reg: engine.set(reg, value)))
    result = folder.result
    assert (result["res64"], result["error-code"], result["errors"]["Jacobi"]) == (ll_res64(P), "00000010", 1)


@pytest.mark.parametrize("k", [*range(1, 9), P - 3, P - 2])
def test_an_injected_error_never_reaches_the_result(folder, k):
    folder.run(f"-ll {P} -shift 3 -inject {k}")
    assert " EE " in folder.log
    assert folder.result["res64"] == ll_res64(P)


@pytest.mark.parametrize("k", [500, P - 4, P - 3, P - 2])
def test_zeroed_data_is_no_prime(folder, k):
    folder.run(LL, at_step(k, lambda engine, reg: engine.set(reg, 0)))
    result = folder.result
    assert (result["status"], result["res64"], result["error-code"]) == ("C", ll_res64(P), "00004000")


def test_a_bad_save_that_passed_is_left_behind_on_the_repeat(folder):
    folder.run(f"{LL} -iters 300")
    plant_save(folder, 600, wrong_value(600, passes_now=True, passes_later=False), verified=True)
    folder.run(LL)
    assert "Starting at iteration 300" in folder.log
    assert (folder.result["res64"], folder.result["error-code"]) == (ll_res64(P), "00000020")


def test_an_unchecked_save_is_checked_on_load(folder):
    folder.run(f"{LL} -iters 300")
    plant_save(folder, 600, wrong_value(600, passes_now=False, passes_later=False), verified=False)
    source = Source()
    folder.run(f"{LL} -iters 10", source)
    assert folder.names(f"ll-{P}/*.bad") == [f"{P}-000000600.ll.bad"]
    assert f" 310 {hex64(lucas(P, 310))}" in folder.log


def test_unchecked_saves_never_displace_the_last_two_that_passed(folder, monkeypatch):
    for _ in range(3):
        folder.run(f"{LL} -iters 100 -save 1")
    monkeypatch.setattr(LucasLoop, "check_seconds", lambda self: 1000.0)
    assert folder.run(f"{LL} -log 10 -save 1", at_step(55, lambda *_: signal.raise_signal(signal.SIGTERM))) == 0
    found = [peek(folder / f"ll-{P}/{name}", saves(folder).layouts) for name in folder.names(f"ll-{P}/*.ll")]
    assert [contents.progress.verified for contents in found] == [True, True, False]
    assert found[-1].progress.k >= 355
    folder.run(LL)
    assert folder.result["res64"] == ll_res64(P)


@pytest.mark.parametrize(("repeats", "code", "words"), [(False, "00000100", 100), (True, "01000200", 200)])
def test_round_off_is_retried_and_then_needs_a_larger_size(folder, repeats, code, words):
    def fault(engine, reg):
        if engine.info.words == 100 and engine.get(reg) == lucas(P, 700) and (repeats or engine.source.steps == 700):
            engine.worst_roundoff = 0.41

    folder.run(LL, Source(fault))
    result = folder.result
    assert (result["res64"], result["error-code"], result["fft-length"]) == (ll_res64(P), code, words)


def test_a_sick_device_spares_the_saves(folder):
    for _ in range(2):
        folder.run(f"{LL} -iters 100")
    assert folder.run(LL, Source(lambda engine, reg: engine.set(reg, 4))) == 1
    assert [saves(folder).decode(folder / f"ll-{P}/{P}-{k:09}.ll").residue for k in (100, 200)] == [
        lucas(P, 100),
        lucas(P, 200),
    ]
    assert not folder.results()


@pytest.mark.parametrize(("flag", "home"), [("-ll", "ll-1279"), ("-prp", "1279")])
@pytest.mark.parametrize("known", [True, False])
def test_a_prime_keeps_its_saves_and_a_new_one_is_announced(folder, monkeypatch, flag, home, known):
    if not known:
        monkeypatch.setattr("primeowl.queue.conclusion.KNOWN_PRIME_EXPONENTS", frozenset())
    folder.run(f"{flag} 1279")
    assert folder.result["status"] == "P"
    assert ("NEW MERSENNE PRIME" not in folder.log) == known
    assert folder.names(f"{home}/1279-*")


def write_by_hand(path, header, residue, trailer=None):
    """As primeowl 0.1.0 wrote a save, or without a trailer, PRPLL."""
    words, text = int(residue).to_bytes(160, "little"), json.dumps(trailer).encode()
    end = b"\nprimeowl %b %08x\n" % (text, zlib.crc32(header.encode() + text)) if trailer else b""
    path.write_bytes(header.encode() + zlib.crc32(words).to_bytes(4, "little") + words + end)


@pytest.mark.parametrize("passes_later", [True, False])
def test_a_save_that_calls_itself_verified_is_checked_all_the_same(folder, passes_later):
    folder.run(f"{LL} -iters 300")
    residue = wrong_value(600, passes_now=False, passes_later=passes_later)
    trailer = {"shift": 0, "errors": {}, "verified": True}
    write_by_hand(folder / f"ll-{P}/{P}-000000600.ll", f"OWL LL 13 N=1*2^{P}-1 k=600 time=1.0\n", residue, trailer)
    folder.run(LL)
    assert f"{P}-000000600.ll aside" in folder.log
    assert (folder.result["res64"], folder.result["errors"]["Jacobi"]) == (ll_res64(P), 1)


def test_the_trailer_covers_the_residue(folder):
    for _ in range(2):
        folder.run(f"{LL} -iters 300")
    header, _, body = (path := folder / f"ll-{P}/{P}-000000600.ll").read_bytes().partition(b"\n")
    words = int(wrong_value(600, passes_now=True, passes_later=True)).to_bytes(160, "little")
    path.write_bytes(header + b"\n" + zlib.crc32(words).to_bytes(4, "little") + words + body[164:])
    folder.run(LL)
    assert folder.result["res64"] == ll_res64(P)


@pytest.mark.parametrize("residue", [0, 2, 2**P - 1, 2**P - 2, 2**P - 3, 2**P + 5], ids=range(6))
def test_a_save_that_no_test_can_reach_is_set_aside(folder, residue):
    folder.run(f"{LL} -iters 300")
    write_by_hand(folder / f"ll-{P}/{P}-000000600.ll", f"OWL LL 13 N=1*2^{P}-1 k=600 time=1.0\n", residue)
    assert folder.run(LL, source := Source()) == 0
    assert (folder.result["res64"], folder.result["error-code"], source.steps) == (ll_res64(P), "00000000", P - 302)


def test_a_save_that_lost_its_trailer_is_named(folder):
    folder.run(f"-ll {P} -shift 5 -iters 300")
    (path := folder / f"ll-{P}/{P}-000000300.ll").write_bytes(path.read_bytes().partition(b"\nprimeowl")[0])
    folder.run(f"-ll {P}")
    assert f"{path} records no shift and no errors" in folder.log
    assert folder.result["res64"] == ll_res64(P)


def plant_gpuowls_save(folder, exponent, k, damage=0):
    words = int(lucas(exponent, k)).to_bytes(160, "little")
    digest = hashlib.blake2b(struct.pack("<II", exponent, k) + words, digest_size=8).digest()
    (folder / str(exponent)).mkdir(exist_ok=True)
    header = f"OWL LL 1 {exponent} {k} 0 {int.from_bytes(digest, 'little') ^ damage:x}\n"
    (folder / f"{exponent}/{exponent}.ll.owl").write_bytes(header.encode() + words)


@pytest.mark.parametrize(("damage", "start"), [(0, 600), (1, 0)])
def test_gpuowl_6s_save_goes_on(folder, damage, start):
    plant_gpuowls_save(folder, P, 600, damage)
    folder.run(f"-ll {P}", source := Source())
    assert (folder.result["res64"], source.steps) == (ll_res64(P), P - 2 - start)
    assert f"{P}.ll.owl" in folder.log


def test_gpuowl_6s_save_confirms_no_prime(folder):
    folder.run("-ll 1279")
    plant_gpuowls_save(folder, 1279, 1200)
    folder.run("-ll 1279", source := Source())
    assert source.steps == 1277
    assert "1279.ll.owl is not used" in folder.log


@pytest.mark.parametrize("flags", ["", f"-log {P - 3}"])
def test_the_last_line_leaves_the_wait_for_its_check_out_of_the_speed(folder, monkeypatch, flags):
    now = [0.0]

    def tick(*_):
        now[0] += 0.001

    def slow_check(*arguments):
        now[0] += 1000
        return jacobi_passes(*arguments)

    clock = SimpleNamespace(monotonic=lambda: now[0], time=time.time)
    for module in ("runner.progress", "runner.loop", "runner.pacer", "work.ll.loop"):
        monkeypatch.setattr(f"primeowl.{module}.time", clock)
    monkeypatch.setattr("primeowl.work.ll.sequence.jacobi_passes", slow_check)
    folder.run(f"{LL} {flags}", Source(tick))
    assert re.search(r"100.00% (\S+) us/it.*Jacobi", folder.log)[1] == "1000.0"
