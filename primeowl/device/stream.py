"""A command queue with its program: bounded in depth, polite in its waits, and checked in what it reads back."""

import ctypes
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from primeowl.core.errors import DeviceError
from primeowl.device import source
from primeowl.device.discover import Device
from primeowl.device.drivers import loader_function
from primeowl.device.program import build
from primeowl.device.waiting import wait
from primeowl.transform.plan import PLAIN_GROUP, Plan

Buffer = cl.Buffer
Program = cl.Program
DriverError = cl.Error

_BATCH_LAUNCHES = 100  # a full queue makes NVIDIA's driver spin
_BATCHES_IN_FLIGHT = 3
_READ_ATTEMPTS = 3
WRITES_IN_FLIGHT = 2


class Launch:
    """A kernel with its grid. Arguments are set apart from launching, since that is most of a launch's cost."""

    def __init__(
        self, stream: "Stream", name: str, groups: int, items: int = PLAIN_GROUP, program: Program | None = None
    ) -> None:
        self._stream, self._grid, self._group = stream, (groups * items,), (items,)
        self._kernel = cl.Kernel(program or stream.program, name)
        self._arguments: dict[int, object] = {}  # a kernel does not keep its buffers alive
        handles = (ctypes.c_void_p(one.int_ptr) for one in (stream.queue, self._kernel))
        sizes = (ctypes.byref(ctypes.c_size_t(size)) for size in (groups * items, items))
        self._eventless = (*handles, 1, None, *sizes, 0, None, None)

    def set(self, *arguments: object, start: int = 0) -> "Launch":
        """An int becomes a uint."""
        for index, argument in enumerate(arguments, start):
            self._arguments[index] = argument
            self._kernel.set_arg(index, np.uint32(argument) if isinstance(argument, int) else argument)  # type: ignore[arg-type]
        return self

    def __call__(self, weight: int = 1) -> None:
        """Queue it; `weight` is the number of ordinary launches that it stands for."""
        # pyopencl always asks for an event, which costs NVIDIA's cards over a microsecond. It does name the errors.
        enqueue = loader_function("clEnqueueNDRangeKernel")
        if not enqueue or enqueue(*self._eventless) != cl.status_code.SUCCESS:
            cl.enqueue_nd_range_kernel(self._stream.queue, self._kernel, self._grid, self._group)
        self._stream.count(weight)


class Stream:
    def __init__(self, device: Device, plan: Plan) -> None:
        self._device = device
        self._context = cl.Context([device.handle])
        self.queue = cl.CommandQueue(self._context)
        self._plan = plan
        programs = list(map(self.build, source.programs(plan)))
        self.program, self.square_program = programs[0], programs[-1]
        # A CPU can take seconds over a launch, and the watchdog times each wait.
        self._batch_limit = (
            _BATCH_LAUNCHES if device.target.is_gpu else max(1, min(_BATCH_LAUNCHES, 2**24 // plan.words))
        )
        self._batch_weight = 0
        self._batches: deque[cl.Event] = deque()
        self._uploads: list[cl.Event] = []
        # A CPU wants few work-items, since each one strides over the whole buffer.
        groups = 256 if device.target.is_gpu else 1
        self._sum64 = Launch(self, "sum64", groups)
        self._partial_sums = np.empty(groups * PLAIN_GROUP, np.uint64)
        self._sums = self.allocate(self._partial_sums.nbytes)

    def build(self, program: source.Program) -> cl.Program:
        return build(self._context, self._device, *program)

    def allocate(self, size: int) -> Buffer:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)

    def table(self, values: NDArray[Any]) -> Buffer:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=np.ascontiguousarray(values))

    def uniform_table(self, values: NDArray[Any]) -> Buffer | bytes:
        """For a UNIFORM_PARAMETER of cl/base/vendor.cl."""
        return values.tobytes() if self._plan.nvidia else self.table(values)

    def write(self, buffer: Buffer, values: NDArray[Any]) -> None:
        """`values` must not change until WRITES_IN_FLIGHT more writes have been queued."""
        # Dropping an upload's event blocks until it is done, out of the watchdog's sight.
        if len(self._uploads) == WRITES_IN_FLIGHT:
            wait(self._uploads[0], self._device)
            del self._uploads[0]
        self._uploads.append(cl.enqueue_copy(self.queue, buffer, values, is_blocking=False))

    def copy(self, destination: Buffer, origin: Buffer, *, at: int = 0, size: int | None = None) -> None:
        cl.enqueue_copy(self.queue, destination, origin, dst_offset=at, byte_count=size or origin.size)
        self.count(1)

    def touch(self, buffer: Buffer) -> None:
        """A driver may put off finding a buffer's memory until its first use."""
        self.copy(buffer, self._sums, size=8)

    def gather(self, destination: Buffer, origin: Buffer, spans: Iterable[tuple[int, int]]) -> None:
        """Copy spans of longs, each a start and a length, end to end."""
        at = 0
        for start, length in spans:
            cl.enqueue_copy(
                self.queue, destination, origin, src_offset=8 * start, dst_offset=8 * at, byte_count=8 * length
            )
            at += length

    def read(self, buffer: Buffer, values: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """Fill `values`, and again until they match a sum that the device made."""
        for _ in range(_READ_ATTEMPTS):
            seed = time.perf_counter_ns() | 1
            self._sum64.set(buffer, values.size, self._sums, np.uint64(seed))()
            self.finish()
            self._fetch(values, buffer)
            self._fetch(self._partial_sums, self._sums)
            if (int(values.sum()) + seed * self._partial_sums.size - int(self._partial_sums.sum())) % 2**64 == 0:
                return values
        raise DeviceError(f"Data read from {self._device} failed its checksum {_READ_ATTEMPTS} times")

    def _fetch(self, values: NDArray[np.uint64], buffer: Buffer) -> None:
        cl.enqueue_copy(self.queue, values, buffer)

    def count(self, weight: int) -> None:
        """So many launches have been queued."""
        self._batch_weight += weight
        if self._batch_weight >= self._batch_limit:
            self._batch_weight = 0
            self._batches.append(cl.enqueue_marker(self.queue))
            if len(self._batches) >= _BATCHES_IN_FLIGHT:
                wait(self._batches.popleft(), self._device, more_queued=self._device.target.is_gpu)

    def finish(self) -> None:
        wait(cl.enqueue_marker(self.queue), self._device)
        self._batches.clear()
        self._uploads.clear()
        self._batch_weight = 0
