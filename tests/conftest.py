"""A private cache for the test run, a work folder, and the OpenCL devices."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from primeowl.device.choice import best_first
from primeowl.device.discover import Device, find_devices
from tests.harness import Folder


def pytest_configure(config: pytest.Config) -> None:
    """Workers and child processes inherit the folder, so each program is compiled and probed once."""
    if not hasattr(config, "workerinput"):
        folder = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="primeowl-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    return Folder(tmp_path / "work")


def _cpu_device_of(platform: str) -> Device:
    for found in find_devices():
        if found.platform.startswith(platform) and not found.target.is_gpu and not found.problem:
            return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs the {platform} runtime")
    pytest.skip(f"the {platform} runtime is not installed")


@pytest.fixture(scope="session")
def pocl() -> Device:
    return _cpu_device_of("pocl")


@pytest.fixture(scope="session")
def intel() -> Device:
    return _cpu_device_of("Intel(R) OpenCL")


@pytest.fixture(scope="session")
def rusticl() -> Device:
    return _cpu_device_of("rusticl")


@pytest.fixture(scope="session")
def device() -> Device:
    """The best device with FP64."""
    for found in best_first(find_devices()):
        if found.target.has_fp64:
            return found
    pytest.fail("The tests need an OpenCL device with FP64: install the `cpu` extra, or pocl.")
