"""P-1's lines from end to end: alone, before a test, and with a GCD that takes its time."""

import csv
import itertools
import json
from collections import defaultdict

import pytest

import primeowl
from primeowl.cli import status
from primeowl.cli.parse import gather
from primeowl.core.errors import SettingError
from primeowl.engine.api import Room
from primeowl.queue.worklines import parse_line
from primeowl.work.pm1.bounds import Speed
from primeowl.work.pm1.factors import FactorSearch
from tests.harness import AID, CRASHED, OTHER_AID, Folder, Source, at_step, die, ll_res64, prp_res64, shared

FINDS = f"B1=349,B2=349;PRP={AID},1,2,2083,-1,20,2"  # 7269671
MISSES = f"B1=50,B2=500;PRP={AID},1,2,1277,-1,20,2"


def queue_of(folder):
    return (folder / "worktodo.txt").read_text().splitlines()


def outline(folder):
    return [(result["exponent"], result["status"], result.get("aid")) for result in folder.results()]


def small_vectors():
    with shared("vectors/pm1_vectors.csv").open() as file:
        rows = [
            {name: int(text) if text.isdigit() else text for name, text in row.items()} for row in csv.DictReader(file)
        ]
    return [row for row in rows if row["exponent"] < 2_000_000]


def test_published_factors_are_found_at_their_least_bounds_and_no_sooner(tmp_path):
    rows = small_vectors()
    assert len(rows) > 10
    for number, row in enumerate(rows):
        flags, wanted = f"-pm1 {row['exponent']} -B2 {row['least_b2']}", set(str(row["primes"]).split())
        assert (folder := Folder(tmp_path / f"{number}")).run(f"{flags} -B1 {row['least_b1']}") == 0
        assert wanted <= set(folder.result["factors"]), row
        if row["stage"] == 1:
            (lower := Folder(tmp_path / f"{number}-lower")).run(
                f"-pm1 {row['exponent']} -B1 {row['least_b1'] - 1} -B2 2"
            )
            assert not wanted <= set(lower.result.get("factors", ()))


@pytest.mark.parametrize(
    "line",
    [
        f"Pfactor={AID},1,2,124647911,-1,77,1.3",
        'B1=1000,B2=5000000000;Pfactor=N/A,1,2,2699,-1,60,2,"5399,307687"',
        "B2=30000;Pfactor=1,2,2699,-1,60,2",
        "Pminus1=1,2,2699,-1,1000,1000",
        f'Pminus1={AID},1,2,2699,-1,1000,90000,60,5000,"5399"',
        "B1=700;Test=2699,60,0",
        FINDS,
    ],
)
def test_a_line_is_written_as_it_was_read(line):
    assert parse_line(line).line == line


@pytest.mark.parametrize(
    ("line", "plain"),
    [
        ("PFactor=2699,60,1", "Pfactor=1,2,2699,-1,60,1"),
        ("pfactor = 2699, 60.5, 0", "Pfactor=1,2,2699,-1,60,1.3"),
        ("PMinus1=1,2,2699,-1,1000,0", "Pminus1=1,2,2699,-1,1000,100000"),
        ("b1 = 12 , b2 = 1221 ; prp=1,2,2699,-1,60,1", "B1=12,B2=1221;PRP=1,2,2699,-1,60,1"),
    ],
)
def test_other_spellings(line, plain):
    assert parse_line(line).line == plain


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Pfactor=1,2,2699,-1", "expected Pfactor"),
        ("Pminus1=1,2,2699,-1,1000", "expected Pminus1"),
        ("Pminus1=1,2,2699,-1,0,1000", "B1"),
        ("Pminus1=1,2,2699,-1,1e6,0", "whole number"),
        ("Pminus1=1,2,2699,-1,999999999999,0", "B1 must be"),
        ("B2=99999999999999999;PRP=1,2,2699,-1,60,1", "B2 must be"),
        ("Pfactor=1,2,2701,-1,60,1", "prime exponent"),
        ('Pfactor=1,2,2699,-1,60,1,"5"', "not a factor"),
        ("Pfactor=1,3,2699,-1,60,1", "not a Mersenne number"),
    ],
)
def test_bad_lines(line, reason):
    with pytest.raises(SettingError, match=reason):
        parse_line(line)


def test_results_and_a_clean_folder(folder):
    folder.queue(f'Pminus1={AID},1,2,2699,-1,1759,4241,60,"5399,307687,1187561"', "Pminus1=1,2,1277,-1,100,100")
    assert folder.run() == 0
    found, missed = folder.results()
    assert (found["factors"], found["b1"], found["b2"], found["aid"]) == (["7570504839257"], 1759, 4241, AID)
    assert (found["worktype"], found["known-factors"]) == ("P-1", ["5399", "307687", "1187561"])
    assert (missed["status"], missed["b1"], missed.keys() & {"b2", "factors"}) == ("NF", 100, set())
    assert (queue_of(folder), folder.names("pm1-*")) == ([], [])


