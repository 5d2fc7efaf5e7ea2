"""Try a plan in a child process, where a driver can abort or hang without taking the run with it."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import Enum

from primeowl.device.discover import Device
from primeowl.device.waiting import Stopwatch
from primeowl.transform.plan import Plan
from primeowl.transform.target import Target

REPLY_MARK = "primeowl-probe: "  # the child's other output is the driver's

BUILD_LIMIT_SECONDS = 240.0
GPU_RUN_LIMIT_SECONDS = 60.0
CPU_RUN_LIMIT_SECONDS = 240.0  # a CPU runtime may compile at the first launch
_EXPONENT_THAT_DOUBLES_RUN_LIMIT = 200_000_000

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 2.0


class Stage(Enum):
    """The child does one of these for each line that it is sent, in this order."""

    BUILD = "building the kernels"
    CHECK = "the known-answer test"
    TIME = "timing"


@dataclass(frozen=True)
class Request:
    device_number: int
    device_name: str
    target: Target
    plan: Plan
    exponent: int


@dataclass(frozen=True)
class Verdict:
    seconds: float = 0.0  # per squaring, when it passed
    fault: str = ""  # why it failed
    built: bool = True
    output: str = ""  # of the compiler and the driver, when it failed


def probe(device: Device, plans: Sequence[Plan], exponent: int, deadline: float) -> dict[Plan, Verdict]:
    """Build the plans at once, then test and time them in turn. One still unfinished at `deadline` gets no verdict."""
    # A CPU runtime may leave its compiling to the first launch; a GPU's kernels may need the device to themselves.
    parallel_stages = 1 if device.target.is_gpu else 2
    verdicts = {}
    with ExitStack() as cleanup, suppress(_OutOfTimeError):
        children = {}
        for plan in plans:
            children[plan] = child = _Child(Request(device.number, device.name, device.target, plan, exponent))
            cleanup.callback(child.stop)
            child.allow(parallel_stages)
        for child in children.values():
            child.await_allowed(deadline)
        for plan, child in children.items():
            child.allow(len(Stage) - parallel_stages)
            child.await_allowed(deadline)
            child.stop()
            verdicts[plan] = child.verdict
    return verdicts


class _OutOfTimeError(Exception):
    pass


class _Child:
    def __init__(self, request: Request) -> None:
        self.verdict = Verdict()
        self._request = request
        self._stages = list(Stage)
        self._allowed = 0
        self._output: list[str] = []
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        # A fresh interpreter, not multiprocessing, which would run the user's script again. It imports what this
        # process does, and its own session keeps the terminal's signals from it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "primeowl.engine.select.probe_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        threading.Thread(target=self._listen, daemon=True).start()
        self._send(pickle.dumps(request))

    def allow(self, stages: int) -> None:
        self._allowed += stages
        self._send(b"\n" * stages)

    def await_allowed(self, deadline: float) -> None:
        while self._allowed and not self.verdict.fault:
            self._allowed -= 1
            stage = self._stages.pop(0)
            self.verdict = self._await(stage, deadline)

    def stop(self) -> None:
        if self._process.poll() is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)  # with any compiler or linker that it started
            with suppress(subprocess.TimeoutExpired):  # stuck inside a driver, it may never end
                self._process.wait(_EXIT_SECONDS)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _await(self, stage: Stage, deadline: float) -> Verdict:
        limit, stopwatch = self._limit(stage), Stopwatch()
        while stopwatch.read() < limit:
            try:
                line = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() > deadline:
                    raise _OutOfTimeError from None
                continue
            if line is None:
                return self._failed(stage, f"{stage.value} ended its process ({self._exit_cause()})")
            reply = json.loads(line)
            return self._failed(stage, reply["fault"]) if reply["fault"] else Verdict(reply["seconds"])
        return self._failed(stage, f"{stage.value} did not finish in {limit:.0f} s")

    def _limit(self, stage: Stage) -> float:
        if stage is Stage.BUILD:
            return BUILD_LIMIT_SECONDS
        base = GPU_RUN_LIMIT_SECONDS if self._request.target.is_gpu else CPU_RUN_LIMIT_SECONDS
        return base * (1 + self._request.exponent / _EXPONENT_THAT_DOUBLES_RUN_LIMIT)

    def _failed(self, stage: Stage, fault: str) -> Verdict:
        self.stop()
        return Verdict(fault=fault, built=stage is not Stage.BUILD, output="".join(self._output))

    def _exit_cause(self) -> str:
        try:
            status = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "no status"
        return f"status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"

    def _send(self, message: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the listener reports a child that has gone
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                text, _, reply = line.decode(errors="replace").partition(REPLY_MARK)
                self._output.append(text)
                if reply:
                    self._replies.put(reply)
        self._replies.put(None)
