"""Cert runs, and whose start value they use."""

import hashlib

import pytest

from tests.harness import AID, squared

P = 1277


def write_cert(folder, exponent, start, squarings):
    (folder / f"M{exponent}.cert").write_bytes(start.to_bytes(-(-exponent // 8), "little"))
    (folder / "worktodo.txt").write_text(f"Cert={AID},1,2,{exponent},-1,{squarings}\n")


def test_cert_is_the_published_vector(folder):
    write_cert(folder, 11213, 3, 1000)
    assert folder.run() == 0
    result = folder.result
    assert result["sha3-hash"] == "72fb1fbb1be5059a5c95f303cb25d3a71cec1ce8c0288f3794dc58e1212da075"
    assert (result["worktype"], result["squarings"], result["aid"], "status" in result) == ("Cert", 1000, AID, False)
    assert not (folder / "M11213.cert").exists()


def test_cert_is_checked_and_resumes(folder):
    start = 7**400
    write_cert(folder, P, start, 555)
    folder.run("-block 100 -iters 250")
    folder.run("-inject 555")
    assert "200 on-load" in folder.log
    digest = hashlib.sha3_256(int(squared(P, 555, start)).to_bytes(160, "little")).digest()
    assert (folder.result["sha3-hash"], folder.result["error-code"]) == (digest[::-1].hex(), "00100000")


@pytest.mark.parametrize("content", [None, b"\1" * 100, bytes(160), b"\xff" * 160])
def test_cert_with_a_bad_start_value_blocks_nothing(folder, content):
    (folder / "worktodo.txt").write_text((line := f"Cert=1,2,{P},-1,50\n") + "127\n")
    if content:
        (folder / f"M{P}.cert").write_bytes(content)
    assert folder.run() == 1
    assert "line 1 is left alone: its start value" in folder.log
    assert (folder.result["exponent"], (folder / "worktodo.txt").read_text()) == (127, line)
