"""Open the best engine that can be trusted: down one device's rungs, then the next device's, and last gmpy2."""

import functools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from primeowl.core.errors import DeviceError, DeviceHungError, SettingError
from primeowl.device.discover import Device, find_devices
from primeowl.engine.api import Engine, EngineInfo, EngineOptions
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import time_squaring
from primeowl.engine.select.rungs import Job, Rung, offers
from primeowl.engine.select.search import Choice, Search
from primeowl.engine.select.settings import (
    HOW_TO_GET_A_RUNTIME,
    allowed_devices,
    check_exponent,
    check_options,
    demands_kernels,
)
from primeowl.engine.select.verdicts import Verdicts
from primeowl.transform.plan import Plan

__all__ = ["Ladder", "check_options"]

log = logging.getLogger(__name__)

_KERNEL_START_SECONDS = 3.0  # a first build and probe take at least this
_GMP_REFERENCE = (77_936_867, 0.316)  # an exponent, and gmpy2's seconds per squaring on a Zen 5 core
_LARGEST_TIMED_GMP_EXPONENT = 2_000_000
_FEWEST_SQUARINGS_TO_COMPARE = 1000
_GMP_MARGIN = 1.5  # the two timings are brief, and may have met different loads


class Ladder:
    """An EngineSource. `devices` stands in for those of this machine."""

    def __init__(self, options: EngineOptions, devices: Sequence[Device] | None = None) -> None:
        self._options = options
        self._given_devices = devices
        self._verdicts = Verdicts()
        self._demoted: set[Rung] = set()
        self._opened: dict[EngineInfo, tuple[Job, Choice]] = {}
        self._said: set[str] = set()

    def open(self, exponent: int, *, squarings: int, careful: bool = False, min_words: int = 0) -> Engine:
        check_exponent(exponent)
        if self._options == EngineOptions() and squarings * _gmp_estimate(exponent) < _KERNEL_START_SECONDS:
            return _open_gmp(exponent, "the job is shorter than starting a GPU")
        job, offered = self._offers(Job(exponent, squarings, careful, min_words))
        if min_words and not offered:
            raise SettingError(f"The kernels have no size of {min_words} words or more for M{exponent}.")
        for device in self._devices:
            rungs = {rung: offered[rung] for rung in offered if rung.device == device and rung not in self._demoted}
            if not rungs:
                continue
            if not device.target.is_gpu:
                self._leave_gpus(offered)
            for choice in Search(rungs, self._options, job, self._verdicts).choices():
                if self._gmp_is_faster(job, choice):
                    return _open_gmp(exponent, f"at this size it is faster than {device}")
                if engine := self._open_kernels(job, choice):
                    self._keep_failures(device)
                    return engine
        if offered and demands_kernels(self._options):
            raise DeviceError(
                f"No kernels give right answers for M{exponent} on {self._devices[0]}. Update its driver and check its"
                " clocks, or leave out -device, -pci, -uid, -fft and -arith so that primeowl can try other ways."
            )
        self._leave_gpus(offered)
        if not self._devices:
            self._say_once(f"No usable OpenCL device, so this will be very slow. {HOW_TO_GET_A_RUNTIME}")
            return _open_gmp(exponent, "there is no device")
        return _open_gmp(exponent, "no OpenCL device works" if offered else "the kernels have no size for this job")

    def demote(self, engine: Engine, reason: str) -> bool:
        if engine.info not in self._opened:
            return False
        job, choice = self._opened[engine.info]
        self._set_aside(choice, reason)
        if not demands_kernels(self._options):
            return True
        offered = offers(self._devices, self._options, job)
        verdicts = (self._verdicts.get(rung.device, offered[rung][0]) for rung in offered.keys() - self._demoted)
        return any(verdict is None or not verdict.fault for verdict in verdicts)

    def device_of(self, engine: Engine) -> Device | None:
        """None for gmpy2."""
        return self._opened[engine.info][1].rung.device if engine.info in self._opened else None

    @functools.cached_property
    def _devices(self) -> list[Device]:
        return allowed_devices(self._options, find_devices() if self._given_devices is None else self._given_devices)

    def _offers(self, job: Job) -> tuple[Job, dict[Rung, list[Plan]]]:
        try:
            return job, offers(self._devices, self._options, job)
        except SettingError:
            if not self._options.fft_is_standing:
                raise
        job = replace(job, ignores_fft=True)
        offered = offers(self._devices, self._options, job)
        self._say_once(f"Ignoring config.txt's -fft {self._options.fft} where it does not suit the exponent.")
        return job, offered

    def _open_kernels(self, job: Job, choice: Choice) -> Engine | None:
        device, plan = choice.rung.device, choice.plan
        try:
            engine = OpenCLEngine(device, plan, job.exponent)
        except DeviceHungError:
            raise
        except DeviceError as error:
            self._set_aside(choice, str(error))
            return None
        self._opened[engine.info] = job, choice
        log.info("Device %d: %s, driver %s", device.number, device.name, device.driver)
        log.info(
            "FFT: %s, %d words of %s, %.2f bits per word, %s kernels",
            *(plan.spec, plan.words, engine.info.arithmetic, job.exponent / plan.words, plan.path.value),
        )
        if not any(other.target.is_gpu for other in self._devices):
            self._say_once(
                "Running on the CPU, not on a GPU. A GPU is many times faster: install its OpenCL driver, and see"
                " whether `primeowl -devices` lists it."
            )
        return engine

    def _set_aside(self, choice: Choice, reason: str) -> None:
        self._demoted.add(choice.rung)
        self._verdicts.forget(choice.rung.device, choice.plan)
        log.warning("Not using the %s: %s.", choice.rung, reason.rstrip("."))

    def _keep_failures(self, working: Device) -> None:
        """The next start may skip what failed, except on a GPU that could not work at all."""
        for device in self._devices:
            if device == working or not device.target.is_gpu:
                self._verdicts.keep_failures(device)

    def _leave_gpus(self, offered: dict[Rung, list[Plan]]) -> None:
        gpu_rungs = [rung for rung in offered if rung.device.target.is_gpu]
        for rung in gpu_rungs:
            for plan in offered[rung]:
                self._verdicts.forget(rung.device, plan)
        if gpu_rungs:
            self._say_once(
                "*** NO GPU WORKS: FALLING BACK TO THE CPU, WHICH IS MANY TIMES SLOWER. *** The reasons are above."
                " Update the GPU's driver and check its clocks; the next start tries it again."
            )

    def _gmp_is_faster(self, job: Job, choice: Choice) -> bool:
        if demands_kernels(self._options) or job.squarings < _FEWEST_SQUARINGS_TO_COMPARE:
            return False
        if choice.seconds < _gmp_estimate(job.exponent) / 4:  # no processor is that far from the reference
            return False
        timed = min(job.exponent, _LARGEST_TIMED_GMP_EXPONENT)
        seconds = time_squaring(GmpEngine(timed)) * _gmp_estimate(job.exponent) / _gmp_estimate(timed)
        return seconds * _GMP_MARGIN < choice.seconds

    def _say_once(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            log.warning(warning)


def _open_gmp(exponent: int, reason: str) -> Engine:
    engine = GmpEngine(exponent)
    log.info("Computing with %s on the CPU, not on a GPU: %s.", engine.info.driver, reason)
    return engine


def _gmp_estimate(exponent: int) -> float:
    """Seconds per squaring. With its cache misses, gmpy2's time grows about as p log(p)**2."""
    reference, seconds = _GMP_REFERENCE
    return seconds * exponent / reference * math.log(exponent, reference) ** 2
