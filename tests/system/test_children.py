"""A child's life: it needs nothing from the user's script, and ends with its parent whatever it is doing."""

import os
import queue
import signal
import subprocess
import sys
from contextlib import suppress

import gmpy2
import psutil
import pytest

from primeowl.system.background import BackgroundCall
from primeowl.system.children import Child
from tests.harness import eventually

# It is stuck as a driver can be: in C, with the interpreter's lock.
STUCK = """
import ctypes, sys
def stick():
    print("stuck", file=open("sign", "w"), flush=True)
    libc = ctypes.PyDLL("kernel32" if sys.platform == "win32" else None)
    while True:
        (libc.Sleep if sys.platform == "win32" else libc.sleep)(10**6)
"""
SCRIPT = """
import stuck
from primeowl.system.background import BackgroundCall
print("started", flush=True)
BackgroundCall("sticking", stuck.stick).result(1000)
"""


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def answer_of(call):
    return eventually(lambda: call.result(1))


def test_large_values_go_down_and_come_back_among_other_output():
    number = gmpy2.mpz_urandomb(gmpy2.random_state(1), 3_000_000)
    assert answer_of(BackgroundCall("negating", gmpy2.sub, 0, number)) == -number
    assert answer_of(BackgroundCall("printing", os.write, 1, b"no end of line")) == 14


def test_standard_input_is_not_the_pipe_that_the_child_reads():
    assert answer_of(BackgroundCall("looking", os.fstat, 0)).st_mode == os.stat(os.devnull).st_mode  # noqa: PTH116


def test_a_call_that_keeps_dying_is_an_error_with_its_cause():
    with pytest.raises(ChildProcessError, match="dividing keeps dying: ZeroDivisionError"):
        answer_of(BackgroundCall("dividing", divmod, 1, 0))


def test_a_stuck_child_of_an_unguarded_script_ends_with_its_parent(tmp_path):
    (scripts := tmp_path / "scripts").mkdir()
    (scripts / "stuck.py").write_text(STUCK)
    (scripts / "script.py").write_text(SCRIPT)
    (tmp_path / "pickle.py").write_text("raise SystemExit('the current folder is no place to import from')")
    with psutil.Popen([sys.executable, scripts / "script.py"], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        try:
            eventually((tmp_path / "sign").exists)
            children = parent.children(recursive=True)
            if sys.platform != "win32":
                assert os.getsid(children[0].pid) != os.getsid(parent.pid), "the terminal's Ctrl-C would reach it"
        finally:
            parent.kill()
        eventually(lambda: all(map(is_gone, children)))
        assert parent.stdout.read().count(b"started") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="a job object can give no time to save")
def test_a_child_that_saves_is_given_time_and_then_ended_by_the_system(tmp_path, monkeypatch):
    (tmp_path / "saver.py").write_text(
        "import signal, time\n"
        "from primeowl.system.children import Parent\n"
        "(parent := Parent(saves=True)).send('ready')\n"
        "while not (seconds := signal.getitimer(signal.ITIMER_REAL)[0]):\n"
        "    time.sleep(0.01)\n"
        "parent.send((seconds, signal.getsignal(signal.SIGALRM)))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    messages = queue.SimpleQueue()
    child = Child("saver", on_message=messages.put, on_line=print, saves=True)
    assert messages.get(timeout=180) == "ready"
    child._tether._own_end.close()  # as the parent's death would
    seconds, handler = messages.get(timeout=180)
    assert 0 < seconds < 30 and handler == signal.SIG_DFL and child.wait(180) == 0
