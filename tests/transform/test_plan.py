"""A plan that the kernels cannot run is refused as it is made."""

from dataclasses import replace

import pytest

from primeowl.transform.choose import candidates
from primeowl.transform.plan import UnfitPlanError
from primeowl.transform.target import CodePath
from primeowl.transform.tile import Tile
from tests.harness import H100
from tests.kernels.plans import PRODUCERS, changed, shared

PLAIN = shared("fp64", (16, 8), 2, (16, 8))
HOPPER = candidates(H100, 150_000_001, arithmetic="fp64", path=CodePath.VENDOR)[0]
WAITING = changed(PRODUCERS, path=CodePath.VENDOR)


@pytest.mark.parametrize(
    ("plan", "change", "reason"),
    [
        (PLAIN, {"carry": Tile((3, 2), 1, 32), "square": Tile((4, 2), 2, 32)}, "whole groups of words"),
        (PLAIN, {"carry": Tile((3, 2), 1, 32), "square": Tile((4, 4), 2, 32), "middle": 2}, "middle pass"),
        (PLAIN, {"row_block": 16}, "whole blocks"),
        (PLAIN, {"column_block": 16}, "whole blocks"),
        (PLAIN, {"square": Tile((8, 16), 2, 32)}, "a pair's mix"),
        (PLAIN, {"carry": Tile((2, 16, 4), 2, 32), "reads_ahead": True}, "one unit ahead"),
        (PLAIN, {"carry_walk": 3}, "one length"),
        (PLAIN, {"square_walk": 2}, "only with producers"),
        (PLAIN, {"fold_rows": True, "middle": 2}, "folded"),
        (PLAIN, {"partitioned": True}, "every rank"),
        (PLAIN, {"stashes": True}, "a stash serves"),
        (PLAIN, {"persistent_groups": 4}, "which wait"),
        (WAITING, {"stashes": True, "square": Tile((7, 4, 2), 2, 32, producers=32)}, "all its bits"),
        (WAITING, {"carry": Tile((3, 8, 4), 2, 8, producers=8)}, "one round"),
        (WAITING, {"portions": 2}, "a whole tile"),
        (WAITING, {"carry_walk": 1}, "producers walk"),
        (WAITING, {"square": Tile((16, 2, 8), 2, 32, producers=32), "persistent_groups": 64}, "one twiddle"),
        (HOPPER, {"row_block": 128}, "partition's bit"),
        (HOPPER, {"square": replace(HOPPER.square, producers=0), "square_walk": 1}, "both have producers"),
        (HOPPER, {"persistent_groups": 100}, "each walk"),
        (HOPPER, {"carry": replace(HOPPER.carry, radices=(32, 8, 8))}, "no barrier"),
        (HOPPER, {"carry": replace(HOPPER.carry, producers=100)}, "no warp splits"),
        (HOPPER, {"carry": replace(HOPPER.carry, registers=176)}, "fits a multiprocessor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_precondition_is_refused(plan, change, reason):
    with pytest.raises(UnfitPlanError, match=reason):
        changed(plan, **change)
