"""Try a plan in a child process, where a driver can abort or hang without taking the run with it."""

import queue
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from primeowl.device.discover import Device
from primeowl.device.waiting import Stopwatch
from primeowl.system.children import Child
from primeowl.transform.plan import Plan

BUILD_LIMIT_SECONDS = 240.0
GPU_RUN_LIMIT_SECONDS = 60.0
CPU_RUN_LIMIT_SECONDS = 240.0  # a CPU runtime may compile at the first launch
_EXPONENT_THAT_DOUBLES_RUN_LIMIT = 200_000_000

_TEST_SECONDS = 2.0  # that a built plan takes to be tested and timed
_POLL_SECONDS = 0.05


class Step(Enum):
    """The child does one of these for each message that it is sent, in this order."""

    BUILD = "building the kernels"
    CHECK = "the known-answer test"
    TIME = "timing"


class Blame(StrEnum):
    NOTHING = auto()
    COMPILER = auto()  # the plan may only ask for too much
    DRIVER = auto()  # so may this one, or other plans had the memory
    KERNELS = auto()  # a wrong value, a crash or a hang
    ACCESS = auto()  # no context is to be had, so no plan can work: the device is gone, or another process's alone


@dataclass(frozen=True)
class Trial:
    """How a plan did."""

    seconds: float = 0.0  # per squaring, when it passed
    fault: str = ""  # why it failed
    blame: Blame = Blame.NOTHING
    output: str = ""  # of the compiler and the driver, when it failed

    @property
    def may_be_crowded_out(self) -> bool:
        return self.blame in (Blame.ACCESS, Blame.DRIVER)


def probe(device: Device, deadlines: Mapping[Plan, float], exponent: int) -> dict[Plan, Trial]:
    """Build the plans at once, then test and time them in turn. One that misses its deadline is left out."""
    # A CPU runtime may leave its compiling to the first launch; a GPU's kernels may need the device to themselves.
    parallel_steps = 1 if device.target.is_gpu else 2
    with ExitStack() as cleanup:
        probes = {}
        for plan in deadlines:
            probes[plan] = _Probe(device, plan, exponent)
            cleanup.callback(probes[plan].child.kill)
            probes[plan].allow(parallel_steps)
        for plan, one in probes.items():  # a slow build must leave the others time to be tested
            one.await_allowed(deadlines[plan] - _TEST_SECONDS * len(probes))
            if plan is next(iter(probes)) and one.trial and one.trial.may_be_crowded_out:
                return {plan: one.trial}  # the likeliest plan must not wait for the one that got the device
        for plan, one in probes.items():
            one.allow(len(Step) - parallel_steps)
            one.await_allowed(deadlines[plan])
            one.child.kill()
    return {plan: one.trial for plan, one in probes.items() if one.trial}


class _Probe:
    def __init__(self, device: Device, plan: Plan, exponent: int) -> None:
        self.trial: Trial | None = Trial()  # None once it is late
        self._request = device, plan, exponent
        self._steps = list(Step)
        self._allowed = 0
        self._output: list[bytes] = []
        self._replies: queue.SimpleQueue[Trial] = queue.SimpleQueue()
        self.child = Child(f"{__name__}_child", on_message=self._replies.put, on_line=self._output.append)
        self.child.send(self._request)

    def allow(self, steps: int) -> None:
        self._allowed += steps
        for _ in range(steps):
            self.child.send(None)

    def await_allowed(self, deadline: float) -> None:
        while self._allowed and self.trial and not self.trial.fault:
            self._allowed -= 1
            self.trial = self._await(self._steps.pop(0), deadline)
            if self.trial is None or self.trial.fault:
                self.child.kill()
                output = b"\n".join(self._output).decode(errors="replace")
                self.trial = self.trial and replace(self.trial, output=output)

    def _await(self, step: Step, deadline: float) -> Trial | None:
        limit, stopwatch = self._limit(step), Stopwatch()
        blame = Blame.COMPILER if step is Step.BUILD else Blame.KERNELS
        while stopwatch.read() < limit:
            try:
                return self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self.child.ended.is_set() and self._replies.empty():
                    return Trial(fault=f"{step.value} ended its process ({self.child.how_it_ended()})", blame=blame)
                if time.monotonic() > deadline:
                    return None
        return Trial(fault=f"{step.value} did not finish in {limit:.0f} s", blame=blame)

    def _limit(self, step: Step) -> float:
        if step is Step.BUILD:
            return BUILD_LIMIT_SECONDS
        device, _, exponent = self._request
        base = GPU_RUN_LIMIT_SECONDS if device.target.is_gpu else CPU_RUN_LIMIT_SECONDS
        return base * (1 + exponent / _EXPONENT_THAT_DOUBLES_RUN_LIMIT)
