"""The client's commands against a server that behaves."""

import json
import math
import ssl
import subprocess
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from primeowl.files.live import Live, retire_live, write_live
from primeowl.primenet import protocol, transport
from primeowl.queue.outlook import Outlook
from primeowl.queue.results import format_result
from primeowl.system.locks import exclusive
from primeowl.work.ll.assignment import Ll, LlResult
from tests.harness import AID, Folder, at_step, eventually
from tests.primenet.server import Fault, Server, double_check, prp, v5
from tests.primenet.volunteer import Volunteer

DAY = 24 * 3600


def test_one_command_registers_tests_submits_and_uploads_and_the_next_certifies(ann, server):
    server.work += [prp(1277), double_check(1277), prp(1279), prp(2699, kf="5399")]
    with ann.start("-primenet -workers 2 -cert 0") as process:
        eventually(lambda: len(server.results) == 4 and len(server.proofs) == 3 and not ann.names("proof/*"))
        process.terminate()
    assert process.returncode == 0
    assert sorted(result["r"] for result in server.results) == ["100", "150", "150", "151"]
    assert [step for step, _ in server.requests[:3]] == ["uc", "po", "ga"]
    del server.certs[1:]
    with ann.start("-primenet") as process:
        eventually(lambda: len(server.results) == 5)
        process.terminate()
    assert (server.results[-1]["r"], server.reserved, len(server.computers)) == ("200", {}, 1)
    assert "Traceback" not in ann.screen


def test_tests_go_on_and_a_signal_stops_the_run_while_the_server_stalls(ann, server):
    server.faults.append(Fault("any", stalls=True, times=math.inf))
    (ann / "worktodo.txt").write_text("127\n521\n")
    with ann.start("-primenet") as process:
        eventually(lambda: server.requests and len(ann.results("results-0.txt")) == 2)
        children = psutil.Process(process.pid).children()
        process.terminate()
    assert (process.returncode, len(server.requests)) == (0, 1)
    assert [child for child in children if child.is_running()] == []


def test_days_0_finishes_the_queue_sends_it_and_exits(ann, server):
    server.work += [prp(1277), prp(1279)]
    ann.client().do_round()
    assert ann.start("-primenet -days 0").wait() == 0
    assert (server.proofs, len(server.work)) == ([1277], 1)


def test_a_refused_user_with_nothing_to_do_ends_the_run(ann, server):
    server.faults.append(Fault("uc", v5(21, "who?")))
    assert ann.start("-primenet").wait() == 1
    assert "Check -user" in ann.screen


def test_nothing_touches_the_network_unasked(ann, server):
    (ann / "worktodo.txt").write_text(f"PRP={AID},1,2,1277,-1\n")
    assert ann.run("-submit") == ann.run() == ann.run("-status") == ann.run("-prp 127") == 0
    assert server.requests == []


@pytest.mark.parametrize(
    ("flags", "preference"),
    [
        ("", "150"),
        ("-worktype double-check", "155"),
        ("-worktype double-check -proof 0", "151"),
        ("-worktype LL-double-check", "101"),
        ("-worktype world-record", "152"),
        ("-worktype 100M-digits", "153"),
        ("-worktype cofactor", "160"),
        ("-worktype 161", "161"),
    ],
)
def test_preferences(ann, server, flags, preference):
    ann.client(f"{flags} -days 4.6 -cert 25 -proofDisk 1M", workers=3).do_round()
    (options,) = server.sent("po")
    assert (options["w"], options["nw"], options["DaysOfWork"]) == (preference, "3", "5")
    assert server.sent("cert")[0]["cert"] == "25"
    assert server.sent("ga")[0].get("disk") == (None if "-proof 0" in flags else "0.000977")


def test_options_are_read_when_the_web_site_has_changed_them(ann, server):
    ann.client().do_round()
    server.options_counter += 5
    for _ in range(2):
        ann.client().do_round()
    assert ["w" in request for request in server.sent("po")] == [True, True, False, True]


def test_days_of_work_and_etas_follow_the_measured_speed(ann, server):
    exponent = 100_000_007
    server.work += [prp(exponent + 2 * n) for n in range(20)]
    client = ann.client("-days 2.5", workers=2)
    client.do_round()
    assert [(request["c"], request["e"]) for request in server.sent("ap")] == [("0", "604800"), ("1", "604800")]

    write_live(ann.path / "measured", Live(exponent, 1, DAY / exponent, 0, 0, ""))
    retire_live(ann.path / "measured")
    client.do_round()
    reports = sorted((request["c"], round(int(request["e"]) / DAY, 2)) for request in server.sent("ap")[2:])
    assert reports == [(worker, days) for worker in "01" for days in (1, 2, 3)]
    before = len(server.requests)
    client.do_round()
    assert len(server.requests) == before


