"""Join a plan's constants and the files of cl/ into one program."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from primeowl.transform.packed import CHUNK
from primeowl.transform.plan import ERROR_SLOTS, FULL_GROUP, PLAIN_GROUP, Plan
from primeowl.transform.tile import Tile
from primeowl.transform.twiddles import ABSENT, StageTwiddles, TwiddleLayout

_PACKAGE = Path(__file__).resolve().parents[1]
CL_DIR = _PACKAGE / "cl" if (_PACKAGE / "cl").is_dir() else _PACKAGE.parent / "cl"

Constants = Mapping[str, int | str]


def program_source(plan: Plan) -> str:
    twiddles = TwiddleLayout(plan)
    parts = [_defined(_plan_constants(plan, twiddles)), *map(_file, ["base.cl", "vendor.cl", "layout.cl"])]
    parts += _arithmetic(plan)
    radices = {*plan.carry.radices, *plan.square.radices, plan.middle}
    parts += [_dft(plan, radix) for radix in sorted({part for radix in radices for part in _parts_of(radix)})]
    parts += map(_file, ["handover.cl", "tile.cl"])
    parts += _stages(plan, "square", plan.square, twiddles.square)
    parts += _stages(plan, "carry", plan.carry, twiddles.carry)
    if plan.middle > 1:
        parts += _stages(plan, "middle", Tile((plan.middle,), 1, 1), [StageTwiddles(0, ABSENT, plan.middle)])
        parts.append(_file("middle_pass.cl"))
    parts += map(_file, ["square_tile.cl", "square_walk.cl"])
    parts += [_porters(plan, "square", plan.square), _file("square_pass.cl")]
    parts += map(_file, ["runs.cl", "carries.cl", "carry_tile.cl", "carry_walk.cl"])
    parts += [_porters(plan, "carry", plan.carry), *map(_file, ["carry_pass.cl", "words.cl", "sum64.cl"])]
    if plan.halves:
        parts.append(_file("halves.cl"))
    if plan.resident:
        parts.append(_file("resident.cl"))
    return "".join(parts)


def build_options(plan: Plan, tile: Tile | None = None) -> list[str]:
    """For the kernels of `tile`; all but the square pass's go with the carry pass's."""
    registers = (tile or plan.carry).registers
    return ["-cl-std=CL1.2"] + ([f"-cl-nv-maxrregcount={registers}"] if registers else [])


@functools.cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _file(name: str) -> str:
    return f'#line 1 "cl/{name}"\n{_text(CL_DIR / name)}'


def _defined(constants: Constants) -> str:
    return "".join(
        f"#define {name} {value + 0 if isinstance(value, int) else value}\n" for name, value in constants.items()
    )


def _instance(templates: list[str], constants: Constants) -> str:
    """OpenCL C has no templates, so a file is included once for each set of constants."""
    undefined = (f"#undef {name.split('(')[0]}\n" for name in constants)
    return "".join([_defined(constants), *map(_file, templates), *undefined])


def _plan_constants(plan: Plan, twiddles: TwiddleLayout) -> Constants:
    turn_bytes = plan.traits.element_bytes // plan.turns
    slice_bytes = max(size for size in (16, 8, 4) if turn_bytes % size == 0)
    constants: dict[str, int | str] = {
        "NVIDIA": plan.nvidia,
        "AMD": plan.architecture.startswith("gfx"),
        "ROWS": plan.rows,
        "COLUMNS": plan.columns,
        "WORD_SHIFT": plan.word_shift,
        "PLANE": plan.elements,
        "ROW_BLOCK": plan.row_block,
        "COLUMN_BLOCK": plan.column_block,
        "BAND_PITCH": plan.band_pitch,
        "HALVES": plan.halves,
        "HALF_BIT": f"{plan.half_bit}u",
        "LANES": plan.lanes,
        "CARRY_LINES": plan.carry.lines,
        "WALK": plan.walk,
        "WAITS": plan.waits,
        "RESIDENT": plan.resident,
        "SWAPS_WARPS": plan.swaps_warps,
        "AWAITED_QUARTERS": plan.awaited_quarters,
        "SQUARE_TILES": plan.square_tiles,
        "SQUARE_GROUPS": plan.square_groups,
        "SQUARE_WALK": plan.square_walk,
        "SQUARE_TABLES": plan.square_tables,
        "NEAR_ASIDE": plan.near_aside,
        "EARLY_WEIGHTS": plan.has_spare_registers(plan.carry),
        "PINS": plan.pins,
        "NEAR_TABLES": plan.near_tables,
        "SQUARE_LAST_ROOTS": f"ROOTS{plan.square.radices[-1]}",
        "CARRY_ROOTS": twiddles.carry_start,
        "SQUARE_ROOTS": twiddles.square_start,
        "MIDDLE_ROOTS": twiddles.middle_start,
        "CONJUGATE_INVERTS": plan.conjugate_inverts,
        "ELEMENT_BYTES": plan.traits.element_bytes,
        "TURNS": plan.turns,
        "SLICE_BYTES": slice_bytes,
        "WORD_TYPE": "int" if plan.word_bytes == 4 else "long",
        "CARRY_TYPE": "int" if plan.narrow_carries else "long",
        "NARROW_CARRIES": plan.narrow_carries,
        "FULL_GROUP": FULL_GROUP,
        "PLAIN_GROUP": PLAIN_GROUP,
        "ERROR_SLOTS": ERROR_SLOTS,
        "CHUNK": CHUNK,
    }
    for name, tile, own in (("CARRY", plan.carry, twiddles.carry_own), ("SQUARE", plan.square, twiddles.square_own)):
        constants[f"{name}_OWN"] = own
        constants[f"{name}_NEAR"] = max(1, own * plan.near_tables * (1 if plan.conjugate_inverts else 2))
        constants[f"{name}_GROUP"] = tile.group
        constants[f"{name}_HELD"] = tile.positions if plan.lanes > 1 else tile.held
        constants[f"{name}_PORTERS"] = tile.porters > 0
        constants[f"{name}_SHELF"] = 1 if plan.lanes > 1 else plan.shelf_bytes(tile) // slice_bytes
        constants[f"{name}_ROOM"] = 1 if plan.lanes > 1 else plan.room_bytes(tile) // slice_bytes
    return constants


def _arithmetic(plan: Plan) -> Iterator[str]:
    join = plan.join
    yield _file("arith/parts/common.cl")
    yield from (_instance([f"arith/parts/{part.header}"], part.constants) for part in join.parts)
    yield _defined({"PARTS(form, name)": " ".join(f"form(name, {part.name})" for part in join.parts), **join.constants})
    yield from map(_file, ["arith/element.cl", *(f"arith/joins/{header}" for header in join.headers)])


def _porters(plan: Plan, name: str, tile: Tile) -> str:
    constants: Constants = {
        "PASS(name)": f"{name}_##name",
        **{kind: name.title() + kind for kind in ("Job", "Space", "Walk")},
        "BARRIER": 1 if tile is plan.square else 2,
        "FIRST_PORTER": tile.group if plan.porters(tile) else 0,
        "PORTERS": plan.porters(tile) or tile.group,
        "ITEMS": plan.items(tile),
        "SHELF_SLICES": f"{name.upper()}_SHELF",
    }
    return _instance(["porters.cl"], constants) if tile.porters else ""


def _coprime_factors(radix: int) -> tuple[int, int] | None:
    first = next((factor for factor in (radix & -radix, 3) if factor > 1 and radix % factor == 0), radix)
    return None if radix in (first, 9) else (first, radix // first)


def _parts_of(radix: int) -> Iterator[int]:
    """The radix and every smaller one that its DFT calls."""
    if radix > 1:
        yield radix
        for part in _coprime_factors(radix) or ([] if radix % 2 else [radix // 2]):
            yield from _parts_of(part)


def _dft(plan: Plan, radix: int) -> str:
    def table(kind: str, name: str, by_part: Iterable[list[str]]) -> str:
        entries = (f"{{{', '.join(literals)}}}" for literals in zip(*by_part, strict=True))
        return f"constant {kind} {name}{radix}[] = {{{', '.join(entries)}}};\n"

    parts = plan.join.parts
    constants, tables = {"RADIX": radix}, ""
    if factors := _coprime_factors(radix):
        kind, (first, second) = "coprime", factors
        constants |= {"FIRST": first, "SECOND": second, "OVER_SECOND": pow(second, -1, first)}
    elif radix % 2:
        named = zip(("COSINES", "SINES", "RATIOS"), *(part.odd_literals(radix) for part in parts), strict=True)
        kind, tables = "odd", "".join(table("Real", name, literals) for name, *literals in named)
    else:
        kind, tables = "even", table("Turn", "ROOTS", (part.turn_literals(radix) for part in parts))
        constants["HALF"] = radix // 2
    return tables + _instance([f"dft/{kind}.cl", "dft/whole.cl"], constants)


def _stages(plan: Plan, name: str, tile: Tile, twiddles: list[StageTwiddles]) -> Iterator[str]:
    """From the last stage to the first, since each calls the next."""

    def stage_name(stage: int) -> str:
        label = "" if tile.last == 0 else {0: "first_", tile.last: "last_"}.get(stage, f"{stage}_")
        return f"{name}_{label}##name"

    for stage, found in reversed(list(enumerate(twiddles))):
        untwiddled = found.shared_at == found.own_at == ABSENT
        yield _instance(
            ["stage.cl", "exchange.cl"],
            {
                "STAGE(name)": stage_name(stage),
                "NEXT(name)": stage_name(stage + 1),
                "IS_FIRST": stage == 0,
                "IS_LAST": stage == tile.last,
                "NEXT_IS_LAST": stage + 1 == tile.last,
                "RADIX": tile.radices[stage],
                "TOGETHER": tile.lines if stage == tile.last else 1,
                "LINES": tile.lines,
                "SPAN": tile.stride(stage) * tile.lines,
                "BLOCK": tile.block,
                "GAP": tile.gap,
                "POSITIONS": plan.shelf_positions(tile),
                "GROUP": tile.group,
                "PADDED": plan.is_padded(tile) and stage > 0,
                "UNITS": tile.units(stage),
                "ROUNDS": tile.rounds(stage),
                "PREFIXES": tile.prefixes(stage),
                "TWIDDLES": found.count,
                "CENTRE": found.centre,
                "SHARED_AT": found.shared_at,
                "OWN_AT": found.own_at,
                "FIRST_TWIDDLED": tile.radices[stage] if untwiddled else found.divisor == 1,
                "KEEPS": name == "square" and stage == tile.last,
                "WEIGHS": name == "carry" and stage == tile.last,
                "HOLDS": stage == tile.last and name != "middle" and plan.has_spare_registers(tile),
                "INVERSE_INWARD": name == "carry",
                "FOLDED": name == "carry" and plan.fold_rows and stage == 0,
                "SKEW": plan.skew if name == "carry" and stage < 2 else 0,
                "WITHIN_WARP": stage < tile.last and tile.within_warp(stage),
            },
        )
