"""The screen and the log file."""

import io
import logging
import sys
import threading
from pathlib import Path

import pytest

from primeowl.runner.progress import format_duration
from primeowl.system import console, logs
from tests.harness import eventually

log = logging.getLogger("primeowl.test")


def test_lines_that_waited_for_a_blocked_screen_come_in_order(monkeypatch):
    class Paused(io.StringIO):
        def write(self, text):
            resumed.wait()
            return super().write(text)

    resumed, outlet = threading.Event(), console.Outlet("stdout")
    monkeypatch.setattr(console, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stdout", screen := Paused())
    for line in "abc":
        outlet.write(f"{line}\n")
    resumed.set()
    assert eventually(lambda: screen.getvalue() == "a\nb\nc\n")


@pytest.mark.parametrize("held", ["x.log", "x.log.1", "x.log.2"])
def test_a_held_log_file_drops_no_line(tmp_path, monkeypatch, held):
    def refusing(method):
        def call(*paths, **more):
            if tmp_path / held in paths:
                raise PermissionError
            return method(*paths, **more)

        return call

    monkeypatch.setattr(logs, "_FILE_BYTES", 100)
    with logs.to_file(tmp_path / "x.log"):
        for number in range(15):
            with monkeypatch.context() as patch:
                if 7 <= number < 13:
                    patch.setattr(Path, "open", refusing(Path.open))
                    patch.setattr(Path, "replace", refusing(Path.replace))
                log.warning("%d", number)
    lines = [line for path in sorted(tmp_path.iterdir(), reverse=True) for line in path.read_text().splitlines()]
    assert [int(line.split()[-1]) for line in lines] == list(range(15))


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "0s"), (59.6, "1m 00s"), (1145, "19m 05s"), (3599.7, "1h 00m"), (86_390, "1d 00h 00m"), (11_100, "3h 05m")],
)
def test_a_duration_names_its_units(seconds, text):
    assert format_duration(seconds) == text
