"""Installed outside the checkout, the package finds its kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.harness import ROOT, hex64, squared

EXPONENT = 216_091
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def from_wheel(project):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", project.parent, project], check=True)
    return next(project.parent.glob("primeowl-*.whl"))


def from_git(project):
    git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "test"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("requirement_for", [from_wheel, from_git])
def test_an_installed_copy_runs_its_own_kernels(requirement_for, device, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    for folder in ("primeowl", "cl"):
        shutil.copytree(ROOT / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, project)
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, requirement_for(project)], check=True)
    shutil.rmtree(project)

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, text=True)

    kernels = output(sys.executable, "-c", "from primeowl.device.source import CL_DIR; print(CL_DIR)")
    assert kernels.strip() == str(site / "primeowl" / "cl")
    log = output(site / "bin" / "primeowl", "-prp", str(EXPONENT), "-iters", "30", "-device", str(device.number))
    assert "bits per word" in log and hex64(squared(EXPONENT, 30)) in log
