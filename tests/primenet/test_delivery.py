"""A result or proof is done only when the server that it is for has said so, and until then it is shown."""

import json
import math
import shutil

import pytest

from tests.harness import AID, Folder, prp_res64, shared
from tests.primenet.server import Fault, Server, prp, v5
from tests.primenet.volunteer import Volunteer

pytestmark = pytest.mark.usefixtures("no_pauses")

P = 1277


@pytest.fixture(autouse=True)
def stocked(server):
    server.work.append(prp(P))


@pytest.fixture
def trial():
    with Server() as trial:
        trial.is_credulous = True
        yield trial


def give_by_hand(ann, server):
    server.reserved[AID] = ("", "0", server.work.pop())
    (ann / "worktodo.txt").write_text(f"PRP={AID},1,2,{P},-1\n")


@pytest.mark.parametrize("lost_replies", [0, 1])
def test_a_result_whose_id_has_lapsed_goes_without_it(ann, server, lost_replies):
    ann.client().do_round()
    ann.run("-iters 300")
    server.reserved.clear()
    ann.cycle(ann.client("-days 0"))
    server.faults.append(Fault("ar", after_acting=True, skip=1, times=lost_replies))
    assert [ann.run("-submit") for _ in range(2)] == [lost_replies, 0]
    assert [(result["k"], result["rd"]) for result in server.results] == [("0", prp_res64(P))]
    assert (server.proofs, ann.owed) == ([P], [])


def test_a_cert_is_nothing_without_its_id(ann, server):
    ann.cycle(ann.client(), 3)
    server.reserved.clear()
    assert ann.run("-submit") == 1
    assert (server.counts["ar"], ann.owed) == (2, ["rejected"])


@pytest.mark.parametrize(
    "first", [Fault("ar", v5(3, "busy")), Fault("ar", b"", status=503), Fault("ar", v5(30, "who"))]
)
def test_code_40_means_a_duplicate_only_after_a_copy_that_may_have_arrived(ann, server, first, capsys):
    ann.fetch_and_test()
    server.faults += [first, Fault("ar", v5(40, "no"))]
    assert ann.run("-submit") == ann.run("-submit") == 1
    assert (ann.owed[0], ann.names("results_sent*")) == ("rejected", [])
    assert "Nothing is left" not in capsys.readouterr().out


def test_nor_after_a_connection_that_was_refused(ann, server, monkeypatch):
    ann.fetch_and_test()
    with monkeypatch.context() as patch:
        patch.setattr("socket.socket.connect", lambda *_: (_ for _ in ()).throw(ConnectionRefusedError()))
        assert ann.run("-submit") == 1
    assert "no answer" in ann.status["unsent_results"][0]["reason"]
    server.faults.append(Fault("ar", v5(40, "no")))
    assert ann.run("-submit") == 1
    assert ann.owed[0] == "rejected"


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_trial_of_another_server_settles_nothing(ann, server, trial, by_hand, request):
    if by_hand:
        request.getfixturevalue("server_is_primenet")
        give_by_hand(ann, server)
        ann.run()
    else:
        ann.fetch_and_test()
    assert ann.run(f"-submit -server {trial.url}") == ann.run(f"-submit -server {trial.url}") == 0
    assert (trial.proofs, trial.counts["ar"], trial.counts["upload"]) == ([P], 1, 1)
    assert (ann.names("results_sent*"), ann.owed) == ([], ["waiting", "waiting"])
    assert f"-server {server.url}/" in ann.status["unsent_results"][0]["reason"]
    assert ann.run("-submit") == 0
    assert (server.proofs, server.reserved, len(server.computers), ann.owed) == ([P], {}, 1, [])
    assert server.computers.keys() != trial.computers.keys()


def test_a_trial_takes_no_line_from_the_queue(ann, server, trial):
    ann.client().do_round()
    queue = ann.queue
    ann.client(f"-server {trial.url} -days 0").do_round()
    assert (trial.counts["ap"], ann.queue) == (1, queue)


def test_work_given_back_during_a_trial_reaches_its_own_server(ann, server, trial):
    ann.client().do_round()
    assert ann.run(f"-unreserve {P} -server {trial.url}") == 0
    assert "given back" in ann.status["notices"][0]
    assert ann.run("-submit") == 0
    assert (server.returned, ann.status["notices"]) == ([P], [])


@pytest.mark.usefixtures("server_is_primenet")
def test_a_trials_own_work_never_reaches_primenet(ann, server, trial):
    trial.work += [prp(1283), prp(1289)]
    ann.client(f"-server {trial.url} -cert 0", workers=2).do_round()
    ann.run("-iters 1500")
    ann.client("-days 0").do_round()
    assert server.counts.keys() == {"uc", "po"}
    assert ann.status["unsent_results"][0]["server"] == f"{trial.url}/"


@pytest.mark.parametrize(
    "fault",
    [Fault("ar", after_acting=True), Fault("ar", v5(3, "busy")), Fault("chunk", skip=2)],
    ids=["in doubt", "refused", "half uploaded"],
)
def test_business_that_version_1_left_is_settled(ann, server, fault):
    ann.fetch_and_test()
    server.faults.append(fault)
    assert ann.run("-submit") == 1
    ann.turn_state_into_version_1()
    ann.settle(P)
    assert (ann.state["version"], len(server.computers)) == (2, 1)


