"""The shapes of cl/spectra: how large a spectrum is, and how a group takes a convolution across many."""

import math
from dataclasses import dataclass

from primeowl.transform import occupancy
from primeowl.transform.plan import Plan
from primeowl.transform.target import Target
from primeowl.transform.tile import BANK_ELEMENTS, radices_up_to_8

BANKS = 8  # a driver allows a buffer a quarter of the memory, or on some CPUs less
_LENGTHS = (16, 64, 128, 256, 512, 1024)  # each is a program to build
_TILES = (4096, 2048, 1024, 512)  # elements that a group holds
_LINE_BINS, _SMALLEST_WANTED_TILE = 8, 1024  # bins beyond a cache line gain nothing, and small groups overlap better
_CPU_LENGTH, _CPU_WORDS = 256, 1 << 30  # at most: a tile stays in a core's cache, and a stop waits for a convolution
_ALIGNMENT = 256  # bytes
_PORTABLE_GROUP = 256


@dataclass(frozen=True)
class Convolution:
    radices: tuple[int, ...]
    bins: int  # that a group takes
    group: int  # work-items
    registers: int = 0  # NVIDIA's limit

    @property
    def length(self) -> int:
        return math.prod(self.radices)

    @property
    def gap(self) -> int:
        """Cells after each butterfly of the last stage."""
        return self.bins if self.group > 1 and self.bins < BANK_ELEMENTS else 0

    @property
    def cells(self) -> int:
        return 2 * self.bins * self.length + self.length // self.radices[-1] * self.gap


def all_bins(plan: Plan) -> int:
    """On a CPU, in whole vectors."""
    return plan.square_tiles * plan.square.length


def spectrum_bytes(plan: Plan) -> int:
    """Without a register's padding, unless that places the plane of third longs."""
    size = 32 * all_bins(plan) * plan.layout.lanes if plan.traits.element_bytes == 16 else plan.register_bytes
    return size + -size % _ALIGNMENT


def convolutions(plan: Plan, target: Target) -> dict[int, Convolution]:
    """By their lengths, rising."""
    lengths = (
        length
        for length in _LENGTHS
        if length <= plan.words // 2  # the order of every part's roots
        and plan.words // 2 % length == 0
        and (target.is_gpu or length <= min(_CPU_LENGTH, max(_CPU_WORDS // plan.words, _LENGTHS[0])))
    )
    return {length: shape for length in lengths if (shape := _shape(plan, target, length))}


def _shape(plan: Plan, target: Target, length: int) -> Convolution | None:
    """On a GPU, the largest tile of which a multiprocessor holds two. The more bins, the longer the runs in memory."""
    values = plan.traits.full_values
    radices = _radices(length, values)
    if plan.layout.lanes > 1:
        return Convolution(radices, bins=1, group=1)
    most_items = target.max_group if plan.nvidia else min(target.max_group, _PORTABLE_GROUP)
    room = occupancy.group_local_bytes(plan, target)
    for tile in (tile for tile in _TILES if tile <= max(2 * _LINE_BINS * length, _SMALLEST_WANTED_TILE)):
        shape = Convolution(radices, tile // 2 // length, tile // values, 128 if plan.nvidia else 0)
        fits = shape.cells * plan.traits.element_bytes <= (room // 2 - 1024 if plan.nvidia else room)
        if shape.bins and shape.group <= most_items and fits:
            return shape
    return None


def _radices(length: int, values: int) -> tuple[int, ...]:
    """A unit of the last stage has two lines. Beside the taps that a work-item holds, radix 16 would spill."""
    last = min(radices_up_to_8(length)[-1], values // 2)
    return (*radices_up_to_8(length // last), last)