def test_the_whole_number_is_no_factor(folder):
    assert folder.run("-pm1 11 -B1 100") == 1
    assert folder.results() == [] and "lower the bounds" in folder.log


def test_a_factor_ends_the_test(folder):
    folder.queue(FINDS, "B1=349;Test=2083,20,0")
    assert folder.run() == 0
    assert outline(folder) == [(2083, "F", AID), (2083, "F", None)]
    assert (queue_of(folder), folder.names("*2083*")) == ([], [])


def test_without_one_the_line_is_marked_and_the_test_follows(folder):
    folder.queue("# mine", MISSES, "DoubleCheck=1279,10,0")
    folder.run("-iters 600")
    assert queue_of(folder) == ["# mine", f"PRP={AID},1,2,1277,-1,20,0", "DoubleCheck=1279,10,0"]
    assert folder.run() == 0
    assert outline(folder) == [(1277, "NF", AID), (1277, "C", AID), (1279, "NF", None), (1279, "P", None)]
    assert folder.results()[1]["res64"] == prp_res64(1277)


@pytest.mark.parametrize(("bound", "statuses"), [(349, ["F"]), (348, ["NF", "C"])])
def test_mlucas_puts_a_line_with_the_same_id_ahead(folder, bound, statuses):
    folder.queue(f"Pminus1={AID},1,2,2083,-1,{bound},{bound}", f"Test={AID},2083,20,1")
    assert folder.run() == 0
    assert [result["status"] for result in folder.results()] == statuses


def test_a_test_that_has_begun_goes_on_without_it(folder):
    folder.queue(f"Test={AID},2083,20,1")
    folder.run("-iters 100")
    folder.queue(f"B1=349;Test={AID},2083,20,0")
    assert folder.run() == 0
    assert folder.result["res64"] == ll_res64(2083)


@pytest.mark.parametrize("line", ["PRP=1,2,1277,-1,77,2", "B1=100;Test=1275,20,0"])
def test_it_is_skipped_where_it_cannot_pay(folder, line):
    folder.queue(line)
    folder.run("-iters 10")
    assert folder.results() == [] and not parse_line(*queue_of(folder)).factoring


@pytest.mark.parametrize(("line", "expected"), [(FINDS, ["F"]), (MISSES, ["NF", "C"])])
def test_a_crash_at_any_moment_loses_and_repeats_no_result(tmp_path, line, expected):
    for change in itertools.count(1):
        (folder := Folder(tmp_path / str(change))).queue(line)
        if folder.crash("-proof 0", change) != CRASHED or len(folder.results()) == 2:
            break
        assert folder.run("-proof 0") == 0
        assert ([result["status"] for result in folder.results()], queue_of(folder)) == (expected, [])
        assert folder.names("pm1-*/*.*[12d]") == []
    assert change > 15


class SlowGcd:
    """A GCD is known only after so many more squarings, or once the engines have stood still for a few looks."""

    def __init__(self, monkeypatch, steps, source=None):
        self.source, factors, begun, looks = source or Source(), FactorSearch.result, {}, defaultdict(itertools.count)

        def slow(search, patience=0.0):
            is_due = self.source.steps >= begun.setdefault(search, self.source.steps) + steps
            return factors(search) if is_due or next(looks[search, self.source.steps]) > 3 else None

        monkeypatch.setattr(FactorSearch, "result", slow)
        monkeypatch.setattr("primeowl.queue.worker._PENDING_SECONDS", 0)


def order_in(log, *phrases):
    return sorted(phrases, key=log.index) == list(phrases)


def test_the_next_line_runs_beside_the_gcd(folder, monkeypatch):
    folder.queue("Pminus1=1,2,2083,-1,349,349", "Test=2203")
    assert folder.run("-log 100", SlowGcd(monkeypatch, 1000).source) == 0
    assert order_in(folder.log, "LL test of M2203", "2083 M2083 has the factor", "2203 M2203 is prime")
    assert (queue_of(folder), folder.names("pm1-*")) == ([], [])


@pytest.mark.parametrize("steps", [1000, 10**9])
def test_a_test_beside_the_gcd_is_ended_by_its_factor(folder, monkeypatch, steps):
    folder.queue(FINDS)
    assert folder.run("-log 100 -block 100", SlowGcd(monkeypatch, steps).source) == 0
    assert order_in(folder.log, "PRP test of M2083", "has the factor")
    assert (outline(folder), queue_of(folder), folder.names("*2083*"), folder.names("proof*/*")) == (
        [(2083, "F", AID)], [], [], [],
    )  # fmt: skip


