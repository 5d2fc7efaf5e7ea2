"""Launches go to the loader directly where there is one, and otherwise through pyopencl."""

import pyopencl
import pytest

from primeowl.device import stream
from primeowl.device.stream import DriverError, Launch, Stream
from primeowl.engine.opencl import OpenCLEngine
from tests.engine.rigging import squares_rightly
from tests.kernels.plans import PLANS


def test_a_launch_asks_for_no_event(device, monkeypatch):
    monkeypatch.delattr(pyopencl, "enqueue_nd_range_kernel")
    assert squares_rightly(OpenCLEngine(device, PLANS[0], PLANS[0].max_exponent()))


def test_launches_work_without_the_loaders_library(device, monkeypatch):
    monkeypatch.setattr(stream, "loader_function", lambda name: None)
    assert squares_rightly(OpenCLEngine(device, PLANS[0], PLANS[0].max_exponent()))


def test_a_refused_launch_is_an_error(device):
    with pytest.raises(DriverError, match="INVALID_KERNEL_ARGS"):
        Launch(Stream(device, PLANS[0]), "sum64", 1)()
