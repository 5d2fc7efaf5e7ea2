"""What is on the disk belongs to one assignment, and a recorded result is what says that an assignment is done."""

import json
import shutil

import pytest

from primeowl.core.config import Config
from primeowl.primenet.state import Store
from primeowl.queue.outlook import Outlook
from primeowl.queue.worker import work_through
from tests.harness import AID, OTHER_AID, ROOT, Folder, Source, at_step, cert_hash, ll_res64, prp_res64

P = 1277
PRIME = 1279


def outcomes(folder, name="results.txt"):
    return [(result.get("aid"), result["res64"]) for result in folder.results(name)]


@pytest.mark.parametrize("flags", ["", "-shift 5", "-shift 0"])
@pytest.mark.parametrize(("exponent", "keep"), [(PRIME, ""), (P, "-noclean")])
@pytest.mark.parametrize("has_record", [True, False])
def test_a_double_check_is_computed_from_0_with_another_shift(folder, flags, exponent, keep, has_record):
    folder.queue(f"Test={AID},{exponent}")
    folder.run(f"{flags} {keep}")
    if not has_record:
        (folder / f"ll-{exponent}/assignment.json").unlink()
    kept = {path: path.read_bytes() for path in folder.path.glob(f"ll-{exponent}/*.ll")}
    folder.queue(f"DoubleCheck={OTHER_AID},{exponent}")
    assert Outlook(Config(folder.path)).entries[0].k == 0
    assert folder.run(flags, source := Source()) == 0
    assert source.steps == exponent - 2
    assert outcomes(folder) == [(AID, ll_res64(exponent)), (OTHER_AID, ll_res64(exponent))]
    assert len({result["shift-count"] for result in folder.results()}) == 2
    assert kept
    assert all(path.read_bytes() == data for path, data in kept.items())


def test_a_double_check_that_has_no_record_goes_on(folder):
    folder.queue(f"Test={AID},{P}", f"DoubleCheck={OTHER_AID},{P}")
    folder.run(f"-iters {P - 2 + 500}")
    (folder / f"ll-{P}/assignment.json").unlink()
    folder.run("", source := Source())
    assert source.steps == P - 2 - 500


def test_another_ids_saves_are_named_kept_and_still_serve_it(folder):
    folder.queue(f"PRP={AID},{P}")
    folder.run("-block 100 -iters 700")
    folder.queue(f"PRP={OTHER_AID},{P}")
    folder.run("-block 100")
    assert f"{folder / str(P)} has reached iteration 700 for another assignment" in folder.log
    folder.queue(f"PRP={AID},{P}")
    folder.run()
    assert [line.split()[4] for line in folder.log.splitlines() if "on-load" in line] == ["0", "0", "700"]
    assert outcomes(folder) == [(OTHER_AID, prp_res64(P)), (AID, prp_res64(P))]
    assert [result["proof"]["power"] for result in folder.results()] == [2, 2]
    assert not folder.names(f"{P}*")


@pytest.mark.parametrize(("begun", "ahead"), [(AID, "N/A"), ("N/A", AID)])
def test_a_line_that_is_put_ahead_leaves_a_begun_line_its_saves(folder, begun, ahead):
    folder.queue(f"Test={begun},{P}")
    folder.run("-iters 700 -shift 5")
    folder.queue(f"Test={ahead},{P}", f"Test={begun},{P}")
    folder.run("-shift 6")
    assert [result["shift-count"] for result in folder.results()] == [shift * 2 ** (P - 2) % P for shift in (6, 5)]


def test_deleting_the_record_hands_the_saves_to_another_id(folder):
    folder.queue(f"PRP={AID},{P}")
    folder.run("-block 100 -iters 700")
    folder.queue(f"PRP={OTHER_AID},{P}")
    folder.run("-block 100 -iters 100")
    shutil.rmtree(folder / f"{P}-2")
    (folder / f"{P}/assignment.json").unlink()
    folder.run()
    assert "700 on-load" in folder.log
    assert (folder.result["aid"], folder.result["proof"]["power"]) == (OTHER_AID, 2)


@pytest.mark.parametrize("record", [b"", b"{", b"[]", b'{"version":1}', b"\xff\xfe\0"])
def test_a_damaged_record_costs_nothing(folder, record):
    folder.run(f"-prp {P} -block 100 -iters 700")
    (folder / f"{P}/assignment.json").write_bytes(record)
    assert folder.run(f"-prp {P}") == 0
    assert "700 on-load" in folder.log
    assert (folder.result["res64"], folder.result["proof"]["power"]) == (prp_res64(P), 2)


