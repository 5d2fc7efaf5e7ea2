"""The order of the tiles."""

import numpy as np
import pytest

from primeowl.transform import indices
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath
from tests.harness import H100
from tests.kernels.plans import changed


@pytest.mark.parametrize("groups", [132, 113])
@pytest.mark.parametrize("share", [0, 0.3, 0.5, 1])
def test_any_partitions_give_an_order_of_all_the_tiles(groups, share):
    plan = candidates(H100, 150_000_001, arithmetic="fp64", path=CodePath.VENDOR)[0]
    plan = changed(plan, persistent_groups=groups, carry_walk=10)
    partitions = np.random.default_rng(1).permutation(plan.square_tiles) < share * plan.square_tiles
    order = indices.tiles_by_partition(plan, partitions.astype(np.int64))
    assert sorted(order) == list(range(plan.square_tiles))
    wanted = np.arange(plan.square_tiles) % groups % 2
    assert (partitions[order] != wanted).sum() == abs(partitions.sum() - wanted.sum()), "no more far tiles than must be"
