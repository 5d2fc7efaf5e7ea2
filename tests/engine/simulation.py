"""Described devices with a simulated driver and clock, under the real ladder. gmpy2 does the arithmetic."""

import uuid
import weakref
from types import SimpleNamespace

from primeowl.core.errors import DeviceError
from primeowl.device import presence
from primeowl.engine.api import EngineInfo, EngineOptions
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.select import ladder, records, search
from primeowl.engine.select.probe import Blame, Trial
from primeowl.engine.select.rungs import Choice, Rung
from primeowl.runner import rig
from primeowl.transform.arithmetic import ARITHMETICS
from tests.device import described

FIRST_TEST = 150_000_001


def forget_records(monkeypatch):
    """Records of one test's own. Binaries stay shared."""
    for module, name in ((records, "_TRIALS"), (records, "_RATIOS"), (records, "_LOSSES"), (presence, "_GPUS")):
        monkeypatch.setattr(module, name, f"{getattr(module, name)}-{uuid.uuid4()}")


def uses_fp64(plan):
    return ARITHMETICS[plan.arithmetic].uses_fp64


class StandIn(GmpEngine):
    def __init__(self, machine, device, plan, exponent):
        super().__init__(exponent)
        self.machine, self.device, self.plan = machine, device, plan
        name = ARITHMETICS[plan.arithmetic].name
        self.info = EngineInfo(name, plan.words, plan.spec, device.name, device.driver, device.target.is_gpu)

    def res64(self, src):
        if self.machine.is_context_lost and self.info.is_gpu:
            raise DeviceError(f"{self.info.device} failed: OUT_OF_RESOURCES")
        return super().res64(src)

    def close(self):
        self.machine.contexts.discard(self)
        super().close()


class Machine:
    """Tests set `fault` and `speed`, functions of a Choice, and the flags."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        self.build_seconds, self.turn_seconds = 25.0, 2.0
        self.fault = lambda choice: None  # a Blame
        self.speed = lambda choice: choice.estimate * (1 if choice.rung.device.target.is_gpu else 100)
        self.is_exclusive = self.is_context_lost = False
        self.contexts = weakref.WeakSet()
        self.waves = []
        self._built = set()
        clock = SimpleNamespace(monotonic=lambda: self.now)
        for module in (ladder, search, rig):
            monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(search, "probe", self._probe)
        monkeypatch.setattr(search, "_host_room", lambda: 6)
        monkeypatch.setattr(ladder, "OpenCLEngine", self._open)
        monkeypatch.setattr(records, "program_source", lambda plan: plan.spec)

    @property
    def probed(self):
        return [choice for wave in self.waves for choice in wave]

    def start(self, *devices, **options):
        """The ladder of a new process."""
        self.is_context_lost = False
        self.contexts.clear()
        self.waves.clear()
        return ladder.Ladder(EngineOptions(**options), described.machine(*devices))

    def _open(self, device, plan, exponent, max_alloc=None):
        if self.fault(Choice(Rung(device, plan.arithmetic, plan.path), plan)) or (self.is_exclusive and self.contexts):
            raise DeviceError(f"{device.name} failed: DEVICE_NOT_AVAILABLE")
        self.contexts.add(engine := StandIn(self, device, plan, exponent))
        return engine

    def _probe(self, device, deadlines, exponent):
        wave = [Choice(Rung(device, plan.arithmetic, plan.path), plan) for plan in deadlines]
        self.waves.append(wave)
        if self.is_exclusive and device.target.is_gpu and (self.contexts or len(wave) > 1):
            return {wave[0].plan: Trial(fault="no context", blame=Blame.ACCESS)}
        trials, started = {}, self.now
        for choice in wave:
            built_at = started + (1 if choice in self._built else self.build_seconds)
            if blame := self.fault(choice):
                trials[choice.plan] = Trial(fault=f"a fault of the {blame}", blame=blame)
            elif (done_at := max(self.now, built_at) + self.turn_seconds) > deadlines[choice.plan]:
                self.now = max(self.now, deadlines[choice.plan])
            else:
                self.now, trials[choice.plan] = done_at, Trial(self.speed(choice))
                self._built.add(choice)
        return trials
