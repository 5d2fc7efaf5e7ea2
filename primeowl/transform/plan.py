"""A plan: one way to lay a transform out on a device. It does not depend on the exponent."""

import math
from dataclasses import dataclass
from functools import cached_property

from primeowl.transform.arithmetic import ARITHMETICS, Arithmetic
from primeowl.transform.joins import Join
from primeowl.transform.target import Path, nvidia_capability
from primeowl.transform.tile import Tile

_ROW_BYTES, _TILE_ROWS_BYTES = 32, 16
_SMALL_BUFFER_BYTES = 1 << 18
_HOPPER_PINNED_BYTES = 12 << 20
_TABLES_WITH_PORTERS = 4  # for the tile that leaves, the crew's, the one that comes, and the next
_LARGEST_EAGER = 1 << 17  # words
_UNEVEN_CREWS = (160, 192)
FULL_GROUP = 384  # work-items, crew and porters, that fill a multiprocessor's registers
ERROR_SLOTS = 1024  # over which the kernels spread their reports of round-off
PLAIN_GROUP = 64  # work-items in a group of the kernels that use no local memory


def size_name(words: int) -> str:
    for unit, suffix in ((1 << 20, "M"), (1 << 10, "K")):
        if words >= unit:
            return f"{words / unit:.10g}{suffix}"
    return str(words)


