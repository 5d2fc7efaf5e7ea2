"""What a plan takes of global memory, local memory and registers."""

from primeowl.transform import persistent
from primeowl.transform.plan import Plan
from primeowl.transform.tile import BANK_ELEMENTS, Tile
from primeowl.transform.twiddles import TwiddleLayout

ERROR_BINS = 1024  # over which the kernels spread their reports of round-off
_ROW_WEIGHTS_BYTES, _COLUMN_WEIGHTS_BYTES, _TILE_ROWS_BYTES = 32, 40, 16  # the structs of those names, at most
_LINE_TABLE_BYTES = 64  # for a row or a column, at most: its weights and its entries in the tables of indices
_SMALL_BUFFER_BYTES = 1 << 18  # checksums, round-off, counts and targets together
_SMALL_LOCAL_BYTES = 128  # a pass's scalars, and the padding between its arrays
_USUAL_REGISTERS = 128  # where the plan sets no limit
_SPARE_REGISTERS = 32  # that walking, or producers beside a single line, take


def carry_bytes(plan: Plan) -> int:
    return 4 if plan.narrow_carries else 8


def mailboxes(plan: Plan) -> int:
    """For the carries between groups. Without producers, the persistent kernel alternates between two sets."""
    sets = 2 if plan.schedule.persistent_groups and not plan.carry.producers else 1
    return plan.transform.rows * plan.layout.lanes * plan.carry_groups * sets


def engine_bytes(plan: Plan) -> int:
    """At most this much device memory serves an engine, beside its registers."""
    rows, columns, lanes = plan.transform.rows, plan.transform.columns, plan.layout.lanes
    copies = plan.register_bytes * (2 if plan.middle > 1 else 1)
    carries = (rows * lanes * plan.carry_tiles + mailboxes(plan)) * carry_bytes(plan)
    own, shared = plan.square_tiles * lanes * plan.own_twiddles(plan.square), 2 * (rows * plan.middle + columns)
    tables = (own + shared) * _twiddle_bytes(plan) + _LINE_TABLE_BYTES * (rows * lanes + columns)
    packed = plan.max_exponent() // 7  # its bits, and a leftover for each chunk of them
    return copies + carries + tables + plan.words * plan.join.word_bytes + packed + _SMALL_BUFFER_BYTES


def has_spare_registers(plan: Plan, tile: Tile) -> bool:
    """Whether a work-item can read its last stage's tables as the tile starts."""
    crowded = tile is plan.carry and (plan.schedule.carry_walk > 1 or tile.lines == 1)
    # An element takes four registers, and working on it as many again.
    wanted = 8 * tile.block + _SPARE_REGISTERS * (crowded + (tile.producers > 0 and tile.lines == 1))
    roomy = plan.traits.uses_fp64 and (tile.registers or _USUAL_REGISTERS) >= wanted
    return roomy and plan.schedule.local_tables and tile.rounds(tile.last) == 1


def skew(plan: Plan, tile: Tile) -> int:
    """Positions by which the carry pass's first exchange sets mirror rows apart; see cl/fft/stage.cl."""
    wanted = tile is plan.carry and plan.layout.fold_rows and tile.producers
    return min(BANK_ELEMENTS - tile.lines, tile.radices[1] * tile.gap) if wanted else 0


def is_padded(plan: Plan, tile: Tile) -> bool:
    """Whether spare work-items transform spare positions. In the carry pass they would touch carries too."""
    return tile is plan.square and tile.producers > 0


def buffer_positions(plan: Plan, tile: Tile) -> int:
    return tile.group * (tile.block + tile.gap) if is_padded(plan, tile) else tile.positions


def buffer_bytes(plan: Plan, tile: Tile) -> int:
    return buffer_positions(plan, tile) * plan.traits.element_bytes // plan.schedule.portions


def room_bytes(plan: Plan, tile: Tile) -> int:
    """Local memory whose contents a pass does not keep for the next squaring."""
    buffer = buffer_bytes(plan, tile)
    if not tile.producers:
        return buffer
    if tile is plan.square:
        buffer = max(buffer, buffer_bytes(plan, plan.carry) if plan.schedule.persistent_groups else 0)
        return 2 * buffer + _local_twiddle_bytes(plan, tile)
    stash = 2 * tile.size * plan.join.word_bytes if plan.schedule.stashes else 0
    return 2 * buffer + carry_bytes(plan) * tile.length + stash


def pass_local_bytes(plan: Plan, tile: Tile) -> int:
    """At most this much local memory serves the pass of `carry` or of `square`."""
    size, schedule = room_bytes(plan, tile) + _SMALL_LOCAL_BYTES, plan.schedule
    if tile is plan.square:
        size += _TILE_ROWS_BYTES * persistent.square_steps(plan)
        return size + (0 if tile.producers else _local_twiddle_bytes(plan, tile))
    if tile.producers:
        size += _ROW_WEIGHTS_BYTES * (tile.units(tile.last) + schedule.carry_walk)
    elif schedule.local_tables and schedule.carry_walk > 1:
        size += carry_bytes(plan) * tile.length
    if schedule.reads_ahead:
        size += _COLUMN_WEIGHTS_BYTES * (2 * tile.block + tile.radices[-1])
    return size + _local_twiddle_bytes(plan, tile)


def local_bytes(plan: Plan) -> int:
    if plan.layout.lanes > 1:
        return 0
    carry, square = pass_local_bytes(plan, plan.carry), pass_local_bytes(plan, plan.square)
    if plan.schedule.persistent_groups:  # the passes share only their room
        return carry + square - min(room_bytes(plan, plan.carry), room_bytes(plan, plan.square)) + _SMALL_LOCAL_BYTES
    return max(carry, square)


def _twiddle_bytes(plan: Plan) -> int:
    return plan.traits.factor_bytes * (1 if plan.transform.conjugate_inverts else 2)


def _local_twiddle_bytes(plan: Plan, tile: Tile) -> int:
    if not plan.schedule.local_tables:
        return 0
    # Exactly, so that the stash fits beside 4096 wide carries, which gains 4%. With one line it would fit, and lose.
    # A walk that reads ahead then fits 48 KiB in two portions.
    if tile is plan.carry and (tile.producers or plan.schedule.reads_ahead) and tile.lines > 1:
        return TwiddleLayout(plan).carry_own * _twiddle_bytes(plan)
    tables = 1 if tile is plan.carry else persistent.square_tables(plan)
    return plan.own_twiddles(tile) * _twiddle_bytes(plan) * tables
