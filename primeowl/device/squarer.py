"""Runs of squarings: by a launch for each pass, or by the persistent kernel.

A step's target is the bit that it subtracts, or else its multiplier; see cl/carry/tile.cl.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from primeowl.device import source
from primeowl.device.kernels import CARRY_PARAMETERS, NO_TARGET, Kernels
from primeowl.device.stream import Buffer, Launch, Stream
from primeowl.transform import indices
from primeowl.transform.plan import Plan

Targets = NDArray[np.uint32]

_PERSISTENT_WORDS = 2**29  # of work in a launch of the persistent kernel: far within a desktop driver's limit
_PRODUCERS_WORDS = 2**31  # only cards with fast FP64 have them
_PERSISTENT_STEPS = 1000


class PlainSquarer:
    """Watching costs a few percent, so only a run's last squaring does, or each one of Lucas-Lehmer."""

    def __init__(self, stream: Stream, plan: Plan, kernels: Kernels) -> None:
        self._stream, self._plan, self._kernels = stream, plan, kernels
        self._square = kernels.square_pass("square_pass")
        self._carry, self._watched = map(kernels.carry_pass, ("carry_pass", "watched_carry_pass"))

    def square(self, data: Buffer, count: int) -> None:
        launches = self._kernels.product(self._square, self._carry, data)
        for _ in range(count - 1):
            for launch in launches:
                launch()
        if count:
            self._for_each(np.array([NO_TARGET]), self._watched, data)

    def lucas(self, data: Buffer, targets: Targets) -> None:
        self._for_each(targets, self._watched, data)

    def square_times(self, data: Buffer, targets: Targets) -> None:
        self._for_each(targets[:-1], self._multiplying[0], data)
        self._for_each(targets[-1:], self._multiplying[1], data)

    @functools.cached_property
    def _multiplying(self) -> list[Launch]:
        program = self._stream.build(source.multiplier_program(self._plan))
        return [self._kernels.carry_pass(name, program) for name in ("carry_pass", "watched_carry_pass")]

    def _for_each(self, targets: Targets, carry: Launch, data: Buffer) -> None:
        launches = self._kernels.product(self._square, carry, data)
        for target in targets:
            carry.set(target, start=CARRY_PARAMETERS)
            for launch in launches:
                launch()


class PersistentSquarer:
    """The host's side of cl/persistent/kernel.cl."""

    def __init__(self, stream: Stream, plan: Plan, kernels: Kernels) -> None:
        self._stream, self._plan, self._kernels = stream, plan, kernels
        self._square_many = kernels.square_many()
        self._counts, self._targets = stream.table(np.zeros(5, np.uint32)), stream.allocate(8 * _PERSISTENT_STEPS)
        self._steps = 0
        self._sorted_tiles: dict[Buffer, Buffer] = {}

    def square(self, data: Buffer, count: int) -> None:
        self._run(self._square_many, data, count)

    def lucas(self, data: Buffer, targets: Targets) -> None:
        self._run(self._square_many, data, len(targets), targets, lucas=True)

    def square_times(self, data: Buffer, targets: Targets) -> None:
        self._run(self._multiplying, data, len(targets), targets)

    @functools.cached_property
    def _multiplying(self) -> Launch:
        return self._kernels.square_many(self._stream.build(source.multiplier_program(self._plan)))

    def _run(
        self, launch: Launch, data: Buffer, count: int, targets: Targets | None = None, *, lucas: bool = False
    ) -> None:
        words = _PRODUCERS_WORDS if self._plan.carry.producers else _PERSISTENT_WORDS
        limit = max(1, min(_PERSISTENT_STEPS, words // self._plan.words))
        tiles = self._tiles_by_partition(data) if self._plan.layout.partitioned else self._kernels.tiles
        launch.set(data).set(tiles, self._counts, self._targets, int(lucas), start=CARRY_PARAMETERS)
        for done in range(0, count, limit):
            steps = min(limit, count - done)
            if targets is not None:
                self._stream.write(self._targets, targets[done : done + steps])
            launch.set(self._steps, steps, start=CARRY_PARAMETERS + 4)(weight=2 * steps)
            self._steps = (self._steps + steps) % 2**32

    def _tiles_by_partition(self, data: Buffer) -> Buffer:
        """The tiles in the order that suits this register's place in memory; see cl/persistent/partitions.cl."""
        if data not in self._sorted_tiles:
            plan, stream = self._plan, self._stream
            partitions = np.empty(plan.square_tiles, np.uint64)
            found = stream.allocate(partitions.nbytes)
            Launch(stream, "find_partitions", 1, 1).set(data, self._kernels.tiles, found)()
            order = indices.tiles_by_partition(plan, stream.read(found, partitions).view(np.int64))
            self._sorted_tiles[data] = stream.table(indices.tile_rows(plan)[order].astype(np.uint32))
        return self._sorted_tiles[data]
