"""Whatever the network, the server or a kill does, nothing is lost, repeated, or sent for ever."""

import itertools
import json
import math
import os
import shutil
import time
from dataclasses import replace

import pytest

from primeowl.primenet import state, transport
from tests.harness import CRASHED, flip_bit, mortal
from tests.primenet.server import Fault, Server, md5, prp, v5
from tests.primenet.volunteer import Volunteer

pytestmark = pytest.mark.usefixtures("no_pauses")

P = 1277
STEPS = ["uc", "po", "ga", "ap", "ar", "upload", "chunk", "cert", "download"]
FAULTS = {
    "outage": {"status": 503, "body": b"<html>down</html>"},
    "lost reply": {"after_acting": True},
    "garbled": {"after_acting": True, "body": b"\xff\x00pnErrorResult=0\n{[\n==END==\n"},
    "cut short": {"after_acting": True, "body": b"pnErrorResult=0\n", "headers": {"Content-Length": 99}},
    "oversized": {"body": v5(detail="x" * 2**17)},
}
PASSING, REGISTER_AGAIN, FINAL = [3, 11, 13, 9, 21, 31, 33, 99], [30, 32, 34], [40, 43, 44, 45, 46, 47, 48]


@pytest.fixture(autouse=True)
def stocked(server):
    server.work.append(prp(P))


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("step", STEPS)
def test_a_fault_at_any_step(ann, server, step, kind):
    server.faults.append(fault := Fault(step, **FAULTS[kind]))
    ann.settle(P)
    assert fault.times == 0
    assert len(server.computers) == 1


@pytest.mark.parametrize("step", ["ga", "ar", "chunk"])
def test_a_time_out(ann, server, monkeypatch, step):
    monkeypatch.setattr(transport, "_SILENCE_SECONDS", 1.5)
    server.faults.append(fault := Fault(step, after_acting=True, stalls=True))
    ann.settle(P)
    assert fault.times == 0


@pytest.mark.parametrize("code", [*PASSING, *REGISTER_AGAIN, 4, 5, 7, *FINAL])
def test_each_code_once_at_every_step_but_the_result(ann, server, code):
    steps = ["uc", "po", "ga", "cert"] + ["ap"] * (code not in (43, 47))
    server.faults += [Fault(step, v5(code, "no")) for step in steps]
    server.faults += [Fault("ar", v5(code, "no"))] * (code in PASSING + REGISTER_AGAIN)
    ann.settle(P)
    assert [fault.step for fault in server.faults if fault.times] == []
    assert (len(server.computers) > 1) == (code == 30)


@pytest.mark.parametrize("code", [4, 5, 7, 40, 44, 45, 46, 47, 48])
def test_a_rejected_result_stays_with_its_reason_and_is_sent_once(ann, server, capsys, code):
    ann.fetch_and_test()
    server.faults.append(Fault("ar", v5(code, "we \x1b[2Jdisagree")))
    ann.cycle(ann.client(), 2)
    assert server.counts["ar"] == 1
    assert (len(ann.results()), ann.names("proof/*"), ann.names("results_sent*")) == (1, ["1277-2.proof"], [])
    capsys.readouterr()
    assert ann.run("-status") == 0
    printed = capsys.readouterr().out
    assert f"PrimeNet error {code} " in printed
    assert "we [2Jdisagree" in printed
    # A fault of the client's may have been mended, so the user can ask for another try.
    assert ann.run("-submit") == (1 if code in FINAL else 0)
    assert server.proofs == ([] if code in FINAL else [P])


@pytest.mark.parametrize(
    "fault",
    [
        Fault("ar", v5(11, "fault")),
        Fault("ar", b"", status=500),
        Fault("upload", b'{"error_status": 507}'),
        Fault("chunk", b'{"need": {"0": 99}}'),
    ],
)
def test_what_a_live_server_never_takes_is_given_up_but_kept(ann, server, monkeypatch, fault):
    monkeypatch.setattr(state, "MOST_FAILURES", 3)
    ann.fetch_and_test()
    fault.times = math.inf
    server.faults.append(fault)
    ann.cycle(ann.client(), 5)
    assert server.counts[fault.step] == 3
    assert "given up" in [item["state"] for item in ann.status["unsent_results"] + ann.status["proofs"]]
    server.faults.clear()
    assert ann.run("-submit") == 0
    assert server.proofs == [P]


def test_an_outage_of_any_length_uses_up_no_tries(ann, server, monkeypatch):
    monkeypatch.setattr(state, "MOST_FAILURES", 2)
    ann.cycle(client := ann.client())
    server.faults.append(Fault("any", times=math.inf))
    ann.cycle(client, 4)
    assert ann.run("-submit") == 1
    server.faults.clear()
    ann.settle(P, client)