def test_a_marker_that_outlived_its_line_does_not_settle_another(folder):
    folder.queue(f"Test={P}")
    folder.die_before("os.remove", "result.recorded")
    assert (folder / "worktodo.txt").read_text() == ""
    folder.queue(f"DoubleCheck={AID},{P}")
    assert folder.run("", source := Source()) == 0
    assert (outcomes(folder), source.steps) == ([(None, ll_res64(P)), (AID, ll_res64(P))], P - 2)


def test_a_result_is_recorded_though_its_line_has_gone(folder):
    folder.queue(f"PRP={AID},{P}")
    folder.die_before("os.rename", f"proof/{P}-2.proof")
    folder.queue()
    assert folder.run() == 0
    assert (outcomes(folder), folder.names("proof*/*")) == ([(AID, prp_res64(P))], [f"{P}-2.proof"])


@pytest.mark.parametrize("suffix", ["", "-0"])
@pytest.mark.parametrize("begun", [0, 700])
def test_a_test_by_name_is_the_one_in_the_queue(folder, suffix, begun):
    (queue := folder / f"worktodo{suffix}.txt").write_text(f"PRP={AID},1,2,{P},-1\n")
    if begun:
        folder.run(f"-block 100 -iters {begun}")
    assert folder.run(f"-prp {P}") == 0
    assert f" {begun} on-load" in folder.log
    folder.run("", source := Source())
    assert (outcomes(folder, f"results{suffix}.txt"), queue.read_text(), source.steps) == ([(AID, prp_res64(P))], "", 0)


def test_a_test_by_name_keeps_the_id_that_it_began_under(folder):
    folder.queue(f"Test={AID},{P}")
    folder.run("-iters 700")
    folder.queue()
    folder.run(f"-ll {P}")
    assert outcomes(folder) == [(AID, ll_res64(P))]


def test_a_line_that_gains_an_id_goes_on_under_it(folder):
    folder.run(f"-ll {P} -iters 700")
    folder.queue(f"Test={AID},{P}")
    folder.run("", source := Source())
    assert (outcomes(folder), source.steps) == ([(AID, ll_res64(P))], P - 2 - 700)


@pytest.mark.parametrize("record", ["results.txt", "results-3.txt", "results_sent.txt"])
@pytest.mark.parametrize("line", [f"PRP={AID},{P}", f"Test={AID},{PRIME}", f"Cert={AID},1,2,607,-1,50"])
def test_a_line_that_an_editor_brings_back_is_not_run_again(folder, line, record):
    (folder / "M607.cert").write_bytes(b"\1" * 76)
    folder.queue(line)
    folder.run()
    text = (folder / "results.txt").read_text()
    (folder / "results.txt").unlink()
    (folder / record).write_text(text, encoding="utf-16")
    folder.queue(line, "# mine")
    assert folder.run("", source := Source()) == 0
    assert (source.steps, folder.names("results*"), (folder / "worktodo.txt").read_text()) == (0, [record], "# mine\n")
    assert not folder.names("*-2")


def test_another_programs_result_settles_its_id(folder):
    theirs = {"status": "C", "exponent": str(P), "worktype": "PRP-3", "res64": prp_res64(P), "aid": AID.lower()}
    (folder / "results-0.txt").write_text(json.dumps(theirs | {"program": {"name": "gpuowl"}}) + "\n")
    folder.queue(f"PRP={AID},{P}")
    assert (folder.run(), folder.results(), (folder / "worktodo.txt").read_text()) == (0, [], "")


def test_the_saves_of_a_test_that_another_program_finished_serve_no_other(folder):
    folder.queue(f"Test={AID},{PRIME}")
    folder.run("-iters 1200")
    folder.queue()
    theirs = {"status": "P", "exponent": PRIME, "worktype": "LL", "aid": AID}
    (folder / "results-0.txt").write_text(json.dumps(theirs) + "\n")
    folder.run(f"-ll {PRIME}", source := Source())
    assert (outcomes(folder), source.steps) == ([(None, "0" * 16)], PRIME - 2)


def test_from_runs_the_end_of_a_finished_test_again_without_its_id(folder):
    folder.queue(f"PRP={AID},{PRIME}")
    folder.run("-block 100")
    assert folder.run(f"-prp {PRIME} -from 1200") == 0
    assert "1200 on-load" in folder.log
    assert [(result.get("aid"), result["status"]) for result in folder.results()] == [(AID, "P"), (None, "P")]


def as_worker(folder, number, monkeypatch, source=None, on_wait=None):
    """One worker of a supervisor."""
    with monkeypatch.context() as patch:
        patch.setattr("primeowl.cli.commands.work_through", lambda s, _: work_through(s, [number], shares_queue=True))
        if on_wait:
            patch.setattr("primeowl.queue.watch.Watch.wait", lambda *_: on_wait())
        return Folder(folder.path).run("", source)


