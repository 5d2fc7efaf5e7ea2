"""The engine on OpenCL: registers, and the operations on them.

A register holds its number as the carry pass leaves it, weighted and transformed along the columns.
So every squaring is the same two launches, and only set() and get() convert.
"""

import functools
import gc
import inspect
from collections.abc import Callable, Sequence
from itertools import count as naturals
from typing import Any

import numpy as np
from gmpy2 import mpz, xmpz

from primeowl.core.errors import DeviceError
from primeowl.device import source
from primeowl.device.discover import Device
from primeowl.device.kernels import NO_TARGET, SQUARE_PARAMETERS, Kernels
from primeowl.device.memory import spare_bytes
from primeowl.device.spectra import MIXES, Spectra
from primeowl.device.squarer import PersistentSquarer, PlainSquarer
from primeowl.device.stream import Buffer, DriverError, Launch, Stream
from primeowl.device.transfer import Transfer
from primeowl.engine.api import Engine, EngineInfo, Reg, Room, Spectrum
from primeowl.transform import indices, memory
from primeowl.transform.memory import ERROR_BINS
from primeowl.transform.plan import Plan

_LUCAS_BATCH = 4096
_BUTTERFLY_COST = 0.1  # on an H100, from 0.085 at a length of 64 to 0.11 at 1024


def _with_device_errors(engine: type["OpenCLEngine"]) -> type["OpenCLEngine"]:
    """In every method, a driver's error becomes a DeviceError."""

    def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: "OpenCLEngine", /, *args: Any, **kwargs: Any) -> Any:
            try:
                return method(self, *args, **kwargs)
            except DriverError as error:
                raise DeviceError(f"{self.info.device} failed: {error}") from error

        return call

    for name, method in inspect.getmembers(engine, inspect.isfunction):
        setattr(engine, name, guarded(method))
    return engine


