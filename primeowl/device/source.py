"""Join a plan's constants and the files of cl/ into programs. cl/README.md describes every constant."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from primeowl.core.model import Headroom
from primeowl.transform import convolution, memory, persistent
from primeowl.transform.convolution import BANKS, Convolution
from primeowl.transform.layout import PARTITION_BIT
from primeowl.transform.packed import CHUNK
from primeowl.transform.parts.part import literal
from primeowl.transform.plan import PLAIN_GROUP, Plan
from primeowl.transform.target import Target
from primeowl.transform.tile import Tile
from primeowl.transform.twiddles import ABSENT, StageTwiddles, TwiddleLayout

_PACKAGE = Path(__file__).resolve().parents[1]
CL_DIR = _PACKAGE / "cl" if (_PACKAGE / "cl").is_dir() else _PACKAGE.parent / "cl"

Constants = Mapping[str, int | str]

_SQUARE_KERNELS = {"square_pass": "SQUARE", "prepare_pass": "PREPARE", "multiply_pass": "MULTIPLY"}
SPECTRA_KERNELS = {"keep_multiply": "KEEP_MULTIPLY", "from_spectrum": "FROM_SPECTRUM", "list_mixes": "LIST_MIXES"}
_STAGE_NAMES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


class Program(NamedTuple):
    text: str
    options: list[str]


def programs(plan: Plan) -> list[Program]:
    """A register limit holds for a whole program. If the square pass has its own, its kernels are a second one."""
    if plan.carry.registers == plan.square.registers:
        return [Program(program_source(plan), build_options(plan.carry))]
    return [Program(program_source(plan, tile), build_options(tile)) for tile in (plan.carry, plan.square)]


def program_source(plan: Plan, tile: Tile | None = None) -> str:
    """With all the kernels, or only those of `tile`."""
    parts = _functions(plan)
    if tile is not plan.carry:
        unused = "square_pass" if plan.schedule.persistent_groups else None
        kernels = ({"NAME": name, "MODE": mode} for name, mode in _SQUARE_KERNELS.items() if name != unused)
        parts += (_instance(["square/kernel.cl"], constants) for constants in kernels)
    if tile is not plan.square:
        parts += _other_kernels(plan)
    return "".join(parts)


def headroom_programs(plan: Plan, target: Target, headroom: Headroom) -> list[Program]:
    """Those that an engine with this headroom builds at their first use."""
    found = [multiplier_program(plan)] if headroom.multiplier > 1 else []
    if headroom.terms > 1:
        shapes = (
            shape for length, shape in convolution.convolutions(plan, target).items() if length < 8 * headroom.terms
        )
        found += [spectra_program(plan), *(convolution_program(plan, shape) for shape in shapes)]
    return found


def multiplier_program(plan: Plan) -> Program:
    """The kernels that carry in a run of squarings, with a small multiplier in the carry step."""
    watched = [] if plan.schedule.persistent_groups else [_watched_carry_kernel()]
    parts = [*_functions(plan, multiplies=True), *watched, *_run_kernels(plan)]
    return Program("".join(parts), build_options(plan.carry))


def spectra_program(plan: Plan) -> Program:
    parts = [*_functions(plan), _banks(plan)]
    parts += (_instance(["spectra/kernel.cl"], {"NAME": name, "MODE": mode}) for name, mode in SPECTRA_KERNELS.items())
    return Program("".join(parts), build_options(plan.square))


def convolution_program(plan: Plan, shape: Convolution) -> Program:
    *outer, last = shape.radices
    banks = [f"bank{bank}" for bank in range(BANKS)]
    constants: Constants = {
        **_plan_constants(plan, TwiddleLayout(plan)),
        "MULTIPLIES": False,
        "EVICTS_FIRST": False,  # neighbouring groups share cache lines
        "BANK_PARAMETERS": ", ".join(f"global Elem *{bank}" for bank in banks),
        "BANK_NAMES": ", ".join(banks),
        "ALL_BINS": convolution.all_bins(plan),
        "BIN_ROW": plan.square.units(plan.square.last),
        "LENGTH": shape.length,
        "BINS": shape.bins,
        "GROUP": shape.group,
        "GAP": shape.gap,
        "LAST_RADIX": last,
    }
    parts = [_defined(constants), _file("base/prelude.cl"), _file("base/vendor.cl"), *_arithmetic(plan)]
    parts += [*_dfts(plan, shape.radices), _file("fft/memory.cl"), _file("square/pairs.cl"), _banks(plan)]
    parts.append(_file("spectra/convolution.cl"))
    names = [*_STAGE_NAMES[: len(outer) - 1], "outer"]
    for stage, radix in enumerate(outer):
        own: Constants = {
            "STAGE(name)": f"{names[stage]}_##name",
            "PREVIOUS(name)": f"{names[stage - 1]}_##name",
            "IS_FIRST": stage == 0,
            "RADIX": radix,
            "STRIDE": math.prod(shape.radices[stage + 1 :]),
        }
        parts.append(_instance(["spectra/convolution_stage.cl"], own))
    return Program("".join([*parts, _file("spectra/convolve.cl")]), build_options(shape))


def _banks(plan: Plan) -> str:
    return _defined({"BANKS": BANKS, "SPECTRUM_BYTES": convolution.spectrum_bytes(plan)}) + _file("spectra/banks.cl")


def _functions(plan: Plan, *, multiplies: bool = False) -> list[str]:
    """All that the passes' kernels call."""
    twiddles = TwiddleLayout(plan)
    constants = {**_plan_constants(plan, twiddles), "MULTIPLIES": multiplies}
    parts = [_defined(constants), _file("base/prelude.cl"), _file("base/vendor.cl")]
    if plan.layout.partitioned:
        parts += [_defined({"PARTITION_BIT": f"{PARTITION_BIT}u"}), _file("persistent/layout.cl")]
    else:
        parts.append(_file("base/layout.cl"))
    if persistent.swaps_warps(plan):
        parts += [_defined({"FULL_GROUP": persistent.FULL_GROUP}), _file("persistent/warp_order.cl")]
    parts += _arithmetic(plan)
    parts += _dfts(plan, [*plan.carry.radices, *plan.square.radices, plan.middle])
    parts += map(_file, ["fft/memory.cl", "fft/wave.cl", "fft/tile.cl"])
    parts += [*_stages(plan, "square", plan.square, twiddles.square), _file("square/pairs.cl"), _file("square/tile.cl")]
    parts += _stages(plan, "carry", plan.carry, twiddles.carry)
    parts += map(_file, ["carry/runs.cl", "carry/carries.cl", "carry/tile.cl", "carry/walk.cl"])
    if plan.schedule.persistent_groups or plan.carry.producers or plan.square.producers:
        parts += _persistent_layer(plan)
    return parts


