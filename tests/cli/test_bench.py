import json
import re
import sys
from pathlib import Path

import pytest

from primeowl.cli import bench
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.engine.select import search
from tests.harness import hex64, squared

SMALL = 1279  # gmpy2's range, so that most of these need no compiler

# Speaks as PRPLL does. Its config.txt tells it what to report.
PEER = """#!{python}
import pathlib, sys
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
p, k = int(flags["-prp"]), int(flags["-iters"])
config = pathlib.Path("config.txt").read_text()
assert "-pool" not in config and pathlib.Path.cwd() != pathlib.Path(__file__).parent
res64 = (pow(3, 2**k, 2**p - 1) + ("wrong" in config)) % 2**64
print("20260101 10:00:00  device 0, OpenCL 580.1, Some Card (a, b), unique id ''")
print(f"20260101 10:00:01 {{p}} OK       400 0123456789abcdef  999.9 ETA 00:01; Z=9 (avg 9.0)")
if "fail" not in config:
    print(f"20260101 10:00:02 {{p}} OK {{k:9}} {{res64:016x}}   98.9 ETA 00:01; Z=9 (avg 9.0)")
print("20260101 10:00:02  Bye")
"""


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(bench, "_RUN_SECONDS", 0.01)
    monkeypatch.setattr(search, "SHORTEST_TUNED_SECONDS", float("inf"))


def run(exponents, options=None, *, as_json=False, plot=None, peer=None):
    return bench.run(options or EngineOptions(), exponents, as_json=as_json, plot=plot, peer=peer)


def peer_in(folder, config=""):
    binary = folder / "prpll"
    binary.write_text(PEER.format(python=sys.executable))
    binary.chmod(0o755)
    (folder / "config.txt").write_text(f"-pool /somewhere -use {config}\n")
    return binary


def test_a_line_for_each_exponent(device, capsys):
    assert run([SMALL, 44_497], EngineOptions(device=device.number))
    lines = re.findall(r"^ *(\d+) +([\d.]+) us/it.* a test +(\S+) ", capsys.readouterr().out, re.MULTILINE)
    assert [(int(p), name == "GMP") for p, speed, name in lines if float(speed)] == [(SMALL, True), (44_497, False)]


def test_the_standard_ladder_skips_what_does_not_fit(device, capsys, caplog, monkeypatch):
    monkeypatch.setattr(bench, "STANDARD_EXPONENTS", (SMALL, 332_192_831))
    assert run([], EngineOptions(max_alloc=1 << 20))
    assert capsys.readouterr().out.count("us/it") == 1 and "Skipping 332192831" in caplog.text


def test_data_and_a_chart_beside_a_peer(tmp_path, capsys):
    assert run([SMALL], as_json=True, plot=tmp_path / "chart.svg", peer=peer_in(tmp_path))
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert result["res64"] == result["peer"]["res64"] == hex64(squared(SMALL, 10_000))
    assert (result["peer"]["us_per_it"], result["peer"]["device"]) == (98.9, "Some Card (a, b)")
    assert "PRPLL" in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize(("config", "message"), [("wrong", "RESIDUES DIFFER"), ("fail", "PRPLL FAILED.*Bye")])
def test_a_peer_that_disagrees_or_fails_is_a_failure(tmp_path, capsys, config, message):
    assert not run([SMALL], peer=peer_in(tmp_path, config))
    assert re.search(message, capsys.readouterr().out)


@pytest.mark.parametrize(
    ("exponent", "settings", "message"),
    [
        (0, {}, "exponent must be"),
        (SMALL, {"plot": Path("chart.txt")}, "ends in .svg"),
        (SMALL, {"plot": Path("no/such/chart.png")}, "no folder"),
        (SMALL, {"peer": Path("no-such-prpll")}, "not an executable"),
        (77_936_867, {"peer": Path(sys.executable)}, "prime exponents"),
    ],
)
def test_bad_input_is_refused_before_any_timing(capsys, exponent, settings, message):
    with pytest.raises(SettingError, match=message):
        run([SMALL, exponent], **settings)
    assert capsys.readouterr().out == ""
