"""Open the best engine that can be trusted: down one device's rungs, then the next device's, and last gmpy2."""

import functools
import gc
import itertools
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from primeowl.core.errors import DeviceError, DeviceLostError, SettingError
from primeowl.core.model import Headroom
from primeowl.device import presence, source
from primeowl.device.ahead import build_ahead, survives_building
from primeowl.device.discover import Device, find_devices
from primeowl.device.program import is_worth_building
from primeowl.engine.api import Engine, EngineInfo, EngineOptions, Workload, check_exponent
from primeowl.engine.gmp import GmpEngine
from primeowl.engine.opencl import OpenCLEngine
from primeowl.engine.select.known_answers import check_alive, time_squaring
from primeowl.engine.select.probe import BUILD_LIMIT_SECONDS
from primeowl.engine.select.records import Records
from primeowl.engine.select.rungs import Choice, offers
from primeowl.engine.select.search import Search
from primeowl.engine.select.settings import HOW_TO_GET_A_RUNTIME, allowed_devices, demands_kernels
from primeowl.system.children import Child
from primeowl.system.notices import NOTICE
from primeowl.system.restart import has_restarted

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 600.0, 6 * 3600.0

_KERNEL_START_SECONDS = 3.0  # a first build and probe take at least this
_GMP_REFERENCE = (77_936_867, 0.316)  # an exponent, and gmpy2's seconds per squaring on a Zen 5 core
_LARGEST_TIMED_GMP_EXPONENT = 2_000_000
_FEWEST_SQUARINGS_TO_COMPARE = 1000
_MOST_BUILDERS = 2
_POLL_SECONDS = 0.1
_GMP_MARGIN = 1.5  # the two timings are brief, and may have met different loads