def build_options(shape: Tile | Convolution) -> list[str]:
    """The kernels that have no tile go with the carry pass's."""
    return ["-cl-std=CL1.2"] + ([f"-cl-nv-maxrregcount={shape.registers}"] if shape.registers else [])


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


def _slice_bytes(plan: Plan) -> int:
    return max(size for size in (16, 8, 4) if plan.traits.element_bytes // plan.schedule.portions % size == 0)


def _plan_constants(plan: Plan, twiddles: TwiddleLayout) -> Constants:
    transform, layout, schedule = plan.transform, plan.layout, plan.schedule
    constants: dict[str, int | str] = {
        "NVIDIA": plan.nvidia,
        "AMD": plan.architecture.startswith("gfx"),
        "WAITS": plan.waits,
        "EVICTS_FIRST": persistent.evicts_first(plan),
        "CHAINS_ITERATIONS": bool(plan.nvidia and plan.carry.producers),
        "ROWS": transform.rows,
        "COLUMNS": transform.columns,
        "WORD_SHIFT": transform.word_shift,
        "CONJUGATE_INVERTS": transform.conjugate_inverts,
        "ELEMENT_BYTES": plan.traits.element_bytes,
        "WORD_TYPE": "int" if plan.join.word_bytes == 4 else "long",
        "CARRY_TYPE": "int" if plan.narrow_carries else "long",
        "NARROW_CARRIES": plan.narrow_carries,
        "LANES": layout.lanes,
        "ROW_BLOCK": layout.row_block,
        "COLUMN_BLOCK": layout.column_block,
        "BAND_PITCH": layout.band_pitch(transform),
        "PLANE": layout.elements(transform),
        "CARRY_LINES": plan.carry.lines,
        "CARRY_WALK": schedule.carry_walk,
        "WAVE": schedule.wave,
        "READS_AHEAD": schedule.reads_ahead,
        "SQUARE_TILES": plan.square_tiles,
        "LOCAL_TABLES": schedule.local_tables,
        "PORTIONS": schedule.portions,
        "SLICE_BYTES": _slice_bytes(plan),
        "SQUARE_LAST_ROOTS": f"ROOTS{plan.square.radices[-1]}",
        "CARRY_ROOTS": twiddles.carry_start,
        "SQUARE_ROOTS": twiddles.square_start,
        "MIDDLE_ROOTS": twiddles.middle_start,
        "PLAIN_GROUP": PLAIN_GROUP,
        "ERROR_BINS": memory.ERROR_BINS,
        "CHUNK": CHUNK,
    }
    for name, tile, own in (("CARRY", plan.carry, twiddles.carry_own), ("SQUARE", plan.square, twiddles.square_own)):
        constants[f"{name}_OWN"] = own
        constants[f"{name}_COPIES"] = max(1, own * schedule.local_tables * (1 if transform.conjugate_inverts else 2))
        constants[f"{name}_GROUP"] = tile.group
        constants[f"{name}_VALUES"] = tile.positions if layout.lanes > 1 else tile.held
        constants[f"{name}_BUFFER"] = 1 if layout.lanes > 1 else memory.buffer_bytes(plan, tile) // _slice_bytes(plan)
    return constants


def _other_kernels(plan: Plan) -> Iterator[str]:
    yield from map(_file, ["carry/halves.cl", "io/words.cl", "io/add.cl", "io/sum64.cl"])
    yield _watched_carry_kernel()
    if plan.middle > 1:
        yield from _stages(plan, "middle", Tile((plan.middle,), 1, 1), [StageTwiddles(0, ABSENT, plan.middle)])
        yield _file("square/middle.cl")
    yield from _run_kernels(plan)


def _watched_carry_kernel() -> str:
    return _instance(["carry/kernel.cl"], {"NAME": "watched_carry_pass", "WATCHES": True})


def _run_kernels(plan: Plan) -> Iterator[str]:
    """What carries in a run of squarings."""
    if plan.layout.partitioned:
        yield _file("persistent/partitions.cl")
    if plan.schedule.persistent_groups:
        yield _file("persistent/kernel.cl")
    else:
        yield _instance(["carry/kernel.cl"], {"NAME": "carry_pass", "WATCHES": False})


def _arithmetic(plan: Plan) -> Iterator[str]:
    join = plan.join
    yield _file("arith/parts/common.cl")
    yield from (_instance([f"arith/parts/{part.header}"], part.constants) for part in join.parts)
    yield _defined({"PARTS(form, name)": " ".join(f"form(name, {part.name})" for part in join.parts), **join.constants})
    yield from map(_file, ["arith/element.cl", *(f"arith/joins/{header}" for header in join.headers)])


def _persistent_layer(plan: Plan) -> Iterator[str]:
    yield _defined(
        {
            "PERSISTENT_GROUPS": plan.schedule.persistent_groups,
            "AWAITED_QUARTERS": persistent.awaited_quarters(plan),
            "SQUARE_GROUPS": persistent.square_groups(plan),
            "SQUARE_WALK": persistent.square_steps(plan),
            "SQUARE_TABLES": persistent.square_tables(plan),
            "STASHES": plan.schedule.stashes,
            "PINNED_OUTPUTS": persistent.pinned_outputs(plan),
            "PARTITIONED": plan.layout.partitioned,
        }
    )
    yield _file("persistent/vendor.cl")
    passes = {"square": plan.square, "carry": plan.carry}
    for name, tile in passes.items():
        room = memory.room_bytes(plan, tile) // _slice_bytes(plan)
        yield _defined({f"{name.upper()}_PRODUCERS": tile.producers > 0, f"{name.upper()}_ROOM": room})
    yield _file("persistent/phase.cl")
    for barrier, (name, tile) in enumerate(passes.items(), 1):
        walk, apart = f"persistent/{name}_walk.cl", plan.items(tile) - tile.group
        constants: Constants = {
            "PASS(name)": f"{name}_##name",
            "Args": f"{name.title()}Args",
            "Walk": f"{name.title()}Walk",
            "BARRIER": barrier,
            "CONSUMERS": tile.group,
            "FIRST_PRODUCER": tile.group if apart else 0,
            "PRODUCERS": apart or tile.group,
            "ITEMS": plan.items(tile),
            "BUFFER": f"{name.upper()}_BUFFER",
            "SKEW": memory.skew(plan, tile),
        }
        files = ["persistent/consumers.cl", walk, "persistent/producers.cl"]
        yield _instance(files, constants) if tile.producers else _file(walk)
    if not plan.carry.producers and plan.schedule.persistent_groups:
        yield _file("persistent/unspecialised.cl")


def _coprime_factors(radix: int) -> tuple[int, int] | None:
    first = next((factor for factor in (radix & -radix, 3) if factor > 1 and radix % factor == 0), radix)
    return None if radix in (first, 9) else (first, radix // first)


def _parts_of(radix: int) -> Iterator[int]:
    """The radix and every smaller one that its DFT may call."""
    if radix > 1:
        yield radix
        for part in _coprime_factors(radix) or [radix // factor for factor in (2, 3) if radix % factor == 0]:
            yield from _parts_of(part)


def _dfts(plan: Plan, radices: Iterable[int]) -> list[str]:
    return [_dft(plan, radix) for radix in sorted({part for radix in radices for part in _parts_of(radix)})]


def _dft(plan: Plan, radix: int) -> str:
    def table(kind: str, name: str, by_part: Iterable[NDArray[Any]]) -> str:
        entries = (f"{{{', '.join(map(literal, entry))}}}" for entry in zip(*by_part, strict=True))
        return f"constant {kind} {name}{radix}[] = {{{', '.join(entries)}}};\n"

    parts, is_split = plan.join.parts, radix in plan.join.split_radices
    constants, tables = {"RADIX": radix}, ""
    if factors := _coprime_factors(radix):
        kind, (first, second) = "coprime", factors
        constants |= {"FIRST": first, "SECOND": second, "OVER_SECOND": pow(second, -1, first)}
    elif radix % 2 and not is_split:
        named = zip(("COSINES", "SINES", "RATIOS"), *(part.odd_constants(radix) for part in parts), strict=True)
        kind, tables = "odd", "".join(table("Real", name, by_part) for name, *by_part in named)
    else:
        kind, count = f"split{radix}" if is_split else "even", math.ceil(radix / (2 if radix % 2 else 4))
        tables = table("Turn", "ROOTS", (part.turns(radix, count) for part in parts))
        constants["HALF"] = radix // 2
    return tables + _instance([f"fft/dft/{kind}.cl", "fft/dft/whole.cl"], constants)


def _stages(plan: Plan, name: str, tile: Tile, twiddles: list[StageTwiddles]) -> Iterator[str]:
    """From the last stage to the first, since each calls the next."""

    def stage_name(stage: int) -> str:
        label = "" if tile.last == 0 else "last_" if stage >= tile.last else f"{_STAGE_NAMES[stage]}_"
        return f"{name}_{label}##name"

    for stage, found in reversed(list(enumerate(twiddles))):
        untwiddled = found.shared_at == found.own_at == ABSENT
        yield _instance(
            ["fft/stage.cl", "fft/exchange.cl"],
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
                "POSITIONS": memory.buffer_positions(plan, tile),
                "GROUP": tile.group,
                "PADDED": memory.is_padded(plan, tile) and stage > 0,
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
                "PRELOADS": stage == tile.last and name != "middle" and memory.has_spare_registers(plan, tile),
                "INVERSE_INWARD": name == "carry",
                "FOLDED": name == "carry" and plan.layout.fold_rows and stage == 0,
                "SKEW": memory.skew(plan, tile) if stage < 2 else 0,
                "WITHIN_WARP": stage < tile.last and tile.within_warp(stage),
            },
        )