def test_failures_are_followed_by_growing_pauses(ann, server, monkeypatch):
    monkeypatch.setattr(state, "_FIRST_PAUSE_SECONDS", 60.0)
    server.faults.append(Fault("any", times=math.inf))
    client, start, tries = ann.client(), time.time(), []
    for minute in range(200):
        monkeypatch.setattr(time, "time", lambda minute=minute: int(start) + 60.0 * minute)
        client.do_round()
        tries += [minute] * (len(server.requests) - len(tries))
    assert tries == [0, 1, 3, 7, 15, 31, 63, 123, 183]


def test_an_upload_resumes_where_it_broke(ann, server):
    server.faults.append(Fault("chunk", skip=2))
    ann.settle(P)
    assert [int(chunk["DataOffset"]) for chunk in server.sent("chunk")] == [0, 100, 200, 200, 300, 400, 500]


@pytest.mark.parametrize(
    "reply",
    [
        *({"error_status": code} for code in (400, 401, 416, 500, 507)),
        *({"need": need} for need in ({}, [], {"0": 10**6}, {"-5": 3}, {"x": 1}, {"0": None}, {"0": math.inf})),
        *({"FileUploaded": word} for word in (False, 0, None, "false", "", "0", [], {})),
        {"FileUploaded": True, "need": {"0": 10**6}},
    ],
    ids=str,
)
def test_a_proof_is_kept_until_the_server_says_that_it_has_it(ann, server, reply):
    ann.fetch_and_test()
    server.faults.append(Fault("upload", json.dumps({"URLToUse": f"{server.url}/chunks/"} | reply).encode()))
    assert ann.run("-submit") == 1
    assert (ann.names("proof/*"), server.counts["chunk"]) == (["1277-2.proof"], 0)


def test_no_request_follows_the_server_to_another(ann, server):
    ann.fetch_and_test()
    with Server() as other:
        elsewhere = {"URLToUse": f"{other.url}/chunks/", "need": {"0": 9}}
        server.faults.append(Fault("ar", b"", status=302, headers={"Location": f"{other.url}/v5server/"}))
        server.faults.append(Fault("upload", json.dumps(elsewhere).encode()))
        assert [ann.run("-submit") for _ in range(3)] == [1, 1, 0]
        assert other.requests == []


def test_a_damaged_proof_is_not_uploaded_or_deleted(ann, server):
    ann.fetch_and_test()
    flip_bit(ann / "proof/1277-2.proof", 200)
    assert ann.run("-submit") == 1
    assert (server.counts["upload"], len(server.results)) == (0, 1)
    assert "MD5" in ann.status["proofs"][0]["reason"]


@pytest.mark.parametrize("value", [b"\0" * 160, b"\xff" * 160, b"\1" * 159, b"\1" * 200, None])
def test_a_cert_without_a_sound_start_value_is_given_back(ann, server, value):
    body = b"0" * 32 + b"\1" * 160 if value is None else md5(value).encode() + value
    server.faults.append(Fault("download", body, times=math.inf))
    ann.cycle(client := ann.client())
    for _ in range(10):
        client.do_round()
    assert (server.counts["download"], server.returned, ann.queue, ann.names("*.cert")) == (8, [P], "", [])


@pytest.mark.parametrize(
    "work",
    [
        {"w": 4, "n": 9973},
        prp(9973, base=999, rt=1),
        prp(9973, base=3, rt=9),
        prp(9973, c=1),
        prp(9973, A=3),
        prp(9973, kf="7"),
        prp(9973, kf='1"\rTest=61'),
        prp(9973, sf="70\rTest=61"),
        prp("../../9973"),
        prp(10**9 + 7),
        prp(-7),
    ],
    ids=lambda work: ascii(list(work.values()))[:60],
)
def test_work_that_is_foreign_or_malformed_goes_back_and_never_into_the_queue(ann, server, work):
    server.work.insert(0, work)
    client = ann.client()
    client.do_round()
    assert (server.returned, server.counts["uc"]) == ([work["n"]], 1)
    assert ann.queue == f"PRP={next(iter(server.reserved))},1,2,{P},-1,76,0\n"  # at once, so that no worker idles
    server.returned.clear()
    ann.settle(P, client)


