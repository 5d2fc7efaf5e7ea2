"""The integer arithmetic at the extremes of the ranges that its comments state, against Python's integers."""

import itertools
import random

import numpy as np
import pyopencl as cl
import pytest

from primeowl.device.program import build
from primeowl.device.source import build_options, program_source
from primeowl.transform import gf
from primeowl.transform.plan import Plan
from primeowl.transform.target import Path
from primeowl.transform.tile import Tile

M61, M31 = 2**61 - 1, 2**31 - 1
UNIT = 2**60 + 2**34
RADICES = (3, 4, 7, 8, 9, 14, 16)
CALLS = {
    "twiddled": "v[0] = mul(v[0], as_factor(v[1]));",
    "untwiddled": "v[0] = mul_conjugate(v[0], as_factor(v[1]));",
    "multiplied": "v[0] = product(v[0], v[1]);",
    "squared": "v[0] = square(v[0]);",
    "lessened": "v[0] = square_minus(v[0], v[1]);",
    "reduced": "v[0] = reduce(v[0]);",
    **{f"radix{radix}": f"dft{radix}(v);" for radix in RADICES},
}
ELEM = np.dtype([("big", "<i8", 2), ("small", "<u4", 2)])


@pytest.fixture(scope="module")
def call(device):
    """Runs one of CALLS on each list of (big re, big im, small re, small im)."""
    plan = Plan("int", Path.PORTABLE, Tile((9, 14, 3, 2), 1, 32), Tile((16, 2), 2, 32))
    arithmetic = program_source(plan).split('#line 1 "cl/tile.cl"')[0]
    kernels = "".join(
        f"kernel void {name}(global Elem *all) {{ global Elem *mine = all + 16 * get_global_id(0); Elem v[16];"
        f"EACH(i, 16) v[i] = mine[i]; {body} EACH(i, 16) mine[i] = v[i]; }}\n"
        for name, body in CALLS.items()
    )
    context = cl.Context([device.handle])
    queue, program = cl.CommandQueue(context), build(context, device, arithmetic + kernels, build_options(plan))

    def run(name, cases):
        table = np.zeros((len(cases), 16), ELEM)
        for row, case in zip(table, cases, strict=True):
            row[: len(case)] = [(value[:2], value[2:]) for value in case]
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=table)
        cl.Kernel(program, name)(queue, (len(cases),), (1,), buffer)
        cl.enqueue_copy(queue, table, buffer)
        return [[(*map(int, big), *map(int, small)) for big, small in row] for row in table]

    return run


def extreme(generator, units):
    """Largest magnitudes, and those whose halves or limbs are largest."""
    bound = units * UNIT
    edges = [bound, bound - 2**31, bound - 2**31 - 1, 2**60 - 2**29, 2**60 - 2**29 - 1, 2**28, 0]
    big = [generator.choice([1, -1]) * generator.choice([*edges, generator.randrange(bound)]) for _ in range(2)]
    return (*big, *(generator.choice([0, 1, M31 - 1, M31, generator.randrange(M31)]) for _ in range(2)))


def times(a, b):
    return (
        *(a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]),
        *(a[2] * b[2] - a[3] * b[3], a[2] * b[3] + a[3] * b[2]),
    )


def canonical(value):
    return [part % modulus for part, modulus in zip(value, (M61, M61, M31, M31), strict=True)]


def assert_congruent_within(got, expected, units):
    assert canonical(got) == canonical(expected)
    assert max(map(abs, got[:2])) <= units * UNIT
    assert max(got[2:]) <= M31


@pytest.mark.parametrize(
    ("name", "units", "expected"),
    [
        ("twiddled", 6, times),
        ("untwiddled", 6, lambda a, b: times(a, (b[0], -b[1], b[2], -b[3]))),
        ("multiplied", 2, times),
        ("squared", 1, lambda a, _: times(a, a)),
        ("lessened", 1, lambda a, b: [x - y for x, y in zip(times(a, a), b, strict=True)]),
        ("reduced", 6, lambda a, _: a),
    ],
)
def test_results_are_reduced(call, name, units, expected):
    generator = random.Random(name)
    cases = [[extreme(generator, units), extreme(generator, 1)] for _ in range(3000)]
    for case, result in zip(cases, call(name, cases), strict=True):
        assert_congruent_within(result[0], expected(*case), 1)


@pytest.mark.parametrize("radix", RADICES)
def test_a_dft_of_reduced_values_is_lazy(call, radix):
    generator = random.Random(radix)
    cases = [[extreme(generator, 1) for _ in range(radix)] for _ in range(100)]
    cases += [[(re * UNIT, im * UNIT, M31, M31)] * radix for re, im in itertools.product((1, -1), repeat=2)]
    root = (*gf.root_of_unity(radix, 61), *gf.root_of_unity(radix, 31))
    powers = list(itertools.accumulate([root] * (radix - 1), times, initial=(1, 0, 1, 0)))
    for case, result in zip(cases, call(f"radix{radix}", cases), strict=True):
        for k in range(radix):
            terms = [times(value, canonical(powers[j * k % radix])) for j, value in enumerate(case)]
            assert_congruent_within(result[k], [sum(parts) for parts in zip(*terms, strict=True)], 6)