@_with_device_errors
class OpenCLEngine(Engine):
    def __init__(self, device: Device, plan: Plan, exponent: int, max_alloc: int | None = None) -> None:
        self.exponent, self.plan = exponent, plan
        self._device, self._max_alloc = device, max_alloc
        self.info = EngineInfo(
            plan.traits.name, plan.words, plan.spec, device.name, device.driver, device.target.is_gpu
        )
        self._registers: dict[Reg, Buffer] = {}
        self._freed: list[Buffer] = []  # used again, since a launch may keep one alive
        self._names = naturals()
        self._prepared: Reg | None = None  # whose spectrum is at hand
        self._stream = stream = Stream(device, plan)
        self._transfer = Transfer(stream, exponent)
        self._kernels = Kernels(stream, plan, exponent, self._transfer)
        squarer = PersistentSquarer if plan.schedule.persistent_groups else PlainSquarer
        self._squarer = squarer(stream, plan, self._kernels)

    def new(self, value: int | mpz = 0) -> Reg:
        reg = Reg(next(self._names))
        self._registers[reg] = self._freed.pop() if self._freed else self._stream.allocate(self.plan.register_bytes)
        self.set(reg, value)
        return reg

    def free(self, reg: Reg) -> None:
        self._freed.append(self._registers.pop(reg))

    def set(self, dst: Reg, value: int | mpz | xmpz) -> None:
        self._transfer.send(value)
        self._kernels.unpack()
        self._kernels.from_words.set(self._written(dst))()

    def get(self, src: Reg) -> mpz:
        self._pack_register(src)
        return self._transfer.receive()

    def res64(self, src: Reg) -> int:
        self._pack_register(src)
        return self._transfer.receive_low_bits()

    def copy(self, dst: Reg, src: Reg) -> None:
        if dst != src:
            self._stream.copy(self._written(dst), self._registers[src])

    def square(self, reg: Reg, count: int = 1) -> None:
        self._squarer.square(self._written(reg), count)

    def lucas(self, reg: Reg, count: int, shift: int = 0) -> None:
        for done in range(0, count, _LUCAS_BATCH):
            bits = []
            for _ in range(min(_LUCAS_BATCH, count - done)):
                shift = 2 * shift % self.exponent
                bits.append((shift + 1) % self.exponent)
            targets = indices.bit_targets(self.plan, self.exponent, np.array(bits)).astype(np.uint32)
            self._squarer.lucas(self._written(reg), targets)

    def square_times(self, reg: Reg, multipliers: Sequence[int]) -> None:
        targets = np.tile(NO_TARGET, (len(multipliers), 1))
        targets[:, 1] = list(multipliers)
        self._squarer.square_times(self._written(reg), targets)

    def mul(self, dst: Reg, by: Reg) -> None:
        self._transform(by)
        self._take_product(self._kernels.multiply, dst)

    def add(self, dst: Reg, other: Reg) -> None:
        self._combine(dst, other, subtracts=False)

    def sub(self, dst: Reg, other: Reg) -> None:
        self._combine(dst, other, subtracts=True)

    def room(self, registers: int) -> Room:
        spectra, held = self._spectra, len(self._registers) + len(self._freed)
        own_bytes = memory.engine_bytes(self.plan) + held * self.plan.register_bytes
        free = spare_bytes(self._device, own_bytes + spectra.used_bytes) + spectra.used_bytes
        free = min(free, self._max_alloc - own_bytes) if self._max_alloc else free
        # A partitioned register is padded. Those of an engine that has headroom for convolutions are not.
        each = spectra.each_bytes if self.plan.layout.partitioned else self.plan.register_bytes
        fitting = (free + held * self.plan.register_bytes - max(held, registers) * each) // spectra.each_bytes - 1
        return Room(max(0, min(fitting, spectra.most)), tuple(spectra.shapes), _BUTTERFLY_COST)

    def new_spectra(self, count: int) -> list[Spectrum]:
        spectra = self._spectra.allocate(count)
        self._with_spectra("list_mixes", MIXES).set(self._kernels.spectrum)()
        return list(map(Spectrum, spectra))

    def prepare(self, dst: Spectrum, src: Reg) -> None:
        self._transform(src)
        self._spectra.write(dst, self._kernels.spectrum)

    def mul_spectrum(self, dst: Reg, by: Spectrum, keep: Spectrum | None = None) -> None:
        self._take_product(self._with_spectra("keep_multiply", by, keep), dst)

    def convolve(self, sums: Sequence[Spectrum], taps: Sequence[Spectrum], values: Sequence[Spectrum]) -> None:
        self._spectra.convolve(sums, taps, values)

    def carry(self, dst: Reg, src: Spectrum) -> None:
        self._take_product(self._with_spectra("from_spectrum", src), dst, reads=False)

    def roundoff(self) -> float:
        bins = self._kernels.worst_errors
        worst = self._stream.read(bins, np.empty(ERROR_BINS // 2, np.uint64)).view(np.uint32).max()
        self._stream.write(bins, np.zeros(ERROR_BINS, np.uint32))
        return self.plan.join.roundoff(int(worst))

    def wait(self) -> None:
        self._stream.finish()

    def close(self) -> None:
        """Buffers and kernels go when nothing refers to them."""
        kept = {name: getattr(self, name) for name in ("exponent", "plan", "info")}
        vars(self).clear()
        vars(self).update(kept)
        gc.collect()  # a Stream and its launches refer to one another

    # Only P-1 needs these, so they are built at their first use.

    @functools.cached_property
    def _spectra(self) -> Spectra:
        return Spectra(self._stream, self.plan, self._device.target)

    @functools.cached_property
    def _spectra_kernels(self) -> dict[str, Launch]:
        program = self._stream.build(source.spectra_program(self.plan))
        return {name: self._kernels.square_pass(name, program) for name in source.SPECTRA_KERNELS}

    def _with_spectra(self, name: str, spectrum: int, kept: int | None = None) -> Launch:
        places = (*self._spectra.place(spectrum), *self._spectra.place(kept))
        return self._spectra_kernels[name].set(*places, start=SQUARE_PARAMETERS)

    def _transform(self, reg: Reg) -> None:
        """Have its spectrum at hand."""
        if self._prepared != reg:
            factor = self._registers[reg]
            if self._kernels.before:  # the middle pass works in place
                factor = self._kernels.factor
                self._stream.copy(factor, self._registers[reg])
            for launch in (*self._kernels.before, self._kernels.prepare):
                launch.set(factor)()
            self._prepared = reg

    def _take_product(self, product: Launch, dst: Reg, *, reads: bool = True) -> None:
        launches = self._kernels.product(product, self._kernels.watched_carry, self._written(dst))
        for launch in launches[0 if reads else len(self._kernels.before) :]:
            launch()

    def _combine(self, dst: Reg, other: Reg, *, subtracts: bool) -> None:
        data = self._written(dst)
        self._kernels.add.set(data, self._registers[other], int(subtracts))()
        self._kernels.to_words.set(data)()
        self._kernels.from_words.set(data)()

    def _pack_register(self, src: Reg) -> None:
        self._kernels.to_words.set(self._registers[src])()
        self._kernels.pack()

    def _written(self, reg: Reg) -> Buffer:
        if self._prepared == reg:
            self._prepared = None
        return self._registers[reg]