def test_a_result_that_version_1_lost_to_a_lapsed_id_is_sent(ann, server):
    ann.fetch_and_test()
    server.reserved.clear()
    server.faults.append(Fault("ar", v5(43, "no such key"), times=2))
    assert ann.run("-submit") == 1
    ann.turn_state_into_version_1()
    assert ann.run("-submit") == 0
    assert server.proofs == [P]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_results_files_that_were_saved_again(ann, server, encoding):
    def save_again(name):
        (ann / name).write_bytes((ann / name).read_text().replace("\n", " \r\n\r\n").encode(encoding))

    ann.fetch_and_test()
    save_again("results.txt")
    assert ann.owed == ["waiting", "waiting"]
    assert ann.run("-submit") == 0
    save_again("results_sent.txt")
    assert ann.run("-submit") == 0
    assert (server.counts["ar"], server.proofs, ann.owed) == (1, [P], [])


def test_another_programs_unsent_result_is_named(ann, server, capsys):
    theirs = json.loads(shared("peer-files/prpll-1000003/finished/results-0.txt").read_text().splitlines()[0])
    trial, assigned, sent = (json.dumps(theirs | {"aid": aid}) for aid in ("", AID, "F" * 32))
    (ann / "results-0.txt").write_text(f"{trial}\n{assigned}\n{sent}\n")
    (ann / "results_sent-0.txt").write_text(f"{sent}\n")
    assert (ann.run("-submit"), ann.owed, server.requests) == (0, ["another program's"], [])
    printed = capsys.readouterr().out
    assert "M1000003 in" in printed
    assert "Nothing is left" not in printed


def test_a_damaged_line_and_an_unreadable_file_are_named_and_stop_nothing_else(ann, server):
    ann.fetch_and_test()
    (ann / "results-1.txt").write_text((ann / "results.txt").read_text()[:-40])
    (ann / "results-2.txt").mkdir()
    (ann / "proof/1277-2-a.proof").mkdir()
    assert ann.run("-submit") == 1
    damaged, unreadable = ann.status["notices"]
    assert (server.proofs, "results-1.txt line 1" in damaged, "results-2.txt" in unreadable) == ([P], True, True)


def test_a_proof_without_a_result_is_not_said_to_be_waiting(ann):
    ann.run(f"-prp {P}")
    assert ann.owed == ["kept"]


def test_a_proof_waits_for_its_own_result_where_an_exponent_has_two(ann, server):
    server.work[:] = [prp(2699), prp(2699, kf="5399")]
    ann.cycle(ann.client("-cert 0", workers=2))
    server.faults.append(Fault("ar", v5(3, "busy"), skip=1, times=math.inf))
    assert ann.run("-submit") == 1
    assert ann.owed == ["waiting", "waiting"]


def test_a_pools_results_are_sent_once_and_marked_where_its_uploader_looks(tmp_path, ann, server, server_is_primenet):
    give_by_hand(ann, server)
    ann.run()
    pool = Folder(tmp_path / "pool")
    for name in ("results.txt", "proof"):
        shutil.move(ann / name, pool / name)
    for machine in (ann, Volunteer(tmp_path / "other", server)):
        assert machine.run(f"-submit -pool {pool.path}") == 0
    assert (server.counts["ar"], server.proofs, pool.names("proof/*")) == (1, [P], [])
    assert pool.results("results_sent.txt") == pool.results()


@pytest.mark.parametrize("flag", ["-results ../place/own.txt", "-pool ../place"])
def test_what_a_forgotten_flag_left_elsewhere_is_sent_or_named(tmp_path, ann, server, flag, capsys):
    (place := tmp_path / "place").mkdir()
    ann.client("-cert 0").do_round()
    assert ann.run(flag) == 0
    away = place.rename(tmp_path / "away")
    ann.run("-submit")
    assert f"{ann / '../place'} is not there" in ann.status["notices"][0]
    assert "Nothing is left" not in capsys.readouterr().out
    assert ann.run(flag) != 0 and not place.exists()
    away.rename(place)
    assert ann.run("-submit") == 0
    assert (server.counts["ar"], server.proofs, ann.owed, ann.status["notices"]) == (1, [P], [], [])


@pytest.mark.parametrize(("event", "name"), [("os.rename", f"proof/{P}-"), ("os.link", "results.txt.lck")])
def test_a_finished_test_that_is_not_concluded_is_named(ann, server, event, name, capsys):
    ann.client("-cert 0").do_round()
    ann.die_before(event, name)
    ann.run("-submit")
    assert f"finished test in {ann / str(P)} is not in its place" in ann.status["notices"][0]
    assert "Nothing is left" not in capsys.readouterr().out
    assert (ann.run(), ann.run("-submit"), server.proofs, ann.status["notices"]) == (0, 0, [P], [])


def test_a_record_of_sent_results_that_cannot_be_read_stops_no_test_and_repeats_no_result(ann, server):
    (ann / "results_sent.txt").mkdir()
    give_by_hand(ann, server)
    assert (ann.run(), ann.run("-submit"), server.counts["ar"]) == (0, 1, 0)
    assert any("results_sent.txt cannot be read" in notice for notice in ann.status["notices"])
    (ann / "results_sent.txt").rmdir()
    assert (ann.run("-submit"), server.counts["ar"]) == (0, 1)
