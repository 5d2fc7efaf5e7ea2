"""The engine on OpenCL: registers, and the order of the launches.

A register holds its number as the carry pass leaves it, weighted and transformed along the columns.
So every squaring is the same two launches, and only set() and get() convert.
"""

import functools
import gc
from collections.abc import Callable, Sequence
from itertools import count as naturals
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from gmpy2 import mpz, xmpz
from numpy.typing import NDArray

from primeowl.core.errors import DeviceError
from primeowl.device import source
from primeowl.device.discover import Device
from primeowl.device.memory import spare_bytes
from primeowl.device.spectra import MIXES, Spectra
from primeowl.device.stream import Buffer, DriverError, Launch, Program, Stream
from primeowl.device.transfer import Transfer
from primeowl.engine.api import EngineInfo, Reg, Room, Spectrum
from primeowl.transform import indices, memory, persistent, weights
from primeowl.transform.memory import ERROR_BINS
from primeowl.transform.plan import PLAIN_GROUP, Plan
from primeowl.transform.twiddles import TwiddleLayout

_P = ParamSpec("_P")
_R = TypeVar("_R")

_CARRY_PARAMETERS = 8  # of cl/carry/halves.cl; a kernel's own follow them
_SQUARE_PARAMETERS = 4  # likewise, of cl/square/kernel.cl
_NO_TARGET = np.array([2**32 - 1, 0], np.uint32)
_LUCAS_BATCH = 4096
_PERSISTENT_WORDS = 2**29  # of work in a launch of the persistent kernel: far within a desktop driver's limit
_PRODUCERS_WORDS = 2**31  # only cards with fast FP64 have them
_PERSISTENT_STEPS = 1000
_BUTTERFLY_COST = 0.1