@dataclass(frozen=True)
class Plan:
    """Pairs of words form a complex matrix. The carry pass transforms its columns, and the square pass its rows."""

    arithmetic: str  # a key of ARITHMETICS
    path: Path
    carry: Tile
    square: Tile
    middle: int = 1  # the radix of a further pass along the rows; 1 for none
    lanes: int = 1  # tiles side by side in a CPU's vectors; 1 for the GPU shape
    walk: int = 1  # adjacent tiles that a group of the carry pass takes
    square_stint: int = 1  # tiles that a group of the square pass takes, if it has porters
    near_aside: bool = False  # with porters, the words of a walk's first tile wait in local memory
    turns: int = 1  # parts in which a tile crosses local memory
    row_block: int = 1
    column_block: int = 1
    fold_rows: bool = False  # store each row beside its mirror
    halves: bool = False  # each row lies in one half of the H100's cache; see cl/halves.cl
    narrow_carries: bool = False  # 32 bits between tiles
    near_tables: bool = False  # a tile's own twiddles and weights wait in local memory
    resident: int = 0  # groups that stay on the device for many squarings in one launch; 0 for a launch a pass
    architecture: str = ""  # on a vendor path, "sm_90" or "gfx1100"

    @property
    def traits(self) -> Arithmetic:
        return ARITHMETICS[self.arithmetic]

    @property
    def join(self) -> Join:
        return self.traits.join(self.words)

    @property
    def rows(self) -> int:
        return self.carry.length

    @property
    def columns(self) -> int:
        return self.middle * self.square.length

    @property
    def words(self) -> int:
        return 2 * self.rows * self.columns

    @property
    def band_pitch(self) -> int:
        """From one row of blocks to the next, in whole vectors; see cl/layout.cl."""
        size = self.row_block * self.columns // self.lanes
        if self.lanes > 1:  # or a column's blocks would crowd a few sets of a CPU's cache
            return size + self.row_block * self.column_block
        return 1 << (size - 1).bit_length() if self.halves else size

    @property
    def half_bit(self) -> int:
        """Of an element's index, the bit by which two bands interleave."""
        return 0x100 if self.halves else 0

    @property
    def elements(self) -> int:
        """In a register. A row that is its own mirror is twice in a spectrum, and the data has a spare for it."""
        together = 2 if self.halves else 1
        bands = together * math.ceil((self.rows + self._own_mirrors) / self.row_block / together)
        return self.lanes * max(bands * self.band_pitch, self.square_tiles * self.square.size)

    @property
    def data_bytes(self) -> int:
        return self.words // 2 * self.traits.element_bytes

    @property
    def register_bytes(self) -> int:
        return self.elements * self.traits.element_bytes

    @property
    def word_bytes(self) -> int:
        return self.join.word_bytes

    @property
    def carry_bytes(self) -> int:
        return 4 if self.narrow_carries else 8

    @property
    def engine_bytes(self) -> int:
        """At most this much device memory serves an engine, beside its registers."""
        copies = self.register_bytes * (2 if self.middle > 1 else 1)
        carries = (self.rows * self.lanes * self.carry_tiles + self.mailboxes) * self.carry_bytes
        own_twiddles = self.square_tiles * self.lanes * self._own_twiddles(self.square)
        shared_twiddles = 2 * (self.rows * self.middle + self.columns)
        tables = (own_twiddles + shared_twiddles) * self._twiddle_bytes + 64 * (self.rows * self.lanes + self.columns)
        return copies + carries + tables + self.words * self.word_bytes + self.max_exponent() // 7 + _SMALL_BUFFER_BYTES

    @property
    def _twiddle_bytes(self) -> int:
        return self.traits.factor_bytes * (1 if self.conjugate_inverts else 2)

    @property
    def waits(self) -> bool:
        """Whether a group of the carry pass may wait for its neighbour's carries."""
        return self.path is Path.VENDOR

    @property
    def nvidia(self) -> int:
        """The compute capability (90 for sm_90) on NVIDIA's path, and otherwise 0."""
        return nvidia_capability(self.architecture)

    @property
    def pins(self) -> int:
        """Of the carry pass's last butterflies, the outputs that stay in the second-level cache for the square pass."""
        share = _HOPPER_PINNED_BYTES / self.data_bytes
        wanted = self.nvidia == 90 and self.square.porters and share < 0.4  # smaller data fits
        return round(share * self.carry.radices[0]) if wanted else 0

    @property
    def awaited_quarters(self) -> int:
        """Of the resident groups, before the next pass reads. The longer a pass, the further apart they end."""
        if self.carry.porters or not self.traits.uses_fp64:
            return 4
        return 2 if self.words > _LARGEST_EAGER else 0

    @property
    def odd_part(self) -> int:
        return self.words // (self.words & -self.words)

    @property
    def conjugate_inverts(self) -> bool:
        return not self.traits.has_real_odd_roots or self.odd_part == 1

    def centre(self, stage: int) -> int:
        """A stage of the square pass numbers its inputs from minus this, which halves its table of twiddles."""
        return (self.square.radices[stage] - 1) // 2 if self.conjugate_inverts else 0

    @property
    def word_shift(self) -> int:
        """The matrix therefore starts this many words below the number's lowest."""
        return 2 * sum(self.centre(stage) * self.square.stride(stage) for stage in range(self.square.last + 1))

    @cached_property
    def mirror(self) -> int:
        """Conjugation raises a root of unity to this power."""
        if self.conjugate_inverts:
            return -1
        even_part = self.words // self.odd_part
        return 2 * even_part * pow(even_part, -1, self.odd_part) - 1

    @property
    def carry_tiles(self) -> int:
        return self.columns // self.lanes // self.carry.lines

    @property
    def carry_groups(self) -> int:
        return math.ceil(self.carry_tiles / self.walk)

    @property
    def mailboxes(self) -> int:
        """For the carries between groups. Without porters, a resident launch takes two sets in turn."""
        return self.rows * self.lanes * self.carry_groups * (2 if self.resident and not self.carry.porters else 1)

    @property
    def _own_mirrors(self) -> int:
        """Rows of the square pass that are their own mirrors."""
        return math.gcd(self.mirror - 1, self.rows * self.middle)

    @property
    def square_tiles(self) -> int:
        """One for each row and its mirror, and for each row that is its own; a CPU takes them `lanes` at a time."""
        return math.ceil((self.rows * self.middle + self._own_mirrors) // 2 / self.lanes)

    @property
    def square_groups(self) -> int:
        return min(self.resident, self.square_tiles) or math.ceil(self.square_tiles / self.square_stint)

    @property
    def square_walk(self) -> int:
        return math.ceil(self.square_tiles / self.square_groups)

    @property
    def square_tables(self) -> int:
        """Tiles whose twiddles a group of the square pass holds at once."""
        return _TABLES_WITH_PORTERS if self.square.porters else self.square_walk

    def porters(self, tile: Tile) -> int:
        """Only on NVIDIA may a group part between barriers. Elsewhere its work-items are their own porters."""
        return tile.porters if self.nvidia else 0

    def items(self, tile: Tile) -> int:
        """In a group that walks through tiles."""
        return tile.group + self.porters(tile)

    @property
    def swaps_warps(self) -> bool:
        """See cl/base.cl."""
        tiles = (self.carry, self.square)
        return bool(self.resident) and any(self.porters(tile) and tile.group in _UNEVEN_CREWS for tile in tiles)

    @property
    def resident_items(self) -> int:
        return FULL_GROUP if self.swaps_warps else max(self.items(self.carry), self.items(self.square))

    def has_spare_registers(self, tile: Tile) -> bool:
        """Whether a work-item can read its last stage's tables as the tile starts."""
        crowded = tile is self.carry and (self.walk > 1 or tile.lines == 1)
        wanted = 8 * tile.block + (32 if crowded else 0) + (32 if tile.porters and tile.lines == 1 else 0)
        roomy = self.traits.uses_fp64 and (tile.registers or 128) >= wanted
        return roomy and self.near_tables and tile.rounds(tile.last) == 1

    @property
    def skew(self) -> int:
        """Positions by which the carry pass's first exchange sets mirror rows apart; see cl/stage.cl."""
        carry = self.carry
        return min(8 - carry.lines, carry.radices[1] * carry.gap) if self.fold_rows and carry.porters else 0

    def is_padded(self, tile: Tile) -> bool:
        """Whether spare work-items transform spare positions. In the carry pass they would touch carries too."""
        return tile is self.square and tile.porters > 0

    def shelf_positions(self, tile: Tile) -> int:
        return tile.group * (tile.block + tile.gap) if self.is_padded(tile) else tile.positions

    def shelf_bytes(self, tile: Tile) -> int:
        return self.shelf_positions(tile) * self.traits.element_bytes // self.turns

    def _own_twiddles(self, tile: Tile) -> int:
        """At most this many entries are in one tile's table."""
        counts = (radix - (self.centre(at) if tile is self.square else 0) for at, radix in enumerate(tile.radices))
        return sum(count * (tile.prefixes(at) if tile.has_few_twiddles(at) else 1) for at, count in enumerate(counts))

    def _near_twiddle_bytes(self, tile: Tile) -> int:
        tiles = 1 if tile is self.carry else self.square_tables
        return self._own_twiddles(tile) * self._twiddle_bytes * tiles if self.near_tables else 0

    def room_bytes(self, tile: Tile) -> int:
        """Local memory whose contents a pass does not keep for its next turn."""
        if not tile.porters:
            return self.shelf_bytes(tile)
        if tile is self.square:
            shelf = max(self.shelf_bytes(tile), self.shelf_bytes(self.carry) if self.resident else 0)
            return 2 * shelf + self._near_twiddle_bytes(tile)
        aside = 2 * tile.size * self.word_bytes if self.near_aside else 0
        return 2 * self.shelf_bytes(tile) + self.carry_bytes * self.rows + aside

    def tile_local_bytes(self, tile: Tile) -> int:
        """At most this much local memory serves the pass of `carry` or of `square`."""
        size = self.room_bytes(tile) + 128
        if tile is self.square:
            return size + _TILE_ROWS_BYTES * self.square_walk + (0 if tile.porters else self._near_twiddle_bytes(tile))
        if tile.porters:
            size += _ROW_BYTES * (tile.units(tile.last) + self.walk)
        elif self.near_tables and self.walk > 1:
            size += self.carry_bytes * self.rows
        return size + self._near_twiddle_bytes(tile)

    @property
    def local_bytes(self) -> int:
        if self.lanes > 1:
            return 0
        carry, square = self.tile_local_bytes(self.carry), self.tile_local_bytes(self.square)
        if self.resident:  # the passes share only their room
            return carry + square - min(map(self.room_bytes, (self.carry, self.square))) + 128
        return max(carry, square)

    def min_exponent(self) -> int:
        return self.traits.min_exponent(self.words)

    def max_exponent(self, careful: bool = False) -> int:
        return self.traits.max_exponent(self.words, careful=careful, narrow_carries=self.narrow_carries)

    @property
    def spec(self) -> str:
        """For example 4M:16.16.4x4/256r128:16.16.8x2/256r128:b2x4fnl; docs/engine.md explains it."""
        counts = {
            "m": self.middle,
            "v": self.lanes,
            "w": self.walk,
            "s": self.square_stint,
            "t": self.turns,
            "p": self.resident,
        }
        flags = {
            "o": self.carry.porters > 0,
            "f": self.fold_rows,
            "h": self.halves,
            "n": self.narrow_carries,
            "l": self.near_tables,
        }
        options = f"b{self.row_block}x{self.column_block}"
        options += "".join(f"{letter}{count}" for letter, count in counts.items() if count > 1)
        options += "".join(letter for letter, chosen in flags.items() if chosen)
        return f"{size_name(self.words)}:{self.carry}:{self.square}:{options}{self.traits.letter}"
