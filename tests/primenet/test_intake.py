"""What comes with an assignment, and reserving the user's own lines."""

import math

import pytest

from tests.harness import AID, hex64, squared
from tests.primenet.server import Fault, little, prp, v5

pytestmark = pytest.mark.usefixtures("no_pauses")

P = 1277


def test_the_users_lines_are_reserved_and_a_test_that_has_begun_goes_on(ann, server):
    others = "PRP=N/A,1,2,1291,-1\n# a note\n1279\n1275\n"
    (ann / "worktodo.txt").write_text(f'{P}\nDoubleCheck=1283,70,0\nPRP=1,2,2699,-1,76,1.3,"5399"\n{others}')
    ann.run("-iters 1000")
    ann.client("-days 0").do_round()
    assert ann.queue == (
        'PRP={},1,2,1277,-1,99,0\nDoubleCheck={},1283,70,0\nPRP={},1,2,2699,-1,76,1.3,"5399"\n{}'
    ).format(*server.reserved, others)
    _, lucas, cofactor = server.sent("ra")
    assert (lucas["w"], lucas["sf"], lucas["p1"], cofactor["w"], cofactor["saved"]) == ("101", "70", "0", "150", "1.3")
    ann.run("-iters 277")
    assert ann.run("-submit") == 0
    assert ([result["k"] for result in server.results], server.proofs) == ([next(iter(server.issued))], [P])


@pytest.mark.parametrize("fault", [{}, {"after_acting": True}, {"body": v5(3, "busy")}], ids=["cut", "lost", "busy"])
def test_a_reservation_that_fails_once_gives_one_line_one_id(ann, server, fault):
    (ann / "worktodo.add").write_text('PRP=1,2,2699,-1,"5399"\n')
    server.faults.append(Fault("ra", **fault))
    for _ in range(2):
        ann.client().do_round()
    (aid,) = server.reserved
    assert (ann.queue, ann.status["notices"]) == (f'PRP={aid},1,2,2699,-1,99,0,"5399"\n', [])


def test_a_line_that_the_server_refuses_is_asked_for_once_shown_and_run(ann, server):
    (ann / "worktodo.txt").write_text(f"{P}\n")
    server.faults.append(Fault("ra", v5(40, "somebody has it"), times=math.inf))
    for _ in range(2):
        ann.client().do_round()
    assert "somebody has it" in ann.status["notices"][0]
    ann.cycle(ann.client(), 2)
    assert (server.counts["ra"], ann.result["exponent"], ann.status["notices"]) == (1, P, [])


def test_the_operators_limits_on_proofs_hold_until_they_are_lifted(ann, server):
    server.work += [prp(P, pp=1, ppm=2, ph=40), prp(1283)]
    for _ in range(2):
        ann.client("-cert 0 -days 0.0000001").do_round()
        ann.run("-proof 3")
    assert ann.run("-submit") == 0
    assert [(result["proof"]["power"], result["proof"]["hashsize"]) for result in ann.results()] == [(1, 40), (3, 64)]
    assert server.proofs == [P, 1283]


@pytest.mark.parametrize(("base", "asked", "reported"), [(5, 1, 1), (3, 3, 3), (3, 4, 4)])
def test_a_double_check_of_another_base_or_type_is_done(ann, server, base, asked, reported):
    server.work.append(prp(P, dc=1, base=base, rt=asked))
    ann.cycle(ann.client("-worktype double-check -cert 0"), 2)
    (result,) = server.results
    assert (result["base"], result["rt"], server.proofs, server.returned) == ("3", str(reported), [P], [])
    assert reported == 1 or result["rd"] == hex64(squared(P, P - (reported == 4)))


def test_but_without_proofs_another_base_goes_back(ann, server):
    server.work += [prp(P, dc=1, base=5, rt=1), prp(1283, dc=1, base=3, rt=4)]
    ann.cycle(ann.client("-worktype double-check -proof 0"))
    assert (server.returned, ann.result["exponent"]) == ([P], 1283)


def test_a_server_that_sends_only_foreign_work_is_left_in_peace(ann, server):
    server.work += [{"w": 2, "n": 9973}] * 20
    ann.client().do_round()
    assert (server.counts["ga"], len(server.returned), server.counts["uc"]) == (3, 3, 1)


@pytest.mark.parametrize("begun", [False, True])
def test_a_cert_that_comes_again_uses_its_new_start_value(ann, server, begun):
    for start in (5, 7):
        server.offer_cert(P, start, 1000)
    _, second = server.hashes
    ann.client().do_round()
    if begun:
        ann.run("-iters 300")
    assert ann.run(f"-unreserve {P}") == 0
    ann.cycle(ann.client())
    assert (ann.result["aid"], ann.result["sha3-hash"], ann.names("*.cert")) == (second, server.hashes[second], [])


def test_a_start_value_without_a_name_never_serves_a_cert_from_the_server(ann, server):
    (ann / f"M{P}.cert").write_bytes(little(5, P))
    server.offer_cert(P, 7, 100)
    server.faults.append(Fault("download"))
    ann.cycle(client := ann.client())
    assert (ann.results(), len(ann.status["cannot_run"])) == ([], 1)
    ann.cycle(client)
    assert [ann.result["sha3-hash"]] == list(server.hashes.values())


def test_nor_the_next_line_once_its_own_is_given_back(ann, server):
    (ann / f"M{P}.cert").write_bytes(little(5, P))
    (ann / "worktodo.txt").write_text(f"Cert={AID},1,2,{P},-1,100\n")
    assert ann.run(f"-unreserve {P}") == 0
    (ann / "worktodo.txt").write_text(f"Cert={'F' * 32},1,2,{P},-1,100\n")
    assert (ann.run(), ann.results()) == (1, [])
