"""Proofs: building, losing residues, and -verify."""

import errno
import hashlib
import signal

import pytest

from primeowl.core.model import Finish
from primeowl.files.checkpoint import checked_words
from primeowl.files.home import Home
from primeowl.work.prp.proof import level_points
from primeowl.work.prp.residues import Residues
from tests.harness import Source, at_step, flip_bit, prp_res64, squared

P = 1277
PRP = f"-prp {P} -block 100"
FACTORS = "5399,307687,1187561,7570504839257"


def assert_proved(folder, power):
    result, path = folder.result, folder / f"proof/{P}-{power}.proof"
    assert result["res64"] == prp_res64(P)
    assert folder.names("proof*/*") == ([path.name] if power else [])
    if power:
        md5 = hashlib.md5(path.read_bytes()).hexdigest()
        assert result["proof"] == {"version": 2, "power": power, "hashsize": 64, "md5": md5}
        assert folder.run(f"-verify {path}") == 0
    else:
        assert "proof" not in result


def test_the_proof_file_is_the_published_vector(folder):
    folder.run("-prp 9941")
    data = (folder / "proof/9941-3.proof").read_bytes()
    assert (len(data), hashlib.md5(data).hexdigest()) == (5025, "0855fb05e8cd23471f199dbe92b11c44")


@pytest.mark.parametrize(("asked", "power"), [(0, 0), (1, 1), (5, 5), (12, 8)])
def test_powers(folder, asked, power):
    folder.run(f"{PRP} -proof {asked}")
    assert_proved(folder, power)


def test_a_high_power_holds_at_most_eight_registers(folder):
    source = Source()
    folder.run("-prp 9973 -proof 9", source)
    assert (folder.result["proof"]["power"], source.leaked) == (9, 0)
    assert source.most_registers <= 8


def test_residues_can_live_elsewhere_and_within_a_budget(folder):
    flags = f"{PRP} -proof 6 -tmpDir big -proofDisk 3K"  # 18 residues of 164 bytes
    folder.run(f"{flags} -iters 1250")
    assert len(folder.names(f"big/{P}/proof/*")) == 15
    folder.run(flags)
    assert_proved(folder, 4)
    assert not folder.names("big/*")


def test_the_power_fits_the_free_disk(folder, monkeypatch):
    monkeypatch.setattr(Residues, "free_bytes", lambda self: 164 * 30)
    folder.run(f"{PRP} -proof 6")
    assert_proved(folder, 4)


def test_a_disk_that_fills_up_costs_power(folder, monkeypatch):
    write = Residues.write

    def limited(self, k, residue):
        if len(self.present()) >= 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, k, residue)

    monkeypatch.setattr(Residues, "write", limited)
    folder.run(f"{PRP} -proof 6")
    assert_proved(folder, 3)


@pytest.mark.parametrize("level", [1, 3, 5])
@pytest.mark.parametrize("damage", ["missing", "cut", "flipped", "wrong"])
def test_a_bad_residue_lowers_the_power_and_never_costs_the_result(folder, level, damage):
    folder.run(f"{PRP} -proof 5 -iters 1200")
    k = level_points(P, level)[0]
    path = folder / f"{P}/proof/{k}"
    {
        "missing": path.unlink,
        "cut": lambda: path.write_bytes(path.read_bytes()[:-1]),
        "flipped": lambda: flip_bit(path, 30),
        "wrong": lambda: path.write_bytes(b"".join(checked_words(squared(P, k) + 1, P))),
    }[damage]()
    assert folder.run(f"{PRP} -proof 5") == 0
    assert_proved(folder, level - 1)


def test_residues_in_gpuowls_layout_are_read(folder):
    folder.run(f"{PRP} -proof 3 -iters 1200")
    for path in (folder / f"{P}/proof").iterdir():
        data = path.read_bytes()
        path.write_bytes(data[4:] + data[:4])
    folder.run(f"{PRP} -proof 3")
    assert_proved(folder, 3)


def test_residues_written_after_an_error_are_written_again(folder):
    folder.run(f"{PRP} -proof 5", at_step(100))
    assert "not valid" not in folder.log
    assert_proved(folder, 5)