def test_a_line_that_gains_an_id_during_p_1_is_still_ended_by_the_factor(folder, monkeypatch):
    folder.queue(FINDS.replace(f"{AID},", ""))
    source = at_step(10, lambda *_: folder.queue(FINDS))
    assert folder.run("-log 100 -block 100", SlowGcd(monkeypatch, 1000, source).source) == 0
    assert (outline(folder), queue_of(folder), folder.names("*2083*")) == ([(2083, "F", AID)], [], [])


def test_a_gcd_that_a_crash_cut_short_is_done_again_beside_the_test(folder, monkeypatch):
    folder.queue(FINDS)
    with monkeypatch.context() as patch:
        source = Source(lambda engine, reg: (folder / "2083/2083-000000200.prp").exists() and die())
        patch.setattr("primeowl.runner.schedule.Schedule.check_due", lambda *_: True)
        assert folder.run("-block 100 -log 100 -saveEvery 1", SlowGcd(patch, 10**9, source).source) == CRASHED
    counted = Source()
    assert folder.run("", counted) == 0
    assert (outline(folder), counted.steps, folder.names("*2083*")) == ([(2083, "F", AID)], 0, [])


def test_stage_1s_factor_ends_stage_2(folder, monkeypatch):
    folder.queue(f"B1=349,B2=100000000;PRP={OTHER_AID},1,2,2083,-1,20,2")
    assert folder.run("", SlowGcd(monkeypatch, 1).source) == 0
    assert "Stage 2 from" in folder.log and (folder.result["factors"], folder.result.get("b2")) == (["7269671"], None)


@pytest.mark.parametrize(("iterations", "stage"), [(200, "S1"), (40000, "S2")])
def test_status_shows_the_stage_under_the_tests_line(folder, capsys, monkeypatch, iterations, stage):
    monkeypatch.setattr("tests.harness.WatchedEngine.room", lambda *_: Room(30, (16, 64), 0.01))
    folder.queue(f"B1=300,B2=100000;PRP={AID},1,2,1277,-1,20,2")
    folder.run(f"-iters {iterations}")
    (test,) = (seen := status.gather(gather(["-dir", str(folder.path)]).config))["tests"]
    assert (test["kind"], test["stage"], seen["queue"], test["running"]) == ("PRP", stage, [], False)
    assert 20 < test["percent"] < 70 and json.dumps(seen)
    capsys.readouterr()
    folder.run("-status")
    assert f"of P-1's stage {stage[1]}" in capsys.readouterr().out


def with_spectra(monkeypatch, count):
    monkeypatch.setattr("tests.harness.WatchedEngine.room", lambda *_: Room(count, (16, 64, 256), 0.01))
    monkeypatch.setattr("primeowl.work.pm1.course.measure", lambda _: Speed(1e-5, 1.5))


def test_b2_suits_the_memory_that_is_free_when_stage_2_begins(tmp_path, monkeypatch):
    def b2(at_first, then):
        with_spectra(monkeypatch, at_first)
        (folder := Folder(tmp_path / f"{at_first}-{then}")).queue("B1=100;Pfactor=1,2,9689,-1,20,2")
        assert folder.run("", at_step(10, lambda *_: with_spectra(monkeypatch, then))) == 0
        return folder.result["b2"]

    assert b2(300, 12) == b2(12, 12) < b2(300, 300)


@pytest.mark.parametrize(("spectra", "b2"), [(300, 100000), (9, None)])
def test_a_test_does_not_wait_for_a_stage_2_that_lost_memory_has_made_too_dear(folder, monkeypatch, spectra, b2):
    with_spectra(monkeypatch, 300)
    folder.queue("B1=100,B2=100000;PRP=1,2,9689,-1,20,2")
    folder.run("-iters 60000")
    with_spectra(monkeypatch, spectra)
    folder.queue("PRP=1,2,9689,-1,20,2")
    assert folder.run("-proof 0") == 0
    assert [(result["status"], result.get("b2")) for result in folder.results()] == [("NF", b2), ("P", None)]


def test_the_python_api():
    result = primeowl.pm1(4957, b1=3, b2=101)
    assert (result.factors, result.b1, result.b2) == ((148711, 3003943), 3, 101)
    assert primeowl.pm1(4957, b1=3, b2=101, factors=[148711]).factors == (3003943,)
    assert primeowl.pm1(1277).factors == ()
    for wrong in ({"b1": 1}, {"b1": 1.5}, {"b2": 10**20}, {"factors": [7]}):
        with pytest.raises(primeowl.PrimeowlError):
            primeowl.pm1(4957, **wrong)
