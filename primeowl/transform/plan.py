"""A plan: one way to compute a transform on a device. It does not depend on the exponent."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from primeowl.transform.arithmetic import ARITHMETICS, Arithmetic
from primeowl.transform.joins import Join
from primeowl.transform.layout import Layout
from primeowl.transform.mathematics import Transform
from primeowl.transform.target import WARP, CodePath, nvidia_capability
from primeowl.transform.tile import Tile

PLAIN_GROUP = 64  # work-items in a group of the kernels that use no local memory
_GROUP_REGISTERS = 1 << 16  # all that an NVIDIA multiprocessor has

_shared_transform = functools.lru_cache(maxsize=256)(Transform)  # the many plans of one shape work it out once


class UnfitPlanError(ValueError):
    """The kernels would compute nonsense with this plan, or wait for ever."""


def size_name(words: int) -> str:
    for unit, suffix in ((1 << 20, "M"), (1 << 10, "K")):
        if words >= unit:
            return f"{words / unit:.10g}{suffix}"
    return str(words)


@dataclass(frozen=True)
class Schedule:
    """How the groups share out the tiles, and what they keep in local memory."""

    carry_walk: int = 1  # adjacent tiles that a group of the carry pass takes
    square_walk: int = 1  # tiles that a group of the square pass takes, if it has producers
    persistent_groups: int = 0  # that stay on the device for many squarings in one launch; 0 for a launch a pass
    portions: int = 1  # in which a tile crosses local memory
    local_tables: bool = False  # a tile's own twiddles and weights wait there
    wave: int = 0  # groups that run at once, if each prefetches for the next wave
    reads_ahead: bool = False  # a plain walk loads its next tile into registers
    stashes: bool = False  # with producers, so do the words of a walk's first tile


@dataclass(frozen=True)
class Plan:
    arithmetic: str  # a key of ARITHMETICS
    path: CodePath
    carry: Tile
    square: Tile
    middle: int = 1  # the radix of a further pass along the rows; 1 for none
    layout: Layout = field(default_factory=Layout)
    schedule: Schedule = field(default_factory=Schedule)
    narrow_carries: bool = False  # 32 bits between tiles
    architecture: str = ""  # on a vendor path, "sm_90" or "gfx1100"

    def __post_init__(self) -> None:
        for holds, requirement in self._preconditions():
            if not holds:
                raise UnfitPlanError(f"{self.spec}: {requirement}")

    @functools.cached_property
    def transform(self) -> Transform:
        return _shared_transform(self.arithmetic, self.carry.radices, self.middle, self.square.radices)

    @property
    def traits(self) -> Arithmetic:
        return ARITHMETICS[self.arithmetic]

    @functools.cached_property
    def join(self) -> Join:
        return self.traits.join(self.words)

    @property
    def words(self) -> int:
        return self.transform.words

    @property
    def data_bytes(self) -> int:
        return self.words // 2 * self.traits.element_bytes

    @property
    def register_bytes(self) -> int:
        return self.layout.elements(self.transform) * self.traits.element_bytes

    @property
    def waits(self) -> bool:
        """Whether a group of the carry pass may wait for its neighbour's carries."""
        return self.path is CodePath.VENDOR

    @property
    def nvidia(self) -> int:
        """The compute capability (90 for sm_90) on NVIDIA's path, and otherwise 0."""
        return nvidia_capability(self.architecture)

    @property
    def carry_tiles(self) -> int:
        return self.transform.columns // self.layout.lanes // self.carry.lines

    @property
    def carry_groups(self) -> int:
        return math.ceil(self.carry_tiles / self.schedule.carry_walk)

    @property
    def square_tiles(self) -> int:
        return math.ceil(self.transform.row_pairs / self.layout.lanes)

    def items(self, tile: Tile) -> int:
        """In a group. Only on NVIDIA may one part between barriers; elsewhere the consumers are the producers too."""
        return tile.group + (tile.producers if self.nvidia else 0)

    def own_twiddles(self, tile: Tile) -> int:
        """At most this many entries are in one tile's table."""
        centre = self.transform.centre
        counts = (radix - (centre(at) if tile is self.square else 0) for at, radix in enumerate(tile.radices))
        return sum(count * (tile.prefixes(at) if tile.has_few_twiddles(at) else 1) for at, count in enumerate(counts))

    def min_exponent(self) -> int:
        return self.traits.min_exponent(self.words)

    def max_exponent(self, careful: bool = False) -> int:
        return self.traits.max_exponent(self.words, careful=careful, narrow_carries=self.narrow_carries)

    @property
    def spec(self) -> str:
        """For example 4M:16.16.4x4/256r128:16.16.8x2/256r128:b2x4fnl; docs/engine.md explains it."""
        layout, schedule = self.layout, self.schedule
        counts = {
            "m": self.middle,
            "v": layout.lanes,
            "w": schedule.carry_walk,
            "s": schedule.square_walk,
            "t": schedule.portions,
            "p": schedule.persistent_groups,
            "d": schedule.wave,
        }
        flags = {
            "o": self.carry.producers > 0,
            "f": layout.fold_rows,
            "h": layout.partitioned,
            "n": self.narrow_carries,
            "l": schedule.local_tables,
            "a": schedule.reads_ahead,
        }
        options = f"b{layout.row_block}x{layout.column_block}"
        options += "".join(f"{letter}{count}" for letter, count in counts.items() if count > 1)
        options += "".join(letter for letter, chosen in flags.items() if chosen)
        return f"{size_name(self.words)}:{self.carry}:{self.square}:{options}{self.traits.letter}"

    def _preconditions(self) -> Iterator[tuple[object, str]]:
        """Of the kernels. Whether a device has room for a plan is for occupancy.py to say."""
        carry, square, layout, schedule = self.carry, self.square, self.layout, self.schedule
        yield self.words % PLAIN_GROUP == 0, "unpack takes whole groups of words"
        yield self.middle == 1 or carry.length * square.length % PLAIN_GROUP == 0, "the middle pass takes whole groups"
        aligned = carry.stride(0) % layout.row_block == square.stride(0) % layout.column_block == 0
        yield aligned, "a butterfly's inputs lie whole blocks apart"
        yield square.block <= self.traits.full_values, "a pair's mix is no more than a sum of two"
        yield carry.producers or self.carry_tiles % schedule.carry_walk == 0, "plain walks are of one length"
        yield square.producers or schedule.square_walk == 1, "only with producers does the square pass walk"
        if layout.fold_rows:
            folds = self.transform.conjugate_inverts and self.middle == 1 and carry.radices[1] % 2 == 0
            yield folds, "a folded row's mirror is its negative, in the other half of the second stage's butterfly"
        if layout.partitioned:
            apart = square.stride(0).bit_count() == 1 and carry.stride(0) % (2 * layout.row_block) == 0
            yield apart, "offsets add up without a carry into the partition's bit"
            yield 0 < schedule.persistent_groups <= self.square_tiles, "every rank has a tile"
        if schedule.reads_ahead:
            plain = not (carry.producers or schedule.persistent_groups) and carry.rounds(0) == layout.lanes == 1
            yield plain, "a work-item reads one unit ahead, in the plain carry pass"
        if schedule.stashes:
            yield carry.producers and self.waits, "a stash serves producers that come back to their first tile"
            yield self.max_exponent() <= self.join.stashed_bits * self.words, "a stashed word keeps all its bits"
        if schedule.persistent_groups:
            yield self.waits and self.middle == layout.lanes == 1, "the persistent kernel has two passes, which wait"
            alike = square.producers if carry.producers else not square.producers and carry.group == square.group
            yield alike, "its passes both have producers, or have groups of one size"
            yield schedule.carry_walk == 1 or self.carry_groups <= schedule.persistent_groups, "each walk has a group"
        for tile in (carry, square):
            if tile.producers:
                yield from self._producers_preconditions(tile)

    def _producers_preconditions(self, tile: Tile) -> Iterator[tuple[object, str]]:
        schedule = self.schedule
        yield tile.last == 2 and tile.rounds(2) == 1, "consumers take two stages, the last in one round"
        yield schedule.portions == 1 and schedule.local_tables, "a tile buffer holds a whole tile, beside its tables"
        if tile is self.carry:
            yield schedule.carry_walk > 1, "producers walk"
        else:
            fetchers = min(tile.group, self.items(self.carry)) if schedule.persistent_groups else tile.group
            fetched = self.transform.conjugate_inverts and self.own_twiddles(tile) <= fetchers
            yield fetched, "a consumer fetches one twiddle, and none does so during the carry pass"
        if self.nvidia:
            yield tile.within_warp(1), "the consumers have no barrier of their own"
            yield tile.group % WARP == tile.producers % WARP == tile.units(0) % WARP == 0, "no warp splits"
            yield self.items(tile) * tile.registers <= _GROUP_REGISTERS, "the group fits a multiprocessor"
