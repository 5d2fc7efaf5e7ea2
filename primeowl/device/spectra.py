"""The banks that hold an engine's spectra, and the convolution across them; the host's side of cl/spectra."""

import math
from collections.abc import Sequence

import numpy as np
import pyopencl as cl

from primeowl.core.errors import DeviceMemoryError
from primeowl.device import source
from primeowl.device.stream import Buffer, DriverError, Launch, Stream
from primeowl.transform.convolution import BANKS, all_bins, convolutions, spectrum_bytes
from primeowl.transform.plan import Plan
from primeowl.transform.target import Target

MIXES = 0  # the spectrum that holds each bin's mix; see multiply_pair()

_ABSENT = 2**32 - 1
_LAUNCH_WORDS = 2**29  # of a convolution's values: far within a desktop driver's limit
_REFUSALS = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_RESOURCES,
    cl.status_code.OUT_OF_HOST_MEMORY,
)


class Spectra:
    """A spectrum's number is its bank, plus BANKS times its index in that."""

    def __init__(self, stream: Stream, plan: Plan, target: Target) -> None:
        self._stream, self._plan = stream, plan
        self.each_bytes = spectrum_bytes(plan)
        self.most = BANKS * (target.max_buffer_bytes // self.each_bytes) - 1
        self.shapes = convolutions(plan, target)
        self._banks: list[Buffer] = []
        self._launches: dict[int, Launch] = {}
        self._tables = stream.allocate(3 * 4 * max(self.shapes))

    @property
    def used_bytes(self) -> int:
        return sum(bank.size for bank in self._banks)

    def allocate(self, count: int) -> range:
        """In place of all that it had."""
        self._stream.finish()
        while self._banks:
            self._banks.pop().release()  # a launch would keep it alive
        try:
            for bank in range(min(BANKS, count + 1)):
                self._banks.append(self._stream.allocate(len(range(bank, count + 1, BANKS)) * self.each_bytes))
                self._stream.touch(self._banks[-1])
            self._stream.finish()
        except DriverError as error:
            if error.code not in _REFUSALS:
                raise
            while self._banks:
                self._banks.pop().release()
            raise DeviceMemoryError(f"the driver refuses {count * self.each_bytes >> 20} MiB") from error
        return range(MIXES + 1, count + 1)

    def place(self, spectrum: int | None) -> tuple[Buffer | None, int]:
        """A kernel's arguments for it."""
        return (None, 0) if spectrum is None else (self._banks[spectrum % BANKS], spectrum // BANKS)

    def write(self, spectrum: int, origin: Buffer) -> None:
        size = min(origin.size, self.each_bytes)
        self._stream.copy(self._banks[spectrum % BANKS], origin, at=spectrum // BANKS * self.each_bytes, size=size)

    def convolve(self, sums: Sequence[int], taps: Sequence[int], values: Sequence[int]) -> None:
        degree = len(taps) - 1
        length = next(length for length in self.shapes if length >= len(sums) + 2 * degree)
        tables = np.full((3, length), _ABSENT, np.uint32)
        tables[0, np.arange(-degree, degree + 1)] = [*reversed(taps), *taps[1:]]
        tables[1, : len(values)] = values
        tables[2, -degree - np.arange(len(sums))] = sums
        self._stream.write(self._tables, tables)

        groups = math.ceil(all_bins(self._plan) / self.shapes[length].bins)
        parts = math.ceil(length * self._plan.words / _LAUNCH_WORDS)
        each = math.ceil(groups / parts)
        if length not in self._launches:
            self._launches[length] = self._build(length, each)
        launch = self._launches[length].set(*self._banks, *self._banks[:1] * (BANKS - len(self._banks)))
        for first_group in range(0, groups, each):
            launch.set(first_group, start=BANKS + 2)(weight=length // parts)

    def _build(self, length: int, groups: int) -> Launch:
        plan, stream, shape = self._plan, self._stream, self.shapes[length]
        roots = plan.traits.roots(plan.words, np.arange(length), length)
        scale = plan.traits.roots(plan.words, np.arange(1), length, divisor=length)
        table = stream.table(np.concatenate([roots.view(np.uint8), scale.view(np.uint8)]))
        program = stream.build(source.convolution_program(plan, shape))
        return Launch(stream, "convolve", groups, shape.group, program=program).set(table, self._tables, start=BANKS)