def test_an_error_while_building_is_caught_by_the_verification(folder):
    folder.run(f"{PRP} -proof 4", at_step(1400 + 30))
    assert "not valid" in folder.log
    assert_proved(folder, 4)


def test_a_device_that_breaks_after_the_test_costs_only_the_proof(folder):
    folder.run(
        f"{PRP} -proof 4", Source(lambda engine, reg: engine.set(reg, 0) if engine.source.steps > 1400 else None)
    )
    assert_proved(folder, 0)


@pytest.mark.parametrize(("step", "builds"), [(1400 + 30, 2), (1400 + 900, 1)])
def test_a_stop_during_the_proof_does_not_repeat_the_test(folder, step, builds):
    assert folder.run(f"{PRP} -proof 4", at_step(step, lambda *_: signal.raise_signal(signal.SIGTERM))) == 0
    assert not folder.results()
    assert not folder.names("proof/*")
    folder.run(f"{PRP} -proof 4")
    assert (folder.log.count("on-load"), folder.log.count("Building")) == (1, builds)
    assert_proved(folder, 4)


def test_cofactors_are_the_published_vectors(folder, capsys):
    lists = [FACTORS, FACTORS + ",1987104667810711"]
    (folder / "worktodo.txt").write_text("".join(f'PRP=1,2,2699,-1,"{factors}"\n' for factors in lists))
    folder.run()
    for factors, status, result in zip(lists, "CP", folder.results(), strict=True):
        assert (result["status"], result["res64"], result["residue-type"]) == (status, "52500f9a3dd786fc", 5)
        assert result["known-factors"] == factors.split(",")
    proofs = {hashlib.md5(path.read_bytes()).hexdigest(): path for path in (folder / "proof").iterdir()}
    second = proofs[folder.results()[1]["proof"]["md5"]]
    assert len(proofs) == 2
    assert f"NUMBER=M2699/{lists[1].replace(',', '/')}\n".encode() in second.read_bytes()
    capsys.readouterr()
    assert folder.run(f"-verify {second}") == 0
    assert "is a probable prime" in capsys.readouterr().out


@pytest.mark.parametrize(
    "alter",
    [
        lambda data: data[:-1],
        lambda data: data[:30],
        lambda data: b"",
        lambda data: data + b"\0",
        lambda data: data[:-640] + bytes(640),
        lambda data: data[:-640] + (b"\xff" * 159 + b"\x1f") * 4,
        lambda data: data[:-1] + bytes([data[-1] | 0x80]),
        *(lambda data, at=at: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in (-600, -400, -200, -50)),
        lambda data: data.replace(b"VERSION=2", b"VERSION=1"),
        lambda data: data.replace(b"HASHSIZE=64", b"HASHSIZE=63").replace(b"=63", b"=40"),
        lambda data: data.replace(b"POWER=3", b"POWER=3x2"),
        lambda data: data.replace(b"POWER=3", b"POWER=999"),
        lambda data: data.replace(b"NUMBER", b"BASE=5\nNUMBER"),
        lambda data: data.replace(b"M1277", b"M1279"),
        lambda data: data.replace(b"M1277", b"M1277/3"),
        lambda data: data.replace(b"M1277", b"M1200000007"),
        lambda data: data.replace(b"M1277", b"M999999999999"),
    ],
)
def test_verify_refuses_an_altered_proof(folder, capsys, alter):
    folder.run(f"{PRP} -proof 3")
    path = folder / f"proof/{P}-3.proof"
    path.write_bytes(alter(path.read_bytes()))
    assert folder.run(f"-verify {path}") in (1, 2)
    assert "is not a valid proof" in capsys.readouterr().err


def test_an_interrupted_verification_does_not_exit_0(folder):
    folder.run(f"{PRP} -proof 3")
    assert folder.run(f"-verify proof/{P}-3.proof", at_step(5, lambda *_: signal.raise_signal(signal.SIGINT))) == 130


def test_a_saved_last_residue_that_no_proof_confirms_is_computed_again(folder):
    folder.die_before("open", "proof-tmp/", "-prp 1277")
    Home(folder / "1277").write_finish(Finish(squared(1277, 1277) ^ 1), 1277, 1277)
    assert folder.run("-prp 1277") == 0
    assert (folder.result["res64"], folder.result["proof"]["power"]) == (prp_res64(1277), 2)