def test_progress_of_a_test_that_has_begun(ann, server):
    server.work.append(double_check(9973))
    ann.client().do_round()
    ann.run("-iters 997")
    ann.client("-days 0").do_round()
    assert [(request["p"], request.get("stage")) for request in server.sent("ap")] == [
        ("0.0000", None),
        ("9.9990", "LL"),
    ]


def test_progress_stays_below_100_percent(ann, server):
    server.work.append(prp(1277))
    ann.client().do_round()
    (entry,) = Outlook(ann.config()).entries
    assert protocol.progress(replace(entry, k=1277))["p"] == "99.9999"


@pytest.mark.parametrize(("minutes", "asks"), [(20 * 60, False), (11, False), (9, True)])
def test_cert_work_is_asked_for_only_when_it_can_begin_at_once(ann, server, minutes, asks):
    server.work.append(prp(100_000_007))
    write_live(ann.path / "measured", Live(100_000_007, 1, 60 * minutes / 100_000_007, 0, 0, ""))
    retire_live(ann.path / "measured")
    ann.client("-days 0.001").do_round()
    assert [request["min"] for request in server.sent("cert")] == ["50000000"] * asks


@pytest.mark.parametrize("clock", [RuntimeError("no such key"), SystemError(), None, SimpleNamespace(max=4, current=4)])
def test_a_machine_whose_clock_is_unknown_registers(ann, server, monkeypatch, clock):
    monkeypatch.setattr(psutil, "cpu_freq", Mock(side_effect=[clock]))
    ann.client().do_round()
    assert server.sent("uc")[0]["s"] == "1000"


def test_names_end_at_20_characters(ann, server):
    server.work.append(prp(1277))
    (ann / "config.txt").write_text(f"-server {server.url} -user {'u' * 30} -cpu {'c' * 30}")
    ann.fetch_and_test()
    assert ann.run("-submit") == 0
    line = json.loads(server.results[0]["m"])
    assert (line["user"], line["computer"], server.proofs, server.counts["uc"]) == ("u" * 20, "c" * 20, [1277], 1)


def test_the_queue_has_a_limit_however_quick_the_work(ann, server):
    server.work += [prp(1277 + 2 * n) for n in range(40)]
    ann.client().do_round()
    ann.run("-iters 300")
    ann.client().do_round()
    assert len(ann.queue.splitlines()) == 25


def test_lines_in_the_forms_that_autoprimenet_reads(ann, server):
    server.work += [prp(1277, saved=1.3), prp(1279, dc=1, base=3, rt=1), prp(29, kf="233,1103"), double_check(61)]
    ann.client(workers=4).do_round()
    assert ann.queue == (
        "PRP={},1,2,1277,-1,76,1.3\nPRPDC={},1,2,1279,-1,76,0,3,1\n"
        'PRP={},1,2,29,-1,76,0,"233,1103"\nDoubleCheck={},61,70,1\n'
    ).format(*server.reserved)


def test_unreserve(ann, server, capsys):
    server.work += [prp(1277), prp(1279)]
    ann.client(workers=2).do_round()
    with exclusive(ann / "1277"):
        assert ann.run("-unreserve 1277") == 1
    assert ann.run("-unreserve 9973") == 2
    assert (len(ann.queue.splitlines()), ann.state["returning"]) == (2, [])
    assert ann.run("-unreserve 1277") == 0
    server.faults.append(Fault("any", times=2))
    assert ann.run("-unreserve 1279") == 1
    assert (ann.queue, server.returned) == ("", [1277])
    assert ann.run("-submit") == 0
    assert server.returned == [1277, 1279]


def test_unreserve_all_spares_what_is_running_finished_or_elsewhere(ann, server):
    server.work += [prp(exponent) for exponent in (1277, 1283, 1289, 1291, 1297, 1301)]
    ann.client(workers=5).do_round()
    (ann / "worktodo.txt").write_text("".join(ann.queue.splitlines(keepends=True)[:4]) + "127\n")
    ann.run("-iters 1500")
    server.faults += [Fault("ar", v5(3, "busy")), Fault("ga", after_acting=True)]
    ann.client(workers=8).do_round()
    statuses = []
    ann.run("-iters 200", at_step(150, lambda *_: statuses.append(ann.run("-unreserve all"))))
    assert (statuses, server.returned) == ([1], [1289, 1291, 1301])
    assert ann.run("-unreserve all") == ann.run("-unreserve ALL") == 0
    assert (server.returned[3:], ann.queue) == ([1283], "127\n")


