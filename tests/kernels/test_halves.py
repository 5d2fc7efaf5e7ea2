"""Rows in one half of the H100's cache: the layout, the groups' ranks, and the order of the tiles."""

from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from primeowl.device.program import build
from primeowl.device.source import program_source
from primeowl.transform import layout
from primeowl.transform.choose import candidates
from primeowl.transform.target import Path
from tests.harness import H100

HASHED_ADDRESS_BITS = (12, 13, 16, 17, 19)  # measured; higher ones go by the page


def plan_for(exponent):
    plan = candidates(H100, exponent, arithmetic="fp64", path=Path.VENDOR)[0]
    assert plan.halves
    return plan


def outputs(device, plan, last_file, body, count):
    """What `body` writes to out[i], after the plan's source as far as `last_file`."""
    source = program_source(replace(plan, architecture=""))
    head, start, rest = source.partition(f'#line 1 "cl/{last_file}"')
    kernel = f"kernel void probe(global uint *out, global uint *zeros) {{ uint i = get_global_id(0); {body} }}"
    context = cl.Context([device.handle])
    queue = cl.CommandQueue(context)
    program = build(context, device, head + start + rest.split("#line")[0] + kernel, ["-cl-std=CL1.2"])
    out = np.zeros(count, np.uint32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for x in (out, np.zeros(1 << 14, np.uint8))]
    cl.Kernel(program, "probe")(queue, (count,), (1,), *buffers)
    cl.enqueue_copy(queue, out, buffers[0])
    return out.astype(np.int64)


@pytest.mark.parametrize("exponent", [136_279_841, 150_000_001, 299_999_977])
def test_each_row_lies_in_one_half_and_one_page(device, exponent):
    plan = plan_for(exponent)
    body = "out[i] = offset_sum(row_offset(i / COLUMNS), column_offset(i % COLUMNS));"
    slots = 16 * plan.row_block
    indices = outputs(device, plan, "layout.cl", body, slots * plan.columns).reshape(slots, -1)
    assert len(np.unique(indices)) == indices.size
    assert set(indices[:, 0]) <= set(layout.tile_rows(plan)[:, :2].ravel())
    halves, pages = sum(16 * indices >> bit for bit in HASHED_ADDRESS_BITS) % 2, 16 * indices >> 21
    assert (halves == halves[:, :1]).all() and (pages == pages[:, :1]).all()
    assert halves.mean() == 0.5


def test_groups_that_all_seem_near_one_half_still_get_every_rank(pocl):
    plan = plan_for(150_000_001)
    body = "out[i] = draw_rank((global Elem *)zeros, zeros + 4000);"
    plain = replace(plan, carry=replace(plan.carry, porters=0), square=replace(plan.square, porters=0), walk=1)
    assert sorted(outputs(pocl, plain, "halves.cl", body, plan.resident)) == list(range(plan.resident))


@pytest.mark.parametrize("groups", [132, 113])
@pytest.mark.parametrize("share", [0, 0.3, 0.5, 1])
def test_any_halves_give_an_order_of_all_the_tiles(groups, share):
    plan = replace(plan_for(150_000_001), resident=groups)
    halves = np.random.default_rng(1).permutation(plan.square_tiles) < share * plan.square_tiles
    order = layout.tiles_by_half(plan, halves.astype(np.int64))
    assert sorted(order) == list(range(plan.square_tiles))
    wanted = np.arange(plan.square_tiles) % groups % 2
    assert (halves[order] != wanted).sum() == abs(halves.sum() - wanted.sum()), "no more far tiles than must be"
