"""Build programs into the cache before they are wanted, in a child process beside the work."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import pyopencl as cl

from primeowl.core.errors import DeviceError
from primeowl.device import nvml
from primeowl.device.discover import NVIDIA, Device, find_again
from primeowl.device.program import build, is_worth_building
from primeowl.device.source import Program
from primeowl.system.background import call_in_child
from primeowl.system.children import Child, Parent

log = logging.getLogger(__name__)


def build_ahead(device: Device, programs: Sequence[Program]) -> Child | None:
    """None if there is nothing to do. Nothing depends on the child: what it has not built is built at its first use."""
    if not (lacking := [program for program in programs if is_worth_building(device, *program)]):
        return None
    if device.maker == NVIDIA and not nvml.takes_several_processes(device):  # the child would shut the work out
        return None
    return call_in_child(_build_all, device, lacking)


def survives_building(device: Device, programs: Sequence[Program], seconds: float) -> bool:
    """Wait for a child to build those that the cache lacks. False if the driver's compiler aborts or hangs."""
    if not (child := build_ahead(device, programs)):
        return True
    log.info("Building more kernels. That happens once for a size.")
    try:
        return child.wait(seconds) == 0
    finally:
        child.kill()


def _build_all(parent: Parent, device: Device, programs: Sequence[Program]) -> None:
    with suppress(cl.Error, DeviceError):
        context = cl.Context([(device := find_again(device)).handle])
        for program in programs:
            build(context, device, *program)
