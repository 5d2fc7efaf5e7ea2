"""Cert runs, and whose start value they use."""

import os
import time
import zlib

import pytest

from primeowl.queue import worktodo
from primeowl.work.cert.start import StartValue
from tests.harness import AID, OTHER_AID, cert_hash, squared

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
    assert (folder.result["sha3-hash"], folder.result["error-code"]) == (cert_hash(P, 555, start), "00100000")


@pytest.mark.parametrize("content", [None, b"\1" * 100, bytes(160), b"\xff" * 160])
def test_cert_with_a_bad_start_value_blocks_nothing(folder, content):
    (folder / "worktodo.txt").write_text((line := f"Cert=1,2,{P},-1,50\n") + "127\n")
    if content:
        (folder / f"M{P}.cert").write_bytes(content)
    assert folder.run() == 1
    assert "line 1 is left alone: its start value" in folder.log
    assert (folder.result["exponent"], (folder / "worktodo.txt").read_text()) == (127, line)


@pytest.mark.parametrize("begun", [0, 250])
def test_an_exponent_that_comes_again_gets_its_new_values_hash(folder, begun):
    write_cert(folder, P, 7**400, 555)
    folder.run(f"-block 100 -iters {begun or 1}")
    folder.queue(f"Cert={OTHER_AID},1,2,{P},-1,555")
    assert (folder.run(), folder.results()) == (1, [])
    assert f"M{P}.cert is that of another assignment" in folder.log

    (folder / f"M{P}.cert").write_bytes((5**500).to_bytes(160, "little"))
    folder.queue(f"Cert={AID},1,2,{P},-1,555", f"Cert={OTHER_AID},1,2,{P},-1,555")
    assert folder.run() == 0
    hashes = {result["aid"]: result["sha3-hash"] for result in folder.results()}
    assert hashes == {AID: cert_hash(P, 555, 7**400), OTHER_AID: cert_hash(P, 555, 5**500)}
    assert not folder.names("*cert*")


def test_a_value_that_is_put_right_replaces_the_copy(folder):
    write_cert(folder, P, 7**400, 555)
    folder.run("-block 100 -iters 250")
    (folder / f"M{P}-{AID}.cert").write_bytes((5**500).to_bytes(160, "little"))
    assert folder.run() == 0
    assert folder.result["sha3-hash"] == cert_hash(P, 555, 5**500)


def plant_prplls_save(folder, k, start, squarings):
    words = int(squared(P, k, start)).to_bytes(160, "little")
    header = f"OWL CERT 1 N=1*2^{P}-1 k={k} squarings={squarings} time=1.500000\n".encode()
    (folder / f"cert-{P}").mkdir(exist_ok=True)
    (path := folder / f"cert-{P}/{P}-{k:09}.cert").write_bytes(header + zlib.crc32(words).to_bytes(4, "little") + words)
    return path


@pytest.mark.parametrize("k", [400, 250, 401])
def test_prplls_save_goes_on_under_the_check(folder, k):
    write_cert(folder, P, 7**400, 999)
    plant_prplls_save(folder, 100, 7**400, 999)
    plant_prplls_save(folder, k, 7**400, 999)
    folder.run("-block 100 -iters 200")
    assert folder.run("-inject 900") == 0
    assert [line.split()[4] for line in folder.log.splitlines() if "on-load" in line] == [str(k), str(k + 200)]
    assert (folder.result["sha3-hash"], folder.result["errors"]) == (cert_hash(P, 999, 7**400), {"gerbicz": 1})
    assert not folder.names("cert-*")


@pytest.mark.parametrize(("squarings", "age"), [(998, 0), (999, 86400)])
def test_prplls_save_of_an_earlier_cert_is_not_used(folder, squarings, age):
    write_cert(folder, P, 7**400, 999)
    path = plant_prplls_save(folder, 400, 5**500, squarings)
    os.utime(path, (time.time() - age,) * 2)
    assert folder.run() == 0
    assert folder.result["sha3-hash"] == cert_hash(P, 999, 7**400)
    assert f"Set {path} aside" in folder.log


def test_lines_without_start_values_cost_one_look_each(folder, monkeypatch):
    folder.queue(*(f"Cert={n:032X},1,2,{1000 + n},-1,50" for n in range(300)), "127")
    looks, obstacle = [], StartValue.obstacle
    monkeypatch.setattr(StartValue, "obstacle", lambda self: looks.append(1) or obstacle(self))
    reads, read = [], worktodo.read_lines
    monkeypatch.setattr(worktodo, "read_lines", lambda path: reads.append(1) or read(path))
    assert folder.run() == 1
    assert (folder.result["exponent"], folder.log.count("is missing")) == (127, 300)
    assert (len(looks) <= 2 * 300, len(reads) < 20) == (True, True)
