"""Try a plan in a child process, where a driver can abort or hang without taking the run with it."""

import queue
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from primeowl.core.errors import DeviceHungError, NoAccessError
from primeowl.device.discover import Device, find_again
from primeowl.device.program import BuildError, require_access
from primeowl.device.waiting import Stopwatch
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import WrongAnswerError, check_operations, time_squaring
from primeowl.system.background import call_in_child
from primeowl.system.children import Parent
from primeowl.transform.plan import Plan

BUILD_LIMIT_SECONDS = 240.0
GPU_RUN_LIMIT_SECONDS = 60.0
CPU_RUN_LIMIT_SECONDS = 240.0  # a CPU runtime may compile at the first launch
_EXPONENT_THAT_DOUBLES_RUN_LIMIT = 200_000_000

_TEST_SECONDS = 2.0  # that a built plan takes to be tested and timed
_POLL_SECONDS = 0.05
_LONGEST_FAULT = 300


class Step(Enum):
    """The child does these in order, and answers each with a Trial."""

    BUILD = "building the kernels"
    CHECK = "the known-answer test"
    TIME = "timing"


class Blame(StrEnum):
    NOTHING = auto()
    COMPILER = auto()  # the plan may only ask for too much
    DRIVER = auto()  # so may this one, or other plans had the memory
    KERNELS = auto()  # a wrong value, a crash or a hang
    ACCESS = auto()  # no context is to be had, so no plan can work: the device is gone, or another process's alone


_BLAMES = {
    NoAccessError: Blame.ACCESS,
    BuildError: Blame.COMPILER,
    WrongAnswerError: Blame.KERNELS,
    DeviceHungError: Blame.KERNELS,
}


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
    at_once = [Step.BUILD] if device.target.is_gpu else [Step.BUILD, Step.CHECK]
    with ExitStack() as cleanup:
        probes = {}
        for plan in deadlines:
            probes[plan] = _Probe(device, plan, exponent, at_once[-1])
            cleanup.callback(probes[plan].child.kill)
        for plan, one in probes.items():  # a slow build must leave the others time to be tested
            one.await_steps(at_once, deadlines[plan] - _TEST_SECONDS * len(probes))
            if plan is next(iter(probes)) and one.trial and one.trial.may_be_crowded_out:
                return {plan: one.trial}  # the likeliest plan must not wait for the one that got the device
        for plan, one in probes.items():
            one.child.send("its turn")
            one.await_steps([step for step in Step if step not in at_once], deadlines[plan])
            one.child.kill()
    return {plan: one.trial for plan, one in probes.items() if one.trial}


def _take_steps(parent: Parent, device: Device, plan: Plan, exponent: int, last_at_once: Step) -> None:
    """The child's part."""

    def passed(step: Step, seconds: float = 0.0) -> None:
        parent.send(Trial(seconds))
        if step is last_at_once:
            parent.receive()

    try:
        require_access(device := find_again(device))
        engine = OpenCLEngine(device, plan, exponent)
        passed(Step.BUILD)
        check_operations(engine)
        passed(Step.CHECK)
        passed(Step.TIME, time_squaring(engine))
    except Exception as error:
        print(error.log if isinstance(error, BuildError) else traceback.format_exc(), flush=True)
        fault = (str(error) or type(error).__name__).splitlines()[0][:_LONGEST_FAULT]
        parent.send(Trial(fault=fault, blame=_BLAMES.get(type(error), Blame.DRIVER)))


class _Probe:
    def __init__(self, device: Device, plan: Plan, exponent: int, last_at_once: Step) -> None:
        self.trial: Trial | None = Trial()  # None once it is late
        self._request = device, plan, exponent
        self._output: list[bytes] = []
        self._replies: queue.SimpleQueue[Trial] = queue.SimpleQueue()
        self.child = call_in_child(
            _take_steps, *self._request, last_at_once, on_message=self._replies.put, on_line=self._output.append
        )

    def await_steps(self, steps: Sequence[Step], deadline: float) -> None:
        for step in steps:
            if self.trial and not self.trial.fault:
                self.trial = self._await(step, deadline)
        if self.trial is None or self.trial.fault:
            self.child.kill()
            self.trial = self.trial and replace(self.trial, output=b"\n".join(self._output).decode(errors="replace"))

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
