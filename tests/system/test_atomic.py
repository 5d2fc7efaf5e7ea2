"""Changes to files that are whole or not made."""

import errno
import os
import sys

import pytest

from primeowl.system.atomic import append_line, write_atomically


def test_a_result_never_joins_an_unfinished_line(tmp_path):
    (path := tmp_path / "results.txt").write_text("old")
    append_line(path, "new")
    append_line(path, "newer")
    assert path.read_text() == "old\nnew\nnewer\n"


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_the_drives_cache_where_the_file_system_can(tmp_path, monkeypatch, is_supported):
    fcntl, calls = pytest.importorskip("fcntl"), []

    def control(descriptor, command):
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append(command)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    write_atomically(tmp_path / "save", [b"whole"])
    append_line(tmp_path / "results.txt", "line")
    assert calls == ["F_FULLFSYNC" if is_supported else "fsync"] * 4  # each file, and then its folder
