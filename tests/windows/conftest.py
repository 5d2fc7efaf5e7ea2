"""The Windows zip, built from this checkout and unpacked, under a Wine of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import ROOT, Process

NEIGHBOUR = Path(__file__).with_name("neighbour.py")


class Windows:
    def __init__(self, home: Path):
        self.home, self.python = home, home / "primeowl/python/python.exe"
        self.environment = os.environ | {
            "WINEPREFIX": str(home / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b",  # numpy needs the real C runtime
        }

    def start(self, *command, cwd=None, seconds=600) -> Process:
        """Output goes to a pipe, since Wine's Python cannot write to a Linux file that it inherits."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        limited = ["timeout", str(seconds), "wine", *map(str, command)]
        return Process(limited, cwd=cwd, env=self.environment, text=True, errors="replace", **streams)

    def run(self, *command, cwd=None) -> str:
        with self.start(*command, cwd=cwd) as process:
            output = process.communicate()[0]
        assert process.returncode == 0 and "Traceback" not in output, output
        return output

    def primeowl(self, flags: str) -> list:
        return [self.home / "primeowl/primeowl.exe", *flags.split()]

    def neighbour(self, *words) -> list:
        return [self.python, NEIGHBOUR, *words]


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    system = Windows(home := tmp_path_factory.mktemp("Program Files é"))
    subprocess.run([sys.executable, ROOT / "packaging/windows_zip.py", home / "built.zip"], check=True)
    shutil.unpack_archive(home / "built.zip", home)

    def quietly(*command, check=True):  # Wine's services would keep a pipe open
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, env=system.environment, check=check, timeout=240, **quiet)

    quietly("wine", "winecfg", "-v", "win10")
    quietly("wine", "reg", "add", r"HKCU\Software\Wine\Drivers", "/v", "Graphics", "/d", "null")  # windows, no screen
    quietly("wineserver", "-k", check=False)
    quietly("wineserver", "-w")
    # Wine's services and desktop belong to the first process that needs them, and hold its pipes.
    with system.start(*system.neighbour("hold"), seconds=3600) as first:
        try:
            assert "held\n" in first.stdout
            yield system
        finally:
            quietly("wineserver", "-k", check=False)


@pytest.fixture
def cpu_extra(windows, tmp_path, monkeypatch):
    """Intel's OpenCL runtime, where `pip install --user` would put it for a user whose name is not ASCII."""
    home = tmp_path / "José"
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python-platform", "windows"]
    subprocess.run([*install, "--target", home, "intel-opencl-rt", "intel-cmplr-lib-rt"], check=True)
    monkeypatch.setitem(windows.environment, "PYTHONUSERBASE", f"Z:{home}")
    yield
    shutil.rmtree(home)  # 1 GB
