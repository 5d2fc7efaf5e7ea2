"""Producer warps, phase bits and cache partitions, as far as a CPU can run them. tests/gpu has the rest."""

import re
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from primeowl.device.program import build
from primeowl.device.source import program_source
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform import indices
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath
from primeowl.transform.tile import Tile
from tests.harness import H100
from tests.kernels.plans import PRODUCERS, alone, changed, shared, wrong_steps


@pytest.mark.parametrize(
    "plan",
    [
        PRODUCERS,
        changed(PRODUCERS, path=CodePath.VENDOR, carry_walk=PRODUCERS.carry_tiles),  # a lone group waits for itself
        alone(PRODUCERS, carry=Tile((4, 8, 4), 2, 32, producers=32), stashes=True),
    ],
    ids=["portable", "waiting", "persistent"],
)
def test_producers_on_pocl(pocl, plan):
    engine = OpenCLEngine(pocl, plan, plan.max_exponent())
    assert wrong_steps(engine) == []
    assert 0.05 < engine.roundoff() < 0.42


PERSISTENT = [alone(shared(arithmetic, (4, 4, 2), 2, local_tables=True)) for arithmetic in ("fp64", "int", "fp32+q")]


@pytest.mark.parametrize("plan", PERSISTENT, ids=lambda plan: plan.arithmetic)
def test_phase_bits_leave_the_values_alone(intel, plan):
    assert wrong_steps(OpenCLEngine(intel, plan, plan.max_exponent())) == []


def test_the_persistent_kernel_takes_the_tiles_in_any_order(intel, monkeypatch):
    options = {"row_block": 4, "column_block": 2, "fold_rows": True, "local_tables": True}
    plan, by_partition = (
        alone(shared("fp64", (4, 4, 2), 2, (3, 8, 4), **options), partitioned=True),
        indices.tiles_by_partition,
    )
    guesses = np.random.default_rng(1)
    monkeypatch.setattr(
        indices, "tiles_by_partition", lambda plan, found: by_partition(plan, guesses.integers(2, size=len(found)))
    )
    assert wrong_steps(OpenCLEngine(intel, plan, plan.max_exponent())) == []


@pytest.mark.parametrize("plan", PERSISTENT, ids=lambda plan: plan.arithmetic)
def test_spoiled_phase_bits_end_in_a_bad_roundoff_and_not_in_a_hang(intel, plan):
    engine = OpenCLEngine(intel, plan, plan.max_exponent())
    reg = engine.new(3)
    engine._stream.write(engine._registers[reg], np.random.default_rng(1).integers(0, 256, plan.register_bytes, "u1"))
    engine.square(reg)
    assert engine.roundoff() > 0.49
    engine.set(reg, 3)
    engine.square(reg, 5)
    assert engine.get(reg) == 3**32


HASHED_ADDRESS_BITS = (12, 13, 16, 17, 19)  # measured; higher ones go by the page


def plan_for(exponent):
    plan = candidates(H100, exponent, arithmetic="fp64", path=CodePath.VENDOR)[0]
    assert plan.layout.partitioned
    return plan


def outputs(device, plan, last_file, body, count):
    """What `body` writes to out[i], after the plan's source as far as `last_file`."""
    source = program_source(replace(plan, architecture=""))
    source = re.sub(r'(?s)#line 1 "cl/(\w+/kernel|carry/halves|io/\w+).cl"\n.*?(?=#line|#undef)', "", source)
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
def test_each_row_lies_in_one_partition_and_one_page(pocl, exponent):
    plan = plan_for(exponent)
    body = "out[i] = offset_sum(row_offset(i / COLUMNS), column_offset(i % COLUMNS));"
    slots = 16 * plan.layout.row_block
    found = outputs(pocl, plan, "persistent/layout.cl", body, slots * plan.transform.columns).reshape(slots, -1)
    assert len(np.unique(found)) == found.size
    assert set(found[:, 0]) <= set(indices.tile_rows(plan)[:, :2].ravel())
    partitions, pages = sum(16 * found >> bit for bit in HASHED_ADDRESS_BITS) % 2, 16 * found >> 21
    assert (partitions == partitions[:, :1]).all() and (pages == pages[:, :1]).all()
    assert partitions.mean() == 0.5


def test_groups_that_all_seem_near_one_partition_still_get_every_rank(pocl):
    plan = plan_for(150_000_001)
    body = "out[i] = draw_rank((global Elem *)zeros, zeros + 4000);"
    assert sorted(outputs(pocl, plan, "persistent/partitions.cl", body, plan.schedule.persistent_groups)) == list(
        range(plan.schedule.persistent_groups)
    )
