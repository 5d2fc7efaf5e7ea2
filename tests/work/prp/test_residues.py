"""A disk or folder that fails for a while costs neither a test nor its proof."""

import errno
import itertools
import json
import os
import shutil
from functools import partial

import pytest

from primeowl.core.config import Config
from primeowl.core.errors import DeviceError
from primeowl.files.checkpoint import checked_words
from primeowl.files.disk import md5_of
from primeowl.queue.outlook import Outlook
from primeowl.work.prp import proof_file, residues
from primeowl.work.prp.proof_limits import ProofLimits, write_proof_limits
from primeowl.work.prp.residues import Residues
from tests.harness import AID, Folder, Source, at_step, is_change, mortal, prp_res64, squared

P = 1277
PRP = f"-prp {P} -block 100 -proof 4"


def assert_whole(folder, power=4, exponent=P):
    assert (folder.result["res64"], folder.result["proof"]["power"]) == (prp_res64(exponent), power)
    assert folder.run(f"-verify proof/{exponent}-{power}.proof") == 0
    assert not folder.names(f"{exponent}*")


def failing(number):
    def fail(path, *_):
        raise OSError(number, os.strerror(number), str(path))

    return fail


@pytest.mark.parametrize(
    ("module", "name", "number"),
    [
        (proof_file, "write_atomically", errno.ENOSPC),
        (proof_file, "move", errno.EIO),
        (residues, "read_file", errno.EIO),
        (residues, "write_atomically", errno.ENOSPC),
        (residues, "write_atomically", errno.EIO),
    ],
)
def test_a_file_that_fails_once_is_tried_again_at_the_next_start(folder, monkeypatch, module, name, number):
    folder.queue(f"PRP={AID},{P}")
    with monkeypatch.context() as patch:
        patch.setattr(module, name, failing(number))
        assert folder.run("-block 100 -proof 4") == 1
    assert os.strerror(number) in folder.log
    assert folder.run("-block 100", source := Source()) == 0
    assert_whole(folder)
    assert (name, module) == ("write_atomically", residues) or source.steps < 2000  # only the proof's


def test_a_disk_that_is_full_at_one_start_lowers_no_power(folder, monkeypatch):
    folder.run(f"{PRP} -iters 300")
    with monkeypatch.context() as patch:
        patch.setattr(Residues, "free_bytes", lambda self: 0)
        folder.run(f"{PRP} -iters 600")
    folder.run(PRP)
    assert_whole(folder)


def test_a_device_that_fails_during_the_proof_costs_nothing(folder):
    def fail(engine, reg):
        if engine.source.steps > 1400:
            raise DeviceError("out of resources")

    assert (folder.run(PRP, Source(fail)), folder.results()) == (1, [])
    folder.run(PRP)
    assert_whole(folder)


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "disk"


@pytest.mark.parametrize("has_record", [True, False])
def test_a_start_with_the_flag_forgotten(folder, disk, has_record):
    folder.run(f"{PRP} -tmpDir {disk} -iters 700")
    if not has_record:
        for path in (folder / f"{P}/assignment.json", *disk.glob("*/used-by-*")):
            path.unlink()
    for _ in range(2):
        assert folder.run(f"{PRP} -iters 200") == 0
    assert folder.run(PRP if has_record else f"{PRP} -tmpDir {disk}") == 0
    assert_whole(folder)
    assert not list(disk.iterdir())


@pytest.mark.parametrize("has_mount_point", [True, False])
def test_a_start_while_the_disk_is_not_mounted(folder, disk, has_mount_point):
    flags = f"-block 100 -proof 4 -tmpDir {disk}"
    folder.queue(line := f"PRP={AID},{P}")
    folder.run(f"{flags} -iters 700")
    away = disk.rename(disk.with_name("away"))
    if has_mount_point:
        disk.mkdir()
    folder.queue(line, "607")
    assert folder.run(flags) == 1
    assert (folder.result["exponent"], folder.result["proof"]["power"]) == (607, 4)
    (stuck,) = Outlook(Config(folder.path)).unrunnable
    assert (stuck.text, f"{disk / str(P)}, which is not there" in stuck.reason) == (line, True)
    assert (disk.exists(), list(disk.glob("*"))) == (has_mount_point, [])

    (folder / "results.txt").unlink()
    shutil.rmtree(disk, ignore_errors=True)
    away.rename(disk)
    assert folder.run(flags) == 0
    assert_whole(folder)


def test_residues_follow_their_disk_to_a_new_place(folder, disk):
    folder.run(f"{PRP} -tmpDir {disk} -iters 700")
    assert folder.run(f"{PRP} -tmpDir {disk.rename(disk.with_name('new'))}") == 0
    assert_whole(folder)
    assert not disk.exists()


