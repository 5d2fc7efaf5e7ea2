"""A private cache for the test run, a work folder, and the OpenCL devices."""

import os
import shutil
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest

from primeowl.device.choice import best_first
from primeowl.device.discover import Device, find_devices
from primeowl.engine.opencl import OpenCLEngine
from tests.harness import Folder, require


def pytest_configure(config: pytest.Config) -> None:
    """Workers and child processes inherit the folder, so each program is compiled and probed once."""
    if not hasattr(config, "workerinput"):
        os.environ["no_proxy"] = f"127.0.0.1,{urllib.request.getproxies().get('no', '')}"  # the tests' own servers
        folder = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="primeowl-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    return Folder(tmp_path / "work")


def _cpu_device_of(platform: str) -> Device:
    usable = (device for device in find_devices() if not device.target.is_gpu and not device.problem)
    found = [device for device in usable if device.platform.startswith(platform)]
    require(found, f"the {platform} runtime")
    return found[0]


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
def device() -> Iterator[Device]:
    """The best device with FP64. If none has it, as on a Mac, the best of all, and a test of an FP64 plan skips."""
    if not (devices := best_first(find_devices())):
        pytest.fail("The tests need an OpenCL device: install the `cpu` extra, or pocl.")
    open_engine = OpenCLEngine.__init__

    def open_or_skip(engine, device, plan, *rest, **more):
        require(device.target.has_fp64 or not plan.traits.uses_fp64, "FP64")
        if device.driver.startswith("rusticl 22.") and plan.words % 3 == 0:
            pytest.skip("this compiler ends the process over a size with a factor of 3")
        open_engine(engine, device, plan, *rest, **more)

    with mock.patch.object(OpenCLEngine, "__init__", open_or_skip):
        yield max(devices, key=lambda device: device.target.has_fp64)


@pytest.fixture(scope="session")
def fp64_device(device: Device) -> Device:
    require(device.target.has_fp64, "FP64")
    return device
