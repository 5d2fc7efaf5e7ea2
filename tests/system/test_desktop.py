"""Staying awake on macOS, with a stand-in for its tool. tests/windows has Windows."""

import os
import sys

import psutil

from primeowl.system.desktop import kept_awake
from tests.harness import eventually


def test_caffeinate_runs_for_as_long_as_the_work(tmp_path, monkeypatch):
    (tool := tmp_path / "caffeinate").write_text('#!/bin/sh\necho $$ "$@" > "$0.call"\nexec sleep 1000\n')
    tool.chmod(0o755)
    (call := tmp_path / "caffeinate.call").touch()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(sys, "platform", "darwin")
    with kept_awake():
        pid, *arguments = eventually(call.read_text).split()
        assert arguments == ["-i", "-w", str(os.getpid())] and psutil.pid_exists(int(pid))
    assert not psutil.pid_exists(int(pid))