def test_submit_sends_only_its_own_results_that_primenet_can_use_however_the_file_is_saved(ann, server):
    ours, sent_before, trial, composite = (
        format_result(LlResult(Ll(exponent), res64="0123456789abcdef"))
        for exponent in (70198703, 70198729, 9973, 77936867)
    )
    foreign = ours.replace('"name":"primeowl"', '"name":"other"').replace("}}", '}},"computer":"primeowl"')
    lines = [ours, foreign, "M61 is prime!", "\0\0" + ours[:50], sent_before, trial, composite, ours]
    (ann / "results-3.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    (ann / "results_sent-3.txt").write_text(f"{sent_before}\n")
    (ann / "proof").mkdir()
    (ann / "proof/9941-3.proof").write_text("another machine's")
    assert ann.run("-submit") == ann.run("-submit") == 0
    assert [(result["n"], result["k"]) for result in server.results] == [("70198703", "0")]
    assert server.counts == {"uc": 1, "ar": 1}
    assert ann.names("proof/*") == ["9941-3.proof"]


def test_one_folder_submits_for_the_machines_of_a_pool(ann, server):
    server.work += [prp(1277), prp(1283)]
    ann.client(workers=2).do_round()
    for name, iterations in (("task-0", 1277), ("task-1", 1283)):
        assert Folder(ann / name).run(f"-pool {ann.path} -iters {iterations}") == 0
    for name in ("task-0", "task-1"):
        assert ann.run(f"-submit -results {name}/results.txt") == 0
    assert (server.proofs, ann.names("proof/*"), len(server.computers)) == ([1277, 1283], [], 1)


def test_names_stay_text(ann, server):
    server.work.append(prp(1277))
    (ann / "config.txt").write_text(f'-server {server.url}/ -user "zoë &t=au+#%41" -cpu a/b?c=d', encoding="utf-8")
    ann.fetch_and_test()
    assert ann.run("-submit -noclean") == 0
    line = json.loads(server.results[0]["m"])
    assert line["user"] == server.sent("upload")[0]["UserID"] == "zoë &t=au+#%41"
    assert line["computer"] == server.sent("uc")[0]["cn"] == "a/b?c=d"
    assert ann.names("uploaded/*") == ["1277-2.proof"]


@pytest.mark.parametrize("is_trusted", [False, True])
def test_tls_is_verified(tmp_path, monkeypatch, is_trusted):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(transport, "_trust", transport._trust.__wrapped__)
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Server(prp(1277), tls=tls) as server:
        ann = Volunteer(tmp_path / "work", server)
        ann.cycle(ann.client("-cert 0"), 2)
        assert (server.proofs, bool(server.requests)) == ([1277] * is_trusted, is_trusted)


def test_a_state_file_of_version_1_opens_whole(ann, server):
    """Users keep these. A later release may add to the file, but must pass this test as it stands."""
    stored = {
        "version": 1,
        "server": f"{server.url}/",
        "guid": "a" * 32,
        "hardware_id": "b" * 32,
        "is_registered": True,
        "user": "ann",
        "computer": "box",
        "device": "A graphics card",
        "options_counter": 4,
        "unanswered": True,
        "next_cert_at": 1798761600,
        "returning": [AID],
        "lapsed": ["C" * 32],
        "attempts": {"result 0a": {"failures": 2, "failed_at": 1798761600.5, "reason": "busy", "rejected": False}},
    }
    (ann / "primenet.json").write_bytes(json.dumps(stored, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    ann.link().store.save()
    assert {key: ann.state[key] for key in stored if key != "version"} | {"version": 1} == stored


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "damaged"), ("[]", "damaged"), ('{"version": 1, "returning": 5}', "damaged"), ('{"version": 99}', "later")],
)
def test_a_state_file_that_cannot_be_read_is_refused_and_kept(ann, server, capsys, content, message):
    (ann / "primenet.json").write_text(content)
    assert ann.run("-submit") == 2
    assert message in capsys.readouterr().err
    assert message in ann.status["notices"][0]
    assert ((ann / "primenet.json").read_text(), server.requests) == (content, [])


def test_a_user_is_needed_once(ann, server, capsys):
    server.work.append(prp(1277))
    (ann / "config.txt").write_text(f"-server {server.url}")
    assert ann.run("-submit") == 2
    assert "-user NAME" in capsys.readouterr().err
    ann.cycle(ann.client("-user bob"))
    assert ann.run("-submit") == 0
    assert json.loads(server.results[0]["m"])["user"] == "bob"
    (ann / "config.txt").unlink()
    assert ann.link().transport.addresses.site == f"{server.url}/"
