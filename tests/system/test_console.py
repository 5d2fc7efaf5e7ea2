"""The screen."""

import io
import sys
import threading

from primeowl.system import console
from tests.harness import eventually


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
