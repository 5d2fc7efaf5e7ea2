"""Files that PRPLL and gpuowl wrote, and published residues of whole tests, on the engine that a user would get."""

import hashlib
import json
import zlib

import pytest

from primeowl.cli import main as cli
from tests.harness import copy_shared, hex64, lucas, shared, squared


def run(folder, flags=""):
    assert cli.run(["-dir", str(folder.path), *flags.split()]) == 0


def prplls_result(worktype):
    lines = shared("peer-files/prpll-1000003/finished/results-0.txt").read_text().splitlines()
    return next(result for result in map(json.loads, lines) if result["worktype"] == worktype)


def assert_same(result, expected, keys):
    assert {key: result[key] for key in keys.split()} == {key: expected[key] for key in keys.split()}


def test_finishing_prplls_prp_test_gives_its_proof(folder):
    copy_shared("peer-files/prpll-1000003/prp-resume", folder.path)
    run(folder, "-prp 1000003")
    assert_same(folder.result, prplls_result("PRP-3"), "status exponent res64 res2048 residue-type errors")
    expected = shared("peer-files/prpll-1000003/finished/1000003-4.proof").read_bytes()
    assert (folder / "proof/1000003-4.proof").read_bytes() == expected


def test_finishing_prplls_ll_test(folder):
    copy_shared("peer-files/prpll-1000003/ll-resume", folder.path)
    run(folder, "-ll 1000003")
    assert_same(folder.result, prplls_result("LL"), "status exponent res64 shift-count error-code")


def test_prplls_cert(folder):
    copy_shared("peer-files/prpll-1000003/cert", folder.path)
    run(folder)
    (result,) = folder.results("results-0.txt")
    assert_same(result, prplls_result("Cert"), "exponent sha3-hash squarings aid error-code")


def test_gpuowls_version_12_save_goes_on(folder):
    copy_shared("peer-files/gpuowl75-2400001", folder.path)
    run(folder, "-prp 2400001 -iters 1")
    assert "20000 on-load: blockSize 400, 8e7d5e3aaa721080" in folder.log
    assert " 20001 " in folder.log


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("1277/1277-000000400.prp", "OWL PRP 12 1277 400 400 {res64} 2 {crc}"),
        ("1277/1277.owl", "OWL PRP 10 1277 400 400 {res64} 2"),
        ("ll-1277/1277-000000400.ll", "OWL LL 1 E=1277 k=400 CRC={crc}"),
    ],
)
def test_older_savefiles(folder, name, header):
    is_ll = name.startswith("ll")
    sequence = lucas if is_ll else squared
    words = int(lucas(1277, 400) if is_ll else 3).to_bytes(160, "little")
    (folder / name).parent.mkdir()
    (folder / name).write_bytes(
        header.format(res64=hex64(squared(1277, 400)), crc=zlib.crc32(words)).encode() + b"\n" + words
    )
    folder.run(f"{'-ll' if is_ll else '-prp'} 1277 -iters 5")
    assert f" 405 {hex64(sequence(1277, 405))}" in folder.log


def test_m100003_and_its_proof(folder):
    run(folder, "-prp 100003 -proof 6")
    assert folder.result["res64"] == "1cf45e9503c71fd6"
    assert folder.result["res2048"].startswith("af262d00ed00a05d")
    proof = (folder / "proof/100003-6.proof").read_bytes()
    assert (len(proof), hashlib.md5(proof).hexdigest()) == (87562, "f5571f82296a009c4e532a52c2e937af")


def test_m110527(folder):
    run(folder, "-prp 110527 -proof 0")
    assert (folder.result["res64"], folder.result["res2048"][:16]) == ("e95075f756dd7beb", "e5e2db84978e0355")


def test_the_cofactor_of_m130439(folder):
    (folder / "worktodo.txt").write_text('PRP=N/A,1,2,130439,-1,99,0,3,5,"260879"\n')
    run(folder, "-proof 0")
    assert (folder.result["status"], folder.result["res64"]) == ("P", "553ae8ab0a62d1c4")
    assert "130439 ff122e035d795feb" in folder.log
