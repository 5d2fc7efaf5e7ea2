"""P-1 as work of its own, and before a test under the test's ID."""

import json

import pytest

from tests.primenet.server import MERSENNE, prp
from tests.system.web_hook import WebHook


def reported(server):
    return [(result["r"], result["d"]) for result in server.results]


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ({"w": 3, "n": 4957, "B1": 3, "B2": 101}, {"r": "2", "B1": "3", "B2": "101", "f": "148711,3003943"}),
        ({"w": 3, "n": 4957, "B1": 3, "B2": 101, "kf": "148711"}, {"r": "2", "f": "3003943"}),
        ({"w": 4, "n": 1277, "sf": "20.0", "saved": "1.3"}, {"r": "5"}),
    ],
)
def test_work_of_its_own(ann, server, work, expected):
    server.work.append(work | MERSENNE)
    ann.cycle(ann.client("-cert 0 -worktype pm1"), 2)
    (result,) = server.results
    assert (expected | {"d": "1"}).items() <= result.items()
    assert (server.reserved, ann.queue, server.sent("po")[0]["w"]) == ({}, "", "4")


@pytest.mark.parametrize("is_sent_at_once", [True, False])
def test_no_factor_leaves_the_id_to_the_test(ann, server, is_sent_at_once):
    server.work.append(prp(1277, sf=20, saved=2))
    (client := ann.client("-cert 0 -worktype first-with-pm1")).do_round()
    if is_sent_at_once:
        ann.run("-B1 50 -B2 50 -iters 500")
        client.do_round()
        assert (reported(server), len(server.reserved), len(ann.state["assigned"])) == ([("5", "0")], 1, 1)
    ann.run("-B1 50 -B2 50")
    client.do_round()
    assert (reported(server), server.reserved) == ([("5", "0"), ("150", "1")], {})
    assert len({result["k"] for result in server.results}) == 1


def test_a_factor_ends_the_assignment_and_is_told(ann, server):
    server.work.append(prp(2083, sf=20, saved=2))
    (client := ann.client("-cert 0")).do_round()
    with WebHook() as hook:
        ann.run(f"-B1 349 -notify {hook.url}")
    client.do_round()
    assert (reported(server), server.reserved, ann.queue) == ([("2", "1")], {}, "")
    (message,) = hook.messages
    assert "7269671" in message


def test_progress_names_the_stage(ann, server):
    server.work.append(prp(1277, sf=20, saved=2))
    (client := ann.client("-cert 0")).do_round()
    ann.run("-B1 700 -iters 500")
    client.do_round()
    assert server.sent("ap")[-1]["stage"] == "S1" and 40 < float(server.sent("ap")[-1]["p"]) < 60


@pytest.mark.parametrize("line", ["Pfactor=1,2,1277,-1,20,1", "Pminus1=1,2,1277,-1,50,500"])
def test_a_line_of_the_users_is_reserved(ann, server, line):
    (ann / "worktodo.txt").write_text(f"{line}\n")
    ann.cycle(ann.client("-cert 0 -days 0"), 2)
    (result,) = server.results
    assert result["k"] in server.issued and server.reserved == {}


def test_trials_stay_at_home(ann, server):
    fields = {"exponent": 45581713, "worktype": "P-1", "program": {"name": "primeowl"}}
    results = [{"status": "NF", "b1": b1} for b1 in (49_999, 50_000)]
    results += [{"status": "F", "b1": 2999, "factors": [factor]} for factor in ("91163427", "430639100587696027847")]
    (ann / "results.txt").write_text("".join(json.dumps(fields | result) + "\n" for result in results))
    assert ann.run("-submit") == 0
    assert [(result["B1"], result.get("f")) for result in server.results] == [
        ("50000", None),
        ("2999", "430639100587696027847"),
    ]