def test_residues_that_are_lost_for_good_cost_only_the_proof(folder, disk):
    folder.run(f"{PRP} -tmpDir {disk} -iters 700")
    shutil.rmtree(disk)
    assert folder.run(PRP) == 1
    (disk / str(P)).mkdir(parents=True)
    assert folder.run(PRP) == 0
    assert (folder.result["res64"], "proof" in folder.result) == (prp_res64(P), False)


@pytest.mark.parametrize("step", [500, 1400 + 30])
def test_a_disk_that_goes_away_during_the_run(folder, disk, step):
    away = disk.with_name("away")
    assert folder.run(f"{PRP} -tmpDir {disk}", at_step(step, lambda *_: disk.rename(away))) == 1
    assert not disk.exists()
    away.rename(disk)
    assert folder.run(PRP) == 0
    assert_whole(folder)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not rename a folder that has open files")
@pytest.mark.parametrize("flags", [PRP, "-block 100 -proof 4", "-block 100 -proof 4 -tmpDir big"])
@pytest.mark.parametrize("step", [500, 1400 + 30])
def test_a_work_folder_that_is_renamed_is_not_made_again(folder, tmp_path, flags, step):
    folder.queue(f"PRP={AID},{P}", "Factor=1")
    assert folder.run(flags, at_step(step, lambda *_: folder.path.rename(tmp_path / "renamed"))) == 1
    assert not folder.path.exists()
    renamed = Folder(tmp_path / "renamed")
    assert renamed.run(flags) == 0
    assert_whole(renamed)


@pytest.mark.parametrize("has_records", [True, False])
def test_two_folders_that_share_a_disk_and_an_exponent_both_get_proofs(folder, tmp_path, disk, has_records):
    flags = f"-prp 2699 -proof 4 -tmpDir {disk}"
    runs = [(folder, flags), (Folder(tmp_path / "other"), f"{flags} -factors 5399")]
    for each, own in runs:
        each.run(f"{own} -iters 2000")
        if not has_records:
            (each / "2699/assignment.json").unlink()
            shutil.rmtree(disk / "2699-2", ignore_errors=True)
            for mark in disk.glob("*/used-by-*"):
                mark.unlink()
    for each, own in runs:
        each.run(f"{own} -iters 1")
    for each, own in runs:
        assert each.run(own) == 0
        assert_whole(each, exponent=2699)
    assert not list(disk.iterdir())


def test_gpuowl_6s_residues_are_named_and_kept(folder):
    exponent, step = 9973, 156  # for power 6
    folder.run(f"-prp {exponent} -proof 0 -iters 2000")
    (folder / f"{exponent}/assignment.json").unlink()
    (theirs := folder / f"{exponent}/proof").mkdir()
    for k in range(step, 2000, step):
        (theirs / str(k)).write_bytes(checked_words(squared(exponent, k), exponent)[1])
    assert folder.run(f"-prp {exponent}") == 0
    assert "gpuowl 6's kind of proof" in folder.log
    assert sorted(int(path.name) for path in theirs.iterdir()) == list(range(step, 2000, step))
    assert folder.result["res64"] == prp_res64(exponent)


def test_the_servers_limits_cap_the_proof(folder):
    folder.run(f"{PRP} -iters 700")
    write_proof_limits(folder.path, ProofLimits(3, 48))
    folder.run(PRP)
    assert folder.result["proof"]["hashsize"] == 48
    assert b"HASHSIZE=48\n" in (folder / f"proof/{P}-3.proof").read_bytes()
    assert_whole(folder, power=3)


def test_an_error_at_any_one_change_to_the_disk_costs_nothing(tmp_path):
    flags = "-block 50 -proof 2 -tmpDir ../disk -pool ../pool"

    def fail_once(event, arguments):
        if is_change(event, arguments) and "primeowl.l" not in str(arguments[0]) and ".guard" not in str(arguments[0]):
            return next(changes) == failing_change and failing(errno.EIO)(arguments[0])

    for failing_change in itertools.count():
        (root := tmp_path / str(failing_change)).mkdir()
        folder, pool, changes = Folder(root / "work"), Folder(root / "pool"), itertools.count()
        pool.queue(f"PRP={AID},131")
        mortal(partial(folder.run, flags), fail_once)
        assert folder.run(flags) == 0
        assert (folder.result["res64"], folder.result["aid"]) == (prp_res64(131), AID)
        assert md5_of(pool / "proof/131-2.proof") == folder.result["proof"]["md5"]
        if next(changes) <= failing_change:
            break
    assert failing_change > 40


@pytest.mark.parametrize("value", ["4", 7.5, [None, {}], {"a": 1}, None])
def test_notes_of_the_wrong_type_cost_nothing(folder, value):
    assert folder.run(f"{PRP} -iters 700") == 0
    record = json.loads((path := folder / f"{P}/assignment.json").read_text())
    names = [*record["notes"], "spared_residues", "proof_folder"]
    path.write_text(json.dumps(record | {"notes": dict.fromkeys(names, value)}))
    assert folder.run(PRP) == 0
    assert_whole(folder)
