"""Build dist/primeowl-windows.zip, which holds primeowl.exe and a Python of its own.

It runs on any system, and needs micromamba and the `zip` extra: pip install '.[zip]'
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import resources
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PYTHON = "3.11"  # the newest that Wine 8 runs, where CI tests the zip
UNUSED = shutil.ignore_patterns(
    *("__pycache__", "site-packages", "test", "ensurepip", "idlelib", "lib2to3", "tkinter", "turtledemo", "venv"),
    *("*.pdb", "_test*", "_tkinter*", "api-ms-*", "tcl*", "tk*"),
)


def add_python(home: Path, scratch: Path) -> None:
    """conda-forge's build, without the parts that primeowl never loads."""
    create = ["micromamba", "create", "-qy", "--platform", "win-64", "--override-channels", "-c", "conda-forge"]
    subprocess.run([*create, "-p", scratch, f"python={PYTHON}"], check=True)
    for folder in ("Lib", "DLLs"):
        shutil.copytree(scratch / folder, home / folder, ignore=UNUSED)
    patterns = ("Library/bin/*.dll", "*.dll", "*.exe")
    programs = {file.name: file for pattern in patterns for file in scratch.glob(pattern)}
    for name in programs.keys() - UNUSED(scratch, list(programs)):
        shutil.copy(programs[name], home)
    for record in (json.loads(file.read_bytes()) for file in scratch.glob("conda-meta/*.json")):
        if (licences := Path(record["extracted_package_dir"], "info", "licenses")).is_dir():
            shutil.copytree(licences, home / "licenses" / record["name"])
    # With this file, Python ignores the registry and the variables of any other Python on the machine.
    (home / f"python{PYTHON.replace('.', '')}._pth").write_text("DLLs\nLib\nLib/site-packages\nimport site\n")


def add_primeowl(packages: Path) -> None:
    """uv, unlike pip, can choose the dependencies for another system."""
    windows = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON]
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--link-mode", "copy", "--target", packages]
    subprocess.run([*install, *windows, "--refresh-package", "primeowl", f"{PROJECT}[notify]"], check=True)
    shutil.rmtree(packages / "bin", ignore_errors=True)
    next(packages.glob("primeowl-*/direct_url.json")).unlink()  # the path of this checkout


def launcher() -> bytes:
    """The launcher that pip gives every script: a small program, the path of Python, and the script in a zip."""
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        archive.write(PROJECT / "primeowl" / "__main__.py", "__main__.py")
    program = resources.files("distlib").joinpath("t64.exe").read_bytes()
    return program + b"#!<launcher_dir>\\python\\python.exe\r\n" + script.getvalue()


def build(target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, "primeowl")
        add_python(top / "python", Path(scratch, "conda"))
        add_primeowl(top / "python" / "Lib" / "site-packages")
        (top / "primeowl.exe").write_bytes(launcher())
        shutil.copytree(PROJECT / "docs", top / "docs")
        for name in ("README.md", "CHANGELOG.md", "worktodo.example"):
            shutil.copy(PROJECT / name, top)
        print(shutil.make_archive(str(target.absolute()).removesuffix(".zip"), "zip", scratch, top.name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", nargs="?", type=Path, default=PROJECT / "dist" / "primeowl-windows.zip")
    build(parser.parse_args().zip)