def _driver_errors(
    method: Callable[Concatenate["OpenCLEngine", _P], _R],
) -> Callable[Concatenate["OpenCLEngine", _P], _R]:
    @functools.wraps(method)
    def guarded(self: "OpenCLEngine", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return method(self, *args, **kwargs)
        except DriverError as error:
            raise DeviceError(f"{self.info.device} failed: {error}") from error

    return guarded


class OpenCLEngine:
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
        self._persistent_steps = 0
        self._sorted_tiles: dict[Buffer, Buffer] = {}
        self._open(device)

    @_driver_errors
    def _open(self, device: Device) -> None:
        plan, exponent = self.plan, self.exponent
        self._stream = stream = Stream(device, plan)
        twiddles = TwiddleLayout(plan)
        roots_in = stream.table(twiddles.table(outward=False))
        roots_out = roots_in if plan.transform.conjugate_inverts else stream.table(twiddles.table(outward=True))
        rows = stream.table(weights.row_table(plan, exponent))
        product_columns, register_columns = (
            stream.uniform_table(weights.column_table(plan, exponent, of_product=which)) for which in (True, False)
        )
        self._tiles, places = (
            stream.table(table(plan).astype(np.uint32)) for table in (indices.tile_rows, indices.places)
        )

        run_count, carry_bytes = plan.words // (2 * plan.carry.lines), memory.carry_bytes(plan)
        empty = np.iinfo(f"i{carry_bytes}").min
        mailboxes = stream.table(np.full(memory.mailboxes(plan), empty, f"i{carry_bytes}"))
        words, carries = stream.allocate(plan.words * plan.join.word_bytes), stream.allocate(run_count * carry_bytes)
        self._spectrum = stream.allocate(plan.register_bytes)
        self._transfer = Transfer(stream, exponent)
        self._worst_errors = stream.table(np.zeros(ERROR_BINS, np.uint32))
        self._counts = stream.table(np.zeros(5, np.uint32))  # of cl/persistent/kernel.cl
        self._targets = stream.allocate(8 * _PERSISTENT_STEPS)

        self._square_tables = (roots_in, roots_out, self._tiles)

        def square_kernel(name: str) -> Launch:
            return self._square_kernel(name).set(self._spectrum, start=_SQUARE_PARAMETERS)

        def carry_kernel(
            name: str, groups: int, items: int, columns: object, handed_on: Buffer, *own: object
        ) -> Launch:
            tables = (roots_in, roots_out, rows, columns)
            launch = Launch(stream, name, groups, items, plan.carry)
            return launch.set(*tables, words, handed_on, self._worst_errors, *own, start=1)

        def plain_kernel(name: str, items: int, *arguments: object, start: int = 0) -> Launch:
            return Launch(stream, name, items // PLAIN_GROUP).set(*arguments, start=start)

        group = plan.carry.group
        self._prepare, self._multiply = square_kernel("prepare_pass"), square_kernel("multiply_pass")
        whole_pass = (plan.carry_groups, plan.items(plan.carry), product_columns, mailboxes, _NO_TARGET)
        self._watched_carry = carry_kernel("watched_carry_pass", *whole_pass)
        self._to_words = carry_kernel("to_words", plan.carry_tiles, group, register_columns, carries)
        self._from_words = carry_kernel("from_words", plan.carry_tiles, group, register_columns, carries, 1)
        number = self._transfer.number
        self._unpack = plain_kernel("unpack", plan.words, words, carries, places, number, exponent)
        self._pack = plain_kernel("pack", self._transfer.chunks, words, carries, places, number, exponent)

        self._add = plain_kernel(
            "add_data", plan.layout.elements(plan.transform) // plan.layout.lanes + PLAIN_GROUP - 1
        )

        # The launches before the square pass, between it and the carry pass, and after that.
        self._before: list[Launch] = []
        self._between: list[Launch] = []
        self._after: list[Launch] = []
        if plan.middle > 1:
            self._factor = stream.allocate(plan.register_bytes)
            items = plan.transform.rows * plan.square.length
            self._before.append(plain_kernel("middle_in", items, roots_in, start=1))
            self._between.append(plain_kernel("middle_out", items, roots_out, start=1))
        if not plan.waits:
            self._after.append(
                carry_kernel(
                    "from_words", plan.carry_groups, group, product_columns, mailboxes, plan.schedule.carry_walk
                )
            )
        if plan.schedule.persistent_groups:
            items, own = persistent.items(plan), (self._tiles, self._counts, self._targets)
            self._square_many = carry_kernel(
                "square_many", plan.schedule.persistent_groups, items, product_columns, mailboxes, *own
            )
        else:
            self._square, self._carry = square_kernel("square_pass"), carry_kernel("carry_pass", *whole_pass)

    @_driver_errors
    def new(self, value: int | mpz = 0) -> Reg:
        reg = Reg(next(self._names))
        self._registers[reg] = self._freed.pop() if self._freed else self._stream.allocate(self.plan.register_bytes)
        self.set(reg, value)
        return reg

    def free(self, reg: Reg) -> None:
        self._freed.append(self._registers.pop(reg))

    @_driver_errors
    def set(self, dst: Reg, value: int | mpz | xmpz) -> None:
        self._transfer.send(value)
        self._unpack()
        self._from_words.set(self._written(dst))()

    @_driver_errors
    def get(self, src: Reg) -> mpz:
        self._pack_register(src)
        return self._transfer.receive()

    @_driver_errors
    def res64(self, src: Reg) -> int:
        self._pack_register(src)
        return self._transfer.receive_low_bits()

    @_driver_errors
    def copy(self, dst: Reg, src: Reg) -> None:
        if dst != src:
            self._stream.copy(self._written(dst), self._registers[src])

    @_driver_errors
    def square(self, reg: Reg, count: int = 1) -> None:
        if self.plan.schedule.persistent_groups:
            self._square_persistent(self._square_many, reg, count)
        elif count:
            launches = self._bind(self._square, self._carry, reg)
            for _ in range(count - 1):
                for launch in launches:
                    launch()
            self._take_product(self._square, reg)  # watching costs a few percent, so only the last squaring does

    @_driver_errors
    def lucas(self, reg: Reg, count: int, shift: int = 0) -> None:
        for done in range(0, count, _LUCAS_BATCH):
            bits = []
            for _ in range(min(_LUCAS_BATCH, count - done)):
                shift = 2 * shift % self.exponent
                bits.append((shift + 1) % self.exponent)
            targets = indices.bit_targets(self.plan, self.exponent, np.array(bits)).astype(np.uint32)
            if self.plan.schedule.persistent_groups:
                self._square_persistent(self._square_many, reg, len(targets), targets, lucas=True)
            else:
                self._square_for_each(targets, self._watched_carry, reg)

    @_driver_errors
    def square_times(self, reg: Reg, multipliers: Sequence[int]) -> None:
        targets = np.tile(_NO_TARGET, (len(multipliers), 1))
        targets[:, 1] = list(multipliers)
        if self.plan.schedule.persistent_groups:
            self._square_persistent(self._multiplying[0], reg, len(targets), targets)
        else:
            self._square_for_each(targets[:-1], self._multiplying[0], reg)
            self._square_for_each(targets[-1:], self._multiplying[1], reg)

    @_driver_errors
    def mul(self, dst: Reg, by: Reg) -> None:
        self._transform(by)
        self._take_product(self._multiply, dst)

    def add(self, dst: Reg, other: Reg) -> None:
        self._combine(dst, other, subtracts=False)

    def sub(self, dst: Reg, other: Reg) -> None:
        self._combine(dst, other, subtracts=True)

    @_driver_errors
    def room(self, registers: int) -> Room:
        spectra, held = self._spectra, len(self._registers) + len(self._freed)
        own_bytes = memory.engine_bytes(self.plan) + held * self.plan.register_bytes
        free = spare_bytes(self._device, own_bytes + spectra.used_bytes) + spectra.used_bytes
        free = min(free, self._max_alloc - own_bytes) if self._max_alloc else free
        # A partitioned register is padded. Those of an engine that has headroom for convolutions are not.
        each = spectra.each_bytes if self.plan.layout.partitioned else self.plan.register_bytes
        fitting = (free + held * self.plan.register_bytes - max(held, registers) * each) // spectra.each_bytes - 1
        return Room(max(0, min(fitting, spectra.most)), tuple(spectra.shapes), _BUTTERFLY_COST)

    @_driver_errors
    def new_spectra(self, count: int) -> list[Spectrum]:
        spectra = self._spectra.allocate(count)
        self._with_spectra("list_mixes", MIXES).set(self._spectrum)()
        return list(map(Spectrum, spectra))

    @_driver_errors
    def prepare(self, dst: Spectrum, src: Reg) -> None:
        self._transform(src)
        self._spectra.write(dst, self._spectrum)

    @_driver_errors
    def mul_spectrum(self, dst: Reg, by: Spectrum, keep: Spectrum | None = None) -> None:
        self._take_product(self._with_spectra("keep_multiply", by, keep), dst)

    @_driver_errors
    def convolve(self, sums: Sequence[Spectrum], taps: Sequence[Spectrum], values: Sequence[Spectrum]) -> None:
        self._spectra.convolve(sums, taps, values)

    @_driver_errors
    def carry(self, dst: Reg, src: Spectrum) -> None:
        self._take_product(self._with_spectra("from_spectrum", src), dst, reads=False)

    def corrupt(self, reg: Reg) -> None:
        self.set(reg, self.get(reg).bit_flip(self.exponent // 2))

    @_driver_errors
    def roundoff(self) -> float:
        worst = self._stream.read(self._worst_errors, np.empty(ERROR_BINS // 2, np.uint64)).view(np.uint32).max()
        self._stream.write(self._worst_errors, np.zeros(ERROR_BINS, np.uint32))
        return self.plan.join.roundoff(int(worst))

    @_driver_errors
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
    def _multiplying(self) -> list[Launch]:
        """The kernels that carry, with a multiplier."""
        program = self._stream.build(source.multiplier_program(self.plan))
        plain = [self._square_many] if self.plan.schedule.persistent_groups else [self._carry, self._watched_carry]
        return [launch.from_program(program) for launch in plain]

    @functools.cached_property
    def _spectra(self) -> Spectra:
        return Spectra(self._stream, self.plan, self._device.target)

    @functools.cached_property
    def _spectra_kernels(self) -> dict[str, Launch]:
        program = self._stream.build(source.spectra_program(self.plan))
        return {name: self._square_kernel(name, program) for name in source.SPECTRA_KERNELS}

    def _with_spectra(self, name: str, spectrum: int, kept: int | None = None) -> Launch:
        places = (*self._spectra.place(spectrum), *self._spectra.place(kept))
        return self._spectra_kernels[name].set(*places, start=_SQUARE_PARAMETERS)

    def _square_kernel(self, name: str, program: Program | None = None) -> Launch:
        plan = self.plan
        groups = persistent.square_groups(plan) if plan.square.producers else plan.square_tiles
        launch = Launch(self._stream, name, groups, plan.items(plan.square), plan.square, program)
        return launch.set(*self._square_tables, start=1)

    def _transform(self, reg: Reg) -> None:
        """Have its spectrum at hand."""
        if self._prepared != reg:
            factor = self._registers[reg]
            if self._before:  # the middle pass works in place
                factor = self._factor
                self._stream.copy(factor, self._registers[reg])
            for launch in (*self._before, self._prepare):
                launch.set(factor)()
            self._prepared = reg

    def _take_product(self, product: Launch, dst: Reg, *, reads: bool = True) -> None:
        carry = self._watched_carry.set(_NO_TARGET, start=_CARRY_PARAMETERS)
        for launch in self._bind(product, carry, dst)[0 if reads else len(self._before) :]:
            launch()

    def _square_for_each(self, targets: NDArray[np.uint32], carry: Launch, reg: Reg) -> None:
        launches = self._bind(self._square, carry, reg)
        for target in targets:
            carry.set(target, start=_CARRY_PARAMETERS)
            for launch in launches:
                launch()

    @_driver_errors
    def _combine(self, dst: Reg, other: Reg, *, subtracts: bool) -> None:
        data = self._written(dst)
        self._add.set(data, self._registers[other], int(subtracts))()
        self._to_words.set(data)()
        self._from_words.set(data)()

    def _pack_register(self, src: Reg) -> None:
        self._to_words.set(self._registers[src])()
        self._pack()

    def _written(self, reg: Reg) -> Buffer:
        if self._prepared == reg:
            self._prepared = None
        return self._registers[reg]

    def _bind(self, product: Launch, carry: Launch, reg: Reg) -> list[Launch]:
        """The launches of one squaring or multiplication of `reg`."""
        data = self._written(reg)
        return [launch.set(data) for launch in (*self._before, product, *self._between, carry, *self._after)]

    def _tiles_by_partition(self, data: Buffer) -> Buffer:
        """The tiles in the order that suits this register's place in memory; see cl/persistent/partitions.cl."""
        if data not in self._sorted_tiles:
            plan, stream = self.plan, self._stream
            partitions = np.empty(plan.square_tiles, np.uint64)
            found = stream.allocate(partitions.nbytes)
            Launch(stream, "find_partitions", 1, 1).set(data, self._tiles, found)()
            order = indices.tiles_by_partition(plan, stream.read(found, partitions).view(np.int64))
            self._sorted_tiles[data] = stream.table(indices.tile_rows(plan)[order].astype(np.uint32))
        return self._sorted_tiles[data]

    def _square_persistent(
        self, launch: Launch, reg: Reg, count: int, targets: NDArray[np.uint32] | None = None, *, lucas: bool = False
    ) -> None:
        words = _PRODUCERS_WORDS if self.plan.carry.producers else _PERSISTENT_WORDS
        limit = max(1, min(_PERSISTENT_STEPS, words // self.plan.words))
        data = self._written(reg)
        launch.set(data)
        if self.plan.layout.partitioned:
            launch.set(self._tiles_by_partition(data), start=_CARRY_PARAMETERS)
        for done in range(0, count, limit):
            steps = min(limit, count - done)
            if targets is not None:
                self._stream.write(self._targets, targets[done : done + steps])
            launch.set(int(lucas), self._persistent_steps, steps, start=_CARRY_PARAMETERS + 3)
            launch(weight=2 * steps)
            self._persistent_steps = (self._persistent_steps + steps) % 2**32