@pytest.mark.parametrize("second", [f"PRP={OTHER_AID},1,2,2699,-1", "2699", 'PRP=1,2,2699,-1,"5399"'])
def test_two_workers_do_two_lines_of_one_exponent_at_once(folder, monkeypatch, second):
    folder.queue(f"PRP={AID},1,2,2699,-1", second)
    statuses = []
    meanwhile = at_step(2000, lambda *_: statuses.append(as_worker(folder, 1, monkeypatch)))
    assert [as_worker(folder, 0, monkeypatch, meanwhile), *statuses] == [0, 0]
    results = folder.results("results-0.txt") + folder.results("results-1.txt")
    assert [(result["res64"], result["proof"]["power"]) for result in results] == [(prp_res64(2699), 2)] * 2


@pytest.mark.parametrize("aid", [AID, "N/A"])
def test_a_worker_that_starts_beside_a_plain_run_does_not_repeat_its_test(folder, monkeypatch, aid):
    class WaitsError(Exception):
        pass

    def give_up():
        raise WaitsError

    def start_worker(*_):
        with pytest.raises(WaitsError):
            as_worker(folder, 0, monkeypatch, on_wait=give_up)
        assert (folder / "worktodo.txt").read_text() == ""

    folder.queue(f"PRP={aid},{P}")
    assert folder.run("", at_step(100, start_worker)) == 0
    assert as_worker(folder, 0, monkeypatch, source := Source()) == 0
    assert (len(folder.results()), folder.results("results-0.txt"), source.steps) == (1, [], 0)


def test_a_finished_test_that_is_run_again_names_its_result_and_starts_from_0(folder, capsys):
    folder.run(f"-prp {PRIME}")
    assert folder.result["res2048"] in folder.log
    assert folder.result["res2048"] not in capsys.readouterr().out
    folder.run(f"-prp {PRIME}")
    assert f"results.txt has an earlier result: M{PRIME} is a probable prime!" in capsys.readouterr().out
    assert folder.log.count(" 0 on-load") == 2


def test_an_unfinished_test_without_a_line_is_mentioned(folder, capsys):
    folder.run("-prp 2699 -factors 5399 -iters 1000")
    folder.run(f"-ll {PRIME}")
    capsys.readouterr()
    assert folder.run() == 0
    printed = capsys.readouterr().out
    assert "PRP test of M2699/5399 is here, 37.05% done. To go on, run `primeowl -prp 2699 -factors 5399`" in printed
    assert printed.count("An unfinished") == 1


def test_a_folder_that_version_0_1_0_left_in_mid_work_goes_on_whole(folder):
    shutil.copytree(ROOT / "tests/fixtures/left-by-0.1.0", folder.path, dirs_exist_ok=True)
    kept = (folder / "ll-521/521-000000518.ll").read_bytes()
    pending = json.loads((folder / "1009/result.pending").read_text())
    with (folder / "worktodo.txt").open("a") as file:
        file.write(f"DoubleCheck={'8' * 32},521\n")
    begun = {entry.work.exponent: entry.k for entry in Outlook(Config(folder.path)).entries if entry.k}
    assert begun == {1277: 900, 2699: 1500, 1283: 600, 607: 200}
    (store := Store(folder.path)).load()
    assert store.account.guid == "a" * 32

    assert folder.run() == 0
    for start in ("900 on-load", "1500 on-load", "200 on-load", "Starting at iteration 600"):
        assert start in folder.log
    results = folder.results() + folder.results("results-0.txt")
    by_id = {int(result["aid"][0]): result for result in results}
    assert sorted(by_id) == list(range(1, 9))
    assert len(results) == 8
    assert by_id[6] == pending
    for number, exponent in ((2, 1277), (3, 2699), (6, 1009)):
        assert (by_id[number]["res64"], by_id[number]["proof"]["power"]) == (prp_res64(exponent), 3)
        assert folder.run(f"-verify proof/{exponent}-3.proof") == 0
    assert (by_id[4]["res64"], by_id[4]["shift-count"]) == (ll_res64(1283), 5 * 2**1281 % 1283)
    assert by_id[5]["sha3-hash"] == cert_hash(607, 555, 7**200)
    assert [by_id[number]["status"] for number in (7, 8)] == ["P", "P"]
    assert by_id[8]["shift-count"] != by_id[1]["shift-count"]
    assert (folder / "ll-521/521-000000518.ll").read_bytes() == kept
    assert not [
        path for pattern in ("big/*", "claims/*", "proof-tmp/*", "*.cert", "[0-9]*") for path in folder.names(pattern)
    ]
