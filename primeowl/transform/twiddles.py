"""The twiddle table of a plan: first the entries that all tiles share, then each tile's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform import indices
from primeowl.transform.plan import Plan
from primeowl.transform.tile import Indices, Tile

ABSENT = -1


@dataclass(frozen=True)
class StageTwiddles:
    """Offsets for cl/fft/stage.cl."""

    shared_at: int
    own_at: int
    count: int  # for each prefix; the other inputs take conjugates
    centre: int = 0
    divisor: int = 1  # folded into every twiddle of the way in


class TwiddleLayout:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.carry = [StageTwiddles(ABSENT, ABSENT, plan.carry.radices[0])]
        self.square: list[StageTwiddles] = []
        shared = own = 0
        for stage in range(1, plan.carry.last + 1):
            divisor = 1 if plan.transform.conjugate_inverts or stage < plan.carry.last else plan.transform.odd_part
            radix = plan.carry.radices[stage]
            count = radix // 2 + 1 if stage == 1 and plan.layout.fold_rows else radix
            entries = count * plan.carry.prefixes(stage)
            if plan.schedule.local_tables and plan.carry.has_few_twiddles(stage):
                self.carry.append(StageTwiddles(ABSENT, own, count, divisor=divisor))
                own += entries
            else:
                self.carry.append(StageTwiddles(shared, ABSENT, count, divisor=divisor))
                shared += entries
        self.carry_own, own = own, 0
        for stage, radix in enumerate(plan.square.radices):
            count = radix - plan.transform.centre(stage)
            entries = count * plan.square.prefixes(stage)
            product = not plan.square.has_few_twiddles(stage)
            self.square.append(StageTwiddles(shared if product else ABSENT, own, count, plan.transform.centre(stage)))
            shared += entries if product else 0
            own += count if product else entries
        self.square_own = own
        self.carry_start = shared + -shared % 8  # aligned for the widest vector
        self.square_start = self.carry_start + self.carry_own
        self.middle_start = self.square_start + own * plan.square_tiles * plan.layout.lanes

    def table(self, *, outward: bool) -> NDArray[Any]:
        """The way out multiplies by the conjugate of its entry, which must give the inverse of the way in."""
        plan, order = self.plan, self.plan.words // 2
        twist = -plan.transform.mirror % order if outward else 1

        def roots(powers: Indices, divisor: int = 1) -> NDArray[Any]:
            return plan.traits.roots(plan.words, powers % order * twist, order, 1 if outward else divisor)

        def powers(tile: Tile, stage: int, count: int, rows: Indices | int, with_prefixes: bool) -> Indices:
            """[row][input][prefix]"""
            prefixes = tile.frequencies(stage) * (order // tile.length) if with_prefixes else 0
            inputs = np.arange(count)[:, None] * tile.stride(stage)
            return np.asarray(inputs * (np.reshape(rows, (-1, 1, 1)) + prefixes))

        shared: list[NDArray[Any]] = []
        carry_own: list[NDArray[Any]] = []
        for stage, found in list(enumerate(self.carry))[1:]:
            wanted = powers(plan.carry, stage, found.count, 0, True)
            if stage == 1 and plan.layout.fold_rows:
                # The first stage takes a mirror butterfly's rows as negative frequencies.
                wanted[:, -1] *= -1
            entries = roots(-wanted, found.divisor).ravel()
            (carry_own if found.shared_at == ABSENT else shared).append(entries)
        rows, own = indices.paired_rows(plan)[:, 0], []
        for stage, found in enumerate(self.square):
            if found.shared_at != ABSENT:
                shared.append(roots(powers(plan.square, stage, found.count, 0, True)).ravel())
            wanted = powers(plan.square, stage, found.count, rows, found.shared_at == ABSENT)
            own.append(wanted.reshape(len(rows), -1))
        own_roots = _side_by_side(roots(np.hstack(own)), plan.layout.lanes)
        middle = roots(indices.slot_rows(plan)[:, None] * np.arange(plan.middle) * plan.square.length).ravel()
        padding = np.zeros(self.carry_start - sum(map(len, shared)), middle.dtype)
        return np.concatenate([part.view(np.uint8) for part in (*shared, padding, *carry_own, own_roots, middle)])


def _side_by_side(roots: NDArray[Any], lanes: int) -> NDArray[Any]:
    """From [row][entry] to [tile][entry][real or imaginary][lane]."""
    if lanes == 1:
        return roots.ravel()
    return roots.view(np.float64).reshape(-1, lanes, roots.shape[1], 2).transpose(0, 2, 3, 1).ravel()
