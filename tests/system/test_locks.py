"""Locks, against other programs and primeowl's own processes."""

import errno
import os
import threading
from unittest.mock import Mock

import pytest

from primeowl.system.atomic import make_folder
from primeowl.system.locks import exclusive, guarded, locked
from primeowl.system.stop import Stop, Stopped


def enter(manager):
    with manager:
        pass


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: make_folder(folder, "9941", "proof"),
        lambda folder: enter(locked(folder / "worktodo.txt", Stop())),
        lambda folder: enter(guarded(folder / "worker-0", Stop())),
        lambda folder: enter(exclusive(folder / "9941")),
    ],
)
def test_a_folder_that_has_gone_is_not_made_anew(tmp_path, use):
    use(tmp_path)
    with pytest.raises(FileNotFoundError):
        use(tmp_path / "gone")
    assert not (tmp_path / "gone").exists()


def stopped():
    stop = Stop()
    stop.request()
    return stop


def test_another_programs_lock_is_respected_however_old(tmp_path):
    (lock := tmp_path / "worktodo.txt.lck").touch()
    os.utime(lock, (0, 0))
    with pytest.raises(Stopped), locked(tmp_path / "worktodo.txt", stopped()):
        pass
    assert lock.exists()
    threading.Timer(0.05, lock.unlink).start()
    with locked(tmp_path / "worktodo.txt", Stop()):
        assert lock.read_bytes().startswith(b"primeowl")
    assert not lock.exists()


def test_a_live_lock_of_primeowls_own_is_respected(tmp_path):
    with locked(tmp_path / "f", Stop()), pytest.raises(Stopped), locked(tmp_path / "f", stopped()):
        pass


def test_another_machines_lock_is_broken_only_when_old(tmp_path):
    (lock := tmp_path / "f.lck").write_bytes(b"primeowl on another machine\n")
    with pytest.raises(Stopped), locked(tmp_path / "f", stopped()):
        pass
    os.utime(lock, (0, 0))
    with locked(tmp_path / "f", stopped()):
        assert b"another machine" not in lock.read_bytes()


def test_locking_without_hard_links(tmp_path, monkeypatch):
    def unsupported(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", unsupported)
    with locked(tmp_path / "f", Stop()):
        assert (tmp_path / "f.lck").exists()


def test_a_lock_that_cannot_be_removed_undoes_nothing_and_holds_up_nobody(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, locked(tmp_path / "f", stopped()):
        patch.setattr(os, "unlink", Mock(side_effect=OSError(errno.EIO, "failed")))
    assert (tmp_path / "f.lck").exists()
    enter(locked(tmp_path / "f", stopped()))
    assert not (tmp_path / "f.lck").exists()
