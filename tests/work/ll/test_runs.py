"""LL runs: the shift, the Jacobi check, and round-off."""

import csv
import signal
import zlib

import gmpy2
import pytest

from primeowl.files.checkpoint import peek
from primeowl.work.ll.assignment import Ll
from primeowl.work.ll.jacobi import jacobi_passes
from primeowl.work.ll.loop import LucasLoop
from primeowl.work.ll.sequence import LucasState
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
    states = [peek(folder / f"ll-{P}/{name}", saves(folder).layouts) for name in folder.names(f"ll-{P}/*.ll")]
    assert [state.verified for state in states] == [True, True, False]
    assert states[-1].k >= 355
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
