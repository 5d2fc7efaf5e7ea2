"""Every flag, field and API name in the user docs of 0.1.0. tests/queue/test_homes.py has a folder that it left."""

import json
from operator import attrgetter
from pathlib import Path

import pytest

import primeowl
from primeowl.cli.parse import gather
from tests.harness import AID, ll_res64, prp_res64

MEANINGS = {
    "-prp 9941": {"job": "prp", "exponents": (9941,)},
    "-ll 9941 -shift 5": {"job": "ll", "exponents": (9941,), "config.shift": 5},
    "-primenet -user ann -cpu box": {"job": "primenet", "config.user": "ann", "config.computer": "box"},
    "-submit -server http://127.0.0.1": {"job": "submit", "config.server": "http://127.0.0.1"},
    "-unreserve 9941": {"job": "unreserve", "exponents": (9941,)},
    "-status -json": {"job": "status", "json": True},
    "-verify a.proof": {"job": "verify", "verify": Path("a.proof")},
    "-selftest -verbose": {"job": "selftest", "verbose": True},
    "-bench 127,521 -plot a.svg -peer a": {"exponents": (127, 521), "plot": Path("a.svg"), "peer": Path("a")},
    "-tune -v": {"job": "tune", "exponents": (), "verbose": True},
    "-devices": {"job": "devices"},
    "-h": {"job": "help"},
    "-help": {"job": "help"},
    "-version": {"job": "version"},
    "-dir w -results r -tmpDir t": {"config.results": Path("w/r"), "config.residue_folder": Path("w/t")},
    "-pool pool -smallest": {"job": None, "config.pool": Path("pool"), "config.smallest_first": True},
    "-days 0 -cert 0": {"config.days": 0, "config.cert_percent": 0},
    "-worktype first": {"config.work_preference": 150},
    "-worktype double-check": {"config.work_preference": 155},
    "-worktype double-check -proof 0": {"config.work_preference": 151, "config.proof_power": 0},
    "-worktype ll-double-check": {"config.work_preference": 101},
    "-worktype world-record": {"config.work_preference": 152},
    "-worktype 100m-digits": {"config.work_preference": 153},
    "-worktype cofactor": {"config.work_preference": 160},
    "-worktype cofactor-double-check": {"config.work_preference": 161},
    "-iters 7 -block 400 -log 9": {"config.iterations": 7, "config.block": 400, "config.log_step": 9},
    "-save 2 -saveEvery 60 -from 8": {"config.saves_kept": 2, "config.save_seconds": 60, "config.resume_from": 8},
    "-noclean -inject 3 -proofDisk 40G": {"config.clean": False, "config.inject_at": 3, "config.proof_disk": 40 << 30},
    "-d 1 -pci 0c:00.0 -uid ab": {"engine.device": 1, "engine.pci": "0c:00.0", "engine.uid": "ab"},
    "-device all -workers 64": {"several_devices": (), "config.workers": 64},
    "-device 0,2 -hangAfter 30": {"several_devices": (0, 2), "config.hang_seconds": 30},
    "-arith fp64 -fft 4M": {"engine.arithmetic": "fp64", "engine.fft": "4M"},
    "-arith int -use NO_ASM": {"engine.arithmetic": "int", "engine.use": {"NO_ASM": "1"}},
    "-arith auto -maxAlloc 300": {"engine.arithmetic": "auto", "engine.max_alloc": 300 << 20},
}
PEERS_FLAGS = (
    "-autoverify 9 -B1 1000000 -B2 30000000 -binary a -cache -carry long -carryTune -ctune -cudaYield -D 210 -dump a"
    " -info -jacobi -keep proof -mprimeDir a -nospin -od -rB2 30 -roe -safeMath -time -unsafeMath -yield -ztune"
)


@pytest.mark.parametrize("flags", MEANINGS)
def test_flags(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pool").mkdir()
    request = gather(flags.split())
    assert {name: attrgetter(name)(request) for name in MEANINGS[flags]} == MEANINGS[flags]
    assert not request.notes


def test_the_peers_flags_and_the_fields_of_a_result(folder):
    assert folder.run(f"-prp 9973 -user ann -cpu box {PEERS_FLAGS}") == 0
    example = json.loads(
        '{"status":"C","exponent":9973,"worktype":"PRP-3","res64":"36ea61ae9ebcde07","residue-type":1,'
        '"errors":{"gerbicz":0},"shift-count":0,"error-code":"00000000","fft-type":"GMP",'
        '"proof":{"version":2,"power":3,"hashsize":64,"md5":"4d781b0901f4b62f0234b84cca699c2d"}}'
    )
    assert folder.result.items() >= example.items()
    assert folder.result.keys() >= {"res2048", "fft-length", "user", "computer", "timestamp"}
    assert folder.result["program"].keys() == {"name", "version", "port", "os"}


def test_the_keys_of_the_status(folder, capsys):
    folder.queue(f"PRP={AID},1277", "Test=1279", "127")
    folder.run("-iters 1500")
    capsys.readouterr()
    assert folder.run("-status -json") == 0
    status = json.loads(capsys.readouterr().out)
    waiting = "worker kind exponent known_factors aid file seconds_left finishes"
    lists = {
        "queue": waiting,
        "tests": f"{waiting} running iteration percent us_per_iteration errors device",
        "unsent_results": "name file state reason",
        "proofs": "file bytes state reason",
    }
    assert status["version"] == 1
    assert status.keys() >= {"folder", "pool_lines", "residue_bytes", "free_bytes", "primenet", "notices"}
    for name, keys in lists.items():
        assert status[name][0].keys() >= set(keys.split())


def test_the_fields_of_the_api(tmp_path):
    options = primeowl.EngineOptions(
        device=None, pci=None, uid=None, arithmetic="auto", fft=None, use={}, max_alloc=None
    )
    prp = primeowl.prp(exponent=1277, factors=(), folder=tmp_path, proof_power=2, options=options)
    assert (prp.is_prime, prp.res64, prp.res2048[-16:]) == (False, prp_res64(1277), prp_res64(1277))
    assert (prp.proof.power, len(prp.proof.md5), prp.fft_type, prp.fft_length) == (2, 32, "GMP", 0)
    assert (prp.assignment.exponent, prp.assignment.kind.value, prp.assignment.factors) == (1277, "PRP", ())
    ll = primeowl.ll(exponent=1277, shift=0, folder=None, options=options)
    assert isinstance(ll, primeowl.Result)
    assert (ll.res64, ll.shift, ll.errors.gerbicz, ll.errors.jacobi, ll.proof) == (ll_res64(1277), 0, 0, 0, None)