class Ladder:
    """An EngineSource. `devices` stands in for those of this machine.

    An engine that is far slower than one that failed is only a stopgap: it carries a time at which to open again,
    and every failure is then forgiven. The pause doubles each time.
    """

    def __init__(self, options: EngineOptions, devices: Sequence[Device] | None = None) -> None:
        self._options = options
        self._given_devices = devices
        self._records = Records()
        self._opened: dict[EngineInfo, tuple[Workload, Choice]] = {}
        self._last_used: dict[Device, Choice] = {}
        self._retry_at, self._retry_pause = math.inf, FIRST_RETRY_SECONDS
        self._said: set[str] = set()
        self._builders: list[Child] = []

    def open(self, workload: Workload) -> Engine:
        check_exponent(exponent := workload.exponent)
        if self._is_short(workload):
            return _open_gmp(exponent, "the job is shorter than starting a GPU")
        gc.collect()  # in exclusive-process mode, a context that a failure's traceback still holds shuts out the next
        if time.monotonic() >= self._retry_at:
            self._forgive(careful=workload.careful)
        searches, a_gpu_failed = self._searches(workload), self._a_gpu_is_missing()
        for search in searches:
            if not (device := search.device).target.is_gpu:
                self._say_if_leaving_gpus(searches)
            while choice := self._best(search):
                if self._gmp_is_faster(workload, device, search.seconds(choice)):
                    engine = _open_gmp(exponent, f"at this size it is faster than {device}")
                elif kernels := self._open_kernels(workload, choice, search):
                    engine = kernels
                else:
                    continue
                if a_gpu_failed or search.is_far_slower(choice):
                    return self._as_stopgap(engine)
                self._records.keep_failures({offer.plan for each in searches for offer in each.offered})
                return engine
            a_gpu_failed |= device.target.is_gpu
        return self._last_resort(exponent, searches)

    def expect(self, workload: Workload) -> None:
        for child in [child for child in self._builders if child.ended.is_set()]:
            child.kill()
            self._builders.remove(child)
        if self._is_short(workload) or len(self._builders) >= _MOST_BUILDERS:
            return
        with suppress(SettingError):  # open() says why
            on_gpus = [search for search in self._searches(workload) if search.device.target.is_gpu]  # a CPU is busy
            if on_gpus and (choice := on_gpus[0].likeliest()):
                device = choice.rung.device
                # The probe builds the plain programs of the next engine anyway, so those come last.
                programs = source.headroom_programs(choice.plan, device.target, workload.headroom)
                self._builders += filter(None, [build_ahead(device, programs + source.programs(choice.plan))])

    def demote(self, engine: Engine, reason: str) -> bool:
        if engine.info not in self._opened:
            return False
        workload, choice = self._opened[engine.info]
        self._records.demote(choice, reason)
        self._say_unusable(f"the {choice.rung}", reason)
        return not demands_kernels(self._options) or any(search.likeliest() for search in self._searches(workload))

    def device_of(self, engine: Engine) -> Device | None:
        """None for gmpy2."""
        return self._opened[engine.info][1].rung.device if engine.info in self._opened else None

    @functools.cached_property
    def _listed(self) -> Sequence[Device]:
        return find_devices() if self._given_devices is None else self._given_devices

    @functools.cached_property
    def _devices(self) -> list[Device]:
        return allowed_devices(self._options, self._listed)

    def _is_short(self, workload: Workload) -> bool:
        seconds = workload.squarings * _gmp_estimate(workload.exponent)
        return self._options == EngineOptions() and seconds < _KERNEL_START_SECONDS

    def _searches(self, workload: Workload) -> list[Search]:
        """One for each device that has plans, best first."""
        try:
            offered = offers(self._devices, options := self._options, workload)
        except SettingError:
            if not self._options.fft_is_standing:
                raise
            offered = offers(self._devices, options := replace(self._options, fft=None), workload)
            self._say_once(f"Ignoring config.txt's -fft {self._options.fft} where it does not suit the exponent.")
        by_device = itertools.groupby(offered.items(), key=lambda offer: offer[0].device)
        return [Search(dict(own), options, workload, self._records) for _, own in by_device]

    def _best(self, search: Search) -> Choice | None:
        choice, device = search.best(), search.device
        if (refusal := self._records.refusal(device)) and device in self._last_used:
            raise self._lost(device, refusal)  # it may be this process's dead context that holds the device
        for what, why in search.failures().items():
            self._say_unusable(what, why)
        return choice

    def _open_kernels(self, workload: Workload, choice: Choice, search: Search) -> Engine | None:
        """None if the plan has turned out to be at fault."""
        device, plan = choice.rung.device, choice.plan
        if not self._builds_for(workload.headroom, choice):
            reason = "the driver's compiler fails over the kernels of P-1"
            if workload.headroom.terms > 1:  # the work can do without these
                raise SettingError(reason)
            self._records.demote(choice, reason)
            return None
        if isinstance(engine := _try_to_open(choice, workload.exponent, self._options.max_alloc), str):
            # What fails here and works in a fresh process is this process's fault.
            gc.collect()
            search.measure({choice: math.inf})
            if search.seconds(choice) == math.inf:
                return None
            if isinstance(engine := _try_to_open(choice, workload.exponent, self._options.max_alloc), str):
                raise self._lost(device, engine)
        self._opened[engine.info], self._last_used[device] = (workload, choice), choice
        presence.note_working(device, self._listed)
        log.info("Device %d: %s, driver %s", device.number, device.name, device.driver)
        log.info(
            "FFT: %s, %d words of %s, %.2f bits per word, %s kernels",
            *(plan.spec, plan.words, engine.info.arithmetic, workload.exponent / plan.words, plan.path.value),
        )
        if not any(other.target.is_gpu for other in self._devices):
            self._say_once(
                "Running on the CPU, not on a GPU. A GPU is many times faster: install its OpenCL driver, and see"
                " whether `primeowl -devices` lists it."
            )
        return engine

    def _builds_for(self, headroom: Headroom, choice: Choice) -> bool:
        """The probe has not built these programs."""
        device = choice.rung.device
        programs = source.headroom_programs(choice.plan, device.target, headroom)
        deadline = time.monotonic() + BUILD_LIMIT_SECONDS
        for program in programs:  # a builder that is on its way would finish first
            while self._is_building() and is_worth_building(device, *program) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        return survives_building(device, programs, BUILD_LIMIT_SECONDS)

    def _is_building(self) -> bool:
        return not all(child.ended.is_set() for child in self._builders)

    def _lost(self, device: Device, cause: str) -> DeviceLostError:
        if device in self._last_used:
            self._records.note_loss(self._last_used[device])
        return DeviceLostError(
            f"This process has lost {device}, as happens when a driver is reset: {cause.rstrip('.')}."
            " Only a new process can use it again."
        )

    def _last_resort(self, exponent: int, searches: list[Search]) -> Engine:
        if searches and demands_kernels(self._options):
            raise (DeviceLostError if has_restarted() else DeviceError)(  # a driver may still be recovering
                f"No kernels give right answers for M{exponent} on {self._devices[0]}. Update its driver and check its"
                " clocks, or leave out -device, -pci, -uid, -fft and -arith so that primeowl can try other ways."
            )
        self._say_if_leaving_gpus(searches)
        if searches:
            return self._as_stopgap(_open_gmp(exponent, "no OpenCL device works"))
        if self._devices:
            return _open_gmp(exponent, "the kernels have no size for this job")
        self._say_once(f"No usable OpenCL device, so this will be very slow. {HOW_TO_GET_A_RUNTIME}")
        engine = _open_gmp(exponent, "there is no device")
        return self._as_stopgap(engine) if self._a_gpu_is_missing() else engine

    def _as_stopgap(self, engine: Engine) -> Engine:
        self._retry_at = min(self._retry_at, time.monotonic() + self._retry_pause)
        engine.info = replace(engine.info, retry_at=self._retry_at)
        minutes = math.ceil((self._retry_at - time.monotonic()) / 60)
        log.warning("This is far slower than what failed, which a test tries again in %d minutes.", minutes)
        return engine

    def _forgive(self, *, careful: bool) -> None:
        """A test with no Gerbicz check does not go back to kernels that failed its checks."""
        if presence.missing_gpu(self._listed) and presence.is_back():
            raise DeviceLostError("A GPU has come back, which only a new process can see.")
        self._retry_at, self._retry_pause = math.inf, min(2 * self._retry_pause, _LONGEST_RETRY_SECONDS)
        set_aside, self._records = self._records.set_aside, Records(forgiving=True)
        if careful:
            self._records.set_aside = set_aside
        self._said.clear()

    def _a_gpu_is_missing(self) -> bool:
        if name := presence.missing_gpu(self._listed):
            self._say_once(f"*** {name} HAS WORKED ON THIS MACHINE, AND NO DRIVER LISTS IT NOW. ***", is_notice=True)
        return bool(name)

    def _say_if_leaving_gpus(self, searches: list[Search]) -> None:
        if any(search.device.target.is_gpu for search in searches):
            self._say_once(
                "*** NO GPU WORKS: FALLING BACK TO THE CPU, WHICH IS MANY TIMES SLOWER. *** The reasons are above."
                " Update the GPU's driver and check its clocks.",
                is_notice=True,
            )

    def _gmp_is_faster(self, workload: Workload, device: Device, kernel_seconds: float) -> bool:
        exponent = workload.exponent
        if demands_kernels(self._options) or workload.squarings < _FEWEST_SQUARINGS_TO_COMPARE:
            return False
        if device.target.is_gpu and exponent > _LARGEST_TIMED_GMP_EXPONENT:  # it was only busy when it was timed
            return False
        if kernel_seconds < _gmp_estimate(exponent) / 4:  # no processor is that far from the reference
            return False
        timed = min(exponent, _LARGEST_TIMED_GMP_EXPONENT)
        seconds = time_squaring(GmpEngine(timed)) * _gmp_estimate(exponent) / _gmp_estimate(timed)
        return seconds * _GMP_MARGIN < kernel_seconds

    def _say_unusable(self, what: str, why: str) -> None:
        self._say_once(f"Not using {what}: {why.rstrip('.')}.")

    def _say_once(self, warning: str, *, is_notice: bool = False) -> None:
        if warning not in self._said:
            self._said.add(warning)
            log.warning("%s", warning, extra=NOTICE if is_notice else None)


def _try_to_open(choice: Choice, exponent: int, max_alloc: int | None) -> Engine | str:
    """The engine, or why there is none."""
    try:
        engine = OpenCLEngine(choice.rung.device, choice.plan, exponent, max_alloc)
        check_alive(engine)
    except DeviceLostError:
        raise
    except DeviceError as error:
        return str(error)
    return engine


def _open_gmp(exponent: int, reason: str) -> Engine:
    engine = GmpEngine(exponent)
    log.info("Computing with %s on the CPU, not on a GPU: %s.", engine.info.driver, reason)
    return engine


def _gmp_estimate(exponent: int) -> float:
    """Seconds per squaring. With its cache misses, gmpy2's time grows about as p log(p)**2."""
    reference, seconds = _GMP_REFERENCE
    return seconds * exponent / reference * math.log(exponent, reference) ** 2
