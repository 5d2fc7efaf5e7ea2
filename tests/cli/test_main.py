"""What only a real process shows: signals, terminals, closed pipes, child processes and the Python API."""

import doctest
import os
import signal
import subprocess
import sys

import pytest

import primeowl
from primeowl.core.errors import SettingError
from primeowl.system import logs
from tests.harness import ROOT, eventually, hex64, ll_res64, prp_res64, squared

# The command line on gmpy2, whatever devices the machine has.
ON_GMP = """
import sys, primeowl.api, primeowl.cli.main
from primeowl.engine.gmp import GmpEngine
class Source:
    def open(self, workload):
        return GmpEngine(workload.exponent)
primeowl.api.engine_source = lambda options: Source()
"""
MAIN = "primeowl.cli.main.main()"
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has tests of its own")


def start(folder, flags, script=ON_GMP + MAIN, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-c", script, *flags.split()], cwd=folder.path, text=True, **streams)


def read_until(process, text):
    assert any(text in line for line in process.stdout)


def test_a_signal_saves_and_kill_9_frees_the_test(folder):
    with start(folder, "-prp 300007 -block 200 -log 500") as process:
        read_until(process, " 500 ")
        process.terminate()
        assert (process.wait(30), process.stderr.read()) == (0, "")
    with start(folder, "-prp 300007") as process:
        read_until(process, "on-load")
        process.kill()
    assert folder.run("-prp 300007 -iters 1") == 0
    assert folder.log.count(" 0 on-load") == 1


def test_a_second_signal_is_harmless(folder):
    twice = """
import signal, time
def square(*_):
    for _ in range(2):
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.1)
GmpEngine.square = square
"""
    with start(folder, "-prp 1277", ON_GMP + twice + MAIN) as process:
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_signal_ends_a_process_that_is_stuck_in_a_driver(folder):
    stuck = """
import ctypes, primeowl.system.stop
primeowl.system.stop._EXIT_SECONDS = 0.2
def block(*_):
    print("stuck", flush=True)
    mutex, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)
GmpEngine.square = block
"""
    with start(folder, "-prp 1277", ON_GMP + stuck + MAIN) as process:
        read_until(process, "stuck")
        process.terminate()
        assert process.wait(30) == 0


def test_a_closed_pipe_does_not_stop_a_test(folder):
    with start(folder, "-prp 1277") as process:
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, "")
    assert folder.result["res64"] == prp_res64(1277)


@posix_only
@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_closed_standard_streams_do_not_stop_a_test(folder, closed):
    command = ["sh", "-c", f'exec "$@" {closed}', "sh", sys.executable, "-c", ON_GMP + MAIN, "-prp", "1277"]
    done = subprocess.run(command, cwd=folder.path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert folder.result["res64"] == prp_res64(1277)


IMPATIENT = "import primeowl.system.console; primeowl.system.console._PATIENCE_SECONDS = 0.05\n"


def test_a_full_pipe_does_not_stop_a_test(folder):
    with start(folder, "-prp 2207 -log 1", ON_GMP + IMPATIENT + MAIN) as process:
        assert (process.wait(120), process.stderr.read()) == (0, "")
        assert len(process.stdout.read()) < len(folder.log)
    assert folder.result["res64"] == prp_res64(2207)


@posix_only
def test_a_test_goes_on_under_ctrl_s_and_a_signal_saves_it(folder):
    import termios

    master, terminal = os.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    flags = "-prp 300007 -block 200 -log 100"
    with start(folder, flags, ON_GMP + IMPATIENT + MAIN, stdout=terminal, stderr=terminal) as process:
        eventually(lambda: folder.names("primeowl.log") and " 500 " in folder.log)
        process.terminate()
        assert process.wait(30) == 0
    os.close(master), os.close(terminal)
    assert folder.run("-prp 300007 -iters 1") == 0
    assert folder.log.count(" 0 on-load") == 1


@posix_only
def test_a_terminal_gets_a_bar_and_the_log_does_not(folder):
    import termios

    master, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    with start(folder, "-prp 300007", stdout=terminal) as process:
        os.close(terminal)
        screen = b""
        while b"/300007, " not in screen:
            screen += os.read(master, 4096)
        os.close(master)
        process.send_signal(signal.SIGTERM)
        assert (process.wait(30), process.stderr.read()) == (0, "")
    assert b"%|" in screen
    assert "%|" not in folder.log


def test_logs_rotate(folder, monkeypatch):
    monkeypatch.setattr(logs, "_FILE_BYTES", 2000)
    folder.run("-prp 1277 -log 2")
    assert folder.names("primeowl.log*") == ["primeowl.log", "primeowl.log.1", "primeowl.log.2", "primeowl.log.3"]


def test_python_dash_m_on_the_real_ladder(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "primeowl", "--ll", "127"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "M127 is prime!" in done.stdout


def test_an_unguarded_script_runs_once_and_imports_little(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, primeowl\n"
        "print({'gmpy2', 'numpy', 'pyopencl', 'click'} & set(sys.modules))\n"
        "import primeowl.work.ll.sequence as sequence\n"
        "sequence._OWN_PROCESS_FROM = 0\n"
        "print(primeowl.ll(1277).res64)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == f"set()\n{ll_res64(1277)}\n"
    assert list(tmp_path.iterdir()) == [script]


def test_the_api(folder):
    assert (primeowl.prp(521).is_prime, primeowl.prp(1277).res64) == (True, prp_res64(1277))
    assert (primeowl.prp(29, factors=[233]).is_prime, primeowl.prp(29, factors=[233, 1103]).is_prime) == (False, True)
    assert primeowl.ll(607, shift=1).shift == 2**605 % 607
    assert primeowl.prp(1277, folder=folder.path, proof_power=3).proof.md5 == folder.result["proof"]["md5"]
    with primeowl.open_engine(1277) as engine:
        engine.square(reg := engine.new(3), 100)
        assert f"{engine.res64(reg):016x}" == hex64(squared(1277, 100))


def test_the_api_refuses_what_cannot_work():
    for arguments in ({"exponent": 1}, {"exponent": 11, "factors": [7]}, {"exponent": 127, "proof_power": 2}):
        with pytest.raises(SettingError):
            primeowl.prp(**arguments)
    with pytest.raises(TypeError):
        primeowl.ll(127.5)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names do not depend on the locale")
def test_a_name_that_the_locale_cannot_spell_is_a_clear_error(folder, monkeypatch):
    (folder / "config.txt").write_text("-tmpDir Données", encoding="utf-8")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert folder.start("-prp 607").wait() == 1
    assert "LC_ALL=C.UTF-8" in folder.screen and "Traceback" not in folder.screen
