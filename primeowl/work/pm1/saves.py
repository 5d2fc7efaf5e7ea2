"""P-1's files: each stage's saves, and the value that each stage ends with."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from gmpy2 import mpz

from primeowl.core.mersenne import is_residue
from primeowl.core.model import Finish, Stage, State
from primeowl.files import checkpoint
from primeowl.files.checkpoint import DamagedFileError, Layout
from primeowl.files.saves import Saves, read_finish, write_finish
from primeowl.system.atomic import remove
from primeowl.work.gerbicz.chain import GerbiczState
from primeowl.work.gerbicz.saves import GerbiczSaves
from primeowl.work.pm1.shape import Span
from primeowl.work.pm1.stage1 import Digits, Stage1State
from primeowl.work.pm1.stage2 import Stage2State

STAGE_NAMES = ("S1", "S2")  # as PrimeNet has them

_PROGRESS = "k={k} end={end} res64={res64} time={seconds}"
_SPAN = "B1={b1} B2={b2} low={low} start={start} ratio={ratio}"
_STAGE_1 = Layout(f"PRIMEOWL PM1 S1 1 N=1*2^{{p}}-1 B1={{b1}} block={{block}} {_PROGRESS}\n", needs_trailer=True)
_STAGE_2 = Layout(f"PRIMEOWL PM1 S2 1 N=1*2^{{p}}-1 {_SPAN} {_PROGRESS}\n", needs_trailer=True)
_OUTCOME = Layout("PRIMEOWL PM1 END 1 N=1*2^{p}-1 B1={b1} B2={b2} low={low}\n", needs_trailer=True)


def _encode(layout: Layout, state: State, value: mpz, **numbers: int) -> list[bytes]:
    trailer = {"errors": asdict(state.errors), "verified": state.verified}
    return checkpoint.encode(layout.of(state, **numbers), value, state.exponent, trailer)


class Stage1Saves(GerbiczSaves):
    suffix = "s1"
    layouts = (_STAGE_1,)
    seed = mpz(1)
    digits: Digits

    def begin(self, digits: Digits) -> None:
        """Needed for loading and saving."""
        self.digits, self.end = digits, digits.end

    @property
    def saved_b1(self) -> int:
        return save.numbers["b1"] if (save := self.furthest()) else 0

    def encode(self, state: GerbiczState) -> list[bytes]:
        return _encode(_STAGE_1, state, state.product, b1=self.digits.b1, end=self.end)

    def decode(self, path: Path) -> GerbiczState:
        contents, product = checkpoint.read(path, self.exponent, self.layouts)
        saved = contents.progress
        if (contents.numbers["b1"], saved.block) != (self.digits.b1, self.digits.block):
            raise DamagedFileError(f"it is for B1 = {contents.header['b1']}")
        if saved.k % saved.block or not is_residue(product, self.exponent):
            raise DamagedFileError("no stage 1 has such a state")
        return Stage1State(**vars(saved), seed=self.seed, product=product, digits=self.digits)


class Stage2Saves(Saves[Stage2State]):
    suffix = "s2"
    layouts = (_STAGE_2,)
    span: Span

    def begin(self, span: Span) -> None:
        """Needed for loading and saving."""
        self.span, self.end = span, span.length

    @property
    def saved_span(self) -> Span | None:
        return _span_in(save) if (save := self.furthest()) else None

    @property
    def saved_k(self) -> int:
        return save.k if (save := self.peek()) else 0

    def encode(self, state: Stage2State) -> list[bytes]:
        return _encode(_STAGE_2, state, state.accumulator, end=self.end, **asdict(state.span))

    def decode(self, path: Path) -> Stage2State:
        contents, accumulator = checkpoint.read(path, self.exponent, self.layouts)
        if _span_in(contents).ending_at(self.span.b2) != self.span:
            raise DamagedFileError("it is for other bounds")
        return Stage2State(**vars(contents.progress), span=self.span, accumulator=accumulator)


def _span_in(save: checkpoint.Contents) -> Span:
    return Span(*(save.numbers[name] for name in ("b1", "b2", "low", "start", "ratio")))


@dataclass(frozen=True)
class Outcome:
    """What a stage ends with: x for stage 1, and the accumulator for stage 2."""

    finish: Finish = field(repr=False)
    b1: int
    b2: int = 0  # 0 for stage 1
    low: int = 0  # see Span


class Files:
    def __init__(self, folder: Path, exponent: int) -> None:
        self.stage_1, self.stage_2 = Stage1Saves(folder, exponent, 0), Stage2Saves(folder, exponent, 0)
        self._exponent = exponent
        self._outcomes = {stage: folder / f"{exponent}-stage{stage}.end" for stage in (1, 2)}

    def write(self, outcome: Outcome) -> None:
        header = _OUTCOME.header.format(p=self._exponent, b1=outcome.b1, b2=outcome.b2, low=outcome.low)
        write_finish(self._outcomes[2 if outcome.b2 else 1], header, outcome.finish, self._exponent)

    def read(self, stage: int) -> Outcome | None:
        found = read_finish(self._outcomes[stage], _OUTCOME, self._exponent)
        return found and Outcome(found[0], *(found[1].numbers[name] for name in ("b1", "b2", "low")))

    def stage(self) -> Stage | None:
        """Stage 2 is taken to be as long as stage 1, and that as long as its saves say."""
        first, second = (save and save.numbers for save in (self.stage_1.furthest(), self.stage_2.furthest()))
        length = first["end"] if first else 0
        if self._outcomes[2].exists():
            return Stage(STAGE_NAMES[1], 1.0, 0)
        if second or self._outcomes[1].exists():
            share = second["k"] / second["end"] if second else 0.0
            return Stage(STAGE_NAMES[1], share, round(length * (1 - share)))
        return Stage(STAGE_NAMES[0], first["k"] / length, 2 * length - first["k"]) if first else None

    def remove(self, first_stage: int = 1) -> None:
        for stage, saves in ((2, self.stage_2), (1, self.stage_1))[: 3 - first_stage]:
            remove(self._outcomes[stage])
            saves.remove()