def test_recovery_adds_only_what_is_nowhere_in_the_folder(ann, server):
    server.work += [prp(exponent) for exponent in (1283, 1289, 1291, 1297)]
    ann.client(workers=4).do_round()
    finished, queued, claimed, taken = ann.queue.splitlines(keepends=True)
    (ann / "worktodo.txt").write_text(finished)
    ann.run()
    (ann / "claims").mkdir()
    for name, line in {"worktodo.txt": queued, "claims/a.txt": claimed, "worktodo-1.txt": taken}.items():
        (ann / name).write_text(line)
    server.faults += [Fault("ar", v5(3, "busy"), times=math.inf), Fault("ga", after_acting=True)]
    for _ in range(2):
        ann.client(workers=4).do_round()
    assert ann.queue == f"{queued}PRP={list(server.reserved)[-1]},1,2,1297,-1,76,0\n"


@pytest.mark.parametrize("is_from_version_1", [False, True])
@pytest.mark.parametrize(
    "fault", [Fault("ga", after_acting=True), Fault("ga", b"", status=500)], ids=["lost", "failed"]
)
def test_recovery_leaves_a_line_that_the_user_has_moved_away(ann, server, fault, is_from_version_1):
    ann.client().do_round()
    if is_from_version_1:
        ann.turn_state_into_version_1()
    (ann / "worktodo.txt").write_text("")
    server.work.append(prp(1283))
    server.faults.append(replace(fault))
    for _ in range(2):
        ann.client().do_round()
    assert ann.queue == f"PRP={list(server.reserved)[1]},1,2,1283,-1,76,0\n"


def test_recovery_asks_for_the_workers_of_a_larger_run(ann, server):
    server.work.append(prp(1283))
    server.faults.append(Fault("ga", after_acting=True, skip=1))
    ann.client(workers=2).do_round()
    ann.client().do_round()
    assert ann.queue.count("PRP=") == 2


def test_an_id_that_is_not_one_is_never_used(ann, server):
    server.faults.append(Fault("ga", v5(**prp(9973), k="../../x")))
    ann.settle(P)


@pytest.mark.parametrize("code", [43, 47])
def test_work_that_the_server_disowns_is_dropped_only_if_it_has_not_begun(ann, server, code):
    server.work += [prp(1279)]
    ann.client(workers=2).do_round()
    ann.run("-iters 300")
    server.faults.append(Fault("ap", v5(code, "gone"), times=2))
    for _ in range(2):
        ann.client("-days 0").do_round()
    begun, waiting = ann.queue.splitlines()
    assert begun.startswith("PRP=")
    assert waiting.startswith(f"# PrimeNet error {code}: PRP=")
    assert server.counts["ap"] == 4


def killed_at(moment, action):
    """Die as by kill -9, just before a request or before a change that a later run could see."""
    moments = iter(range(moment))

    def is_fatal(event, arguments):
        appends = event == "open" and arguments[2] & os.O_APPEND
        return (appends or event in ("os.rename", "os.remove", "socket.connect")) and next(moments, None) is None

    return mortal(action, is_fatal) == CRASHED


@pytest.mark.parametrize("cycles_before", [0, 1, 2], ids=["getting work", "result and proof", "cert"])
def test_a_kill_at_any_moment(tmp_path, cycles_before):
    for moment in itertools.count():
        with Server(prp(257)) as server:
            ann = Volunteer(tmp_path / str(moment), server)
            ann.cycle(client := ann.client(), cycles_before)
            was_killed = killed_at(moment, client.do_round)
            ann.run()
            ann.settle(257)
            assert len(server.computers) == 1
        if not was_killed:
            break
    assert moment > 10


def test_a_kill_at_any_moment_of_giving_back(tmp_path):
    for moment in itertools.count():
        with Server(prp(P)) as server:
            ann = Volunteer(tmp_path / str(moment), server)
            ann.client().do_round()
            was_killed = killed_at(moment, lambda ann=ann: ann.run(f"-unreserve {P}"))
            ann.client().do_round()
            assert (len(ann.queue.splitlines()), server.returned) == ((1, []) if server.reserved else (0, [P]))
        if not was_killed:
            break
    assert server.returned == [P]


def test_a_folder_that_is_emptied_under_the_client_is_not_filled_anew(ann, server, tmp_path, no_pauses):
    server.work += [prp(1279), prp(1283)]
    (client := ann.client("-cert 0")).do_round()
    disk = ann.path.rename(tmp_path / "unmounted")
    ann.path.mkdir()
    client.do_round()
    assert (server.counts["uc"], len(server.reserved), ann.names("[!.]*")) == (1, 1, [])
    shutil.rmtree(ann.path)
    disk.rename(ann.path)
    ann.run()
    ann.client("-days 0").do_round()
    assert len(server.results) == 1
