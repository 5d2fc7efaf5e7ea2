"""Each residue part at the extremes of the ranges that its comments state, against Python's integers."""

import itertools
import random
from dataclasses import dataclass

import numpy as np
import pyopencl as cl
import pytest

from primeowl.device.program import build
from primeowl.device.source import build_options, program_source
from primeowl.transform.plan import Plan
from primeowl.transform.target import CodePath
from primeowl.transform.tile import Tile

M31, UNIT = 2**31 - 1, 2**60 + 2**34
CALLS = {
    "twiddled": "v[0] = mul(v[0], as_factor(v[1]));",
    "untwiddled": "v[0] = mul_conjugate(v[0], as_factor(v[1]));",
    "multiplied": "v[0] = product(v[0], v[1]);",
    "squared": "v[0] = square(v[0]);",
    "lessened": "v[0] = square_less_product(v[0], v[1], v[2]);",
    "reduced": "v[0] = reduce(v[0]);",
}
PLANS = {
    "int": Plan("int", CodePath.PORTABLE, Tile((9, 14, 3, 2), 1, 32), Tile((16, 2), 2, 32)),
    "fp32+q": Plan("fp32+q", CodePath.PORTABLE, Tile((13, 18, 14), 1, 32), Tile((20, 16, 2), 2, 32)),
}
ELEMS = {
    "int": np.dtype([("m61", "<i8", 2), ("m31", "<i4", 2)]),
    "fp32+q": np.dtype([("fp", "<f4", 2), ("q", "<i4", 2)]),
}


@dataclass
class Subject:
    """A part, and its ranges: each a least and a greatest value."""

    arithmetic: str
    name: str
    ranges: dict
    shortfall: int = 1  # of a product

    @property
    def field(self):
        return next(part for part in PLANS[self.arithmetic].join.parts if part.name == self.name).field

    def extreme(self, generator, which):
        """The ends, and values whose halves or limbs are largest."""
        least, most = self.ranges[which]
        edges = [most - 2**31, most - 2**31 - 1, 2**60 - 2**29, 2**60 - 2**29 - 1, 2**30, 2**30 - 1, 2**28, 1, 0]
        values = [value for edge in edges for value in (edge, -edge) if least <= value <= most]
        return tuple(
            generator.choice([least, most, generator.choice(values), generator.randint(least, most)]) for _ in "xy"
        )

    def assert_congruent(self, got, expected, which):
        least, most = self.ranges[which]
        assert [part % self.field.modulus for part in got] == [part % self.field.modulus for part in expected]
        assert least <= min(got) and max(got) <= most


def symmetric(unit, **multiples):
    return {name: (-int(multiple * unit), int(multiple * unit)) for name, multiple in multiples.items()}


Q = PLANS["fp32+q"].join.parts[1].modulus
SUBJECTS = [
    Subject("int", "m61", symmetric(UNIT, reduced=1, factor=1, sum=2, lazy=6)),
    Subject("int", "m31", dict.fromkeys(("reduced", "factor", "sum"), (0, M31)) | symmetric(M31, lazy=1)),
    Subject("fp32+q", "q", symmetric(Q, reduced=1, factor=0.535, sum=2, lazy=8), shortfall=2**32),
]
RADICES = {"int": (3, 4, 7, 8, 9, 14, 16), "fp32+q": (4, 5, 8, 9, 13, 14, 16, 18, 20)}


@pytest.fixture(scope="module")
def call(device):
    """Runs one of CALLS, or a DFT, on each list of a part's values."""
    context = cl.Context([device.handle])
    queue, programs = cl.CommandQueue(context), {}
    for name, plan in PLANS.items():
        calls = CALLS | {f"radix{radix}": f"dft{radix}(v);" for radix in RADICES[name]}
        kernels = "".join(
            f"kernel void {name}(global Elem *all) {{ global Elem *mine = all + 20 * get_global_id(0); Elem v[20];"
            f"EACH(i, 20) v[i] = mine[i]; {body} EACH(i, 20) mine[i] = v[i]; }}\n"
            for name, body in calls.items()
        )
        arithmetic = program_source(plan).split('#line 1 "cl/fft/memory.cl"')[0]
        programs[name] = build(context, device, arithmetic + kernels, build_options(plan.carry))

    def run(subject, name, cases):
        table = np.zeros((len(cases), 20), ELEMS[subject.arithmetic])
        table[subject.name][:, : len(cases[0])] = cases
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=table)
        cl.Kernel(programs[subject.arithmetic], name)(queue, (len(cases),), (1,), buffer)
        cl.enqueue_copy(queue, table, buffer)
        return table[subject.name].tolist()

    return run


def times(a, b):
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
@pytest.mark.parametrize(
    ("name", "ranges", "expected"),
    [
        ("twiddled", "lazy factor", lambda mul, a, b: mul(a, b)),
        ("untwiddled", "lazy factor", lambda mul, a, b: mul(a, (b[0], -b[1]))),
        ("multiplied", "sum reduced", lambda mul, a, b: mul(a, b)),
        ("squared", "sum", lambda mul, a: mul(a, a)),
        ("lessened", "reduced sum reduced", lambda mul, a, b, c: np.subtract(mul(a, a), mul(b, c), dtype=object)),
        ("reduced", "lazy reduced", lambda mul, a, _: a),
    ],
)
def test_results_are_reduced(call, subject, name, ranges, expected):
    generator, scale = random.Random(name), subject.field.inverse(subject.shortfall)

    def mul(a, b):
        return [part * scale for part in times(a, b)]

    cases = [[subject.extreme(generator, which) for which in ranges.split()] for _ in range(1500)]
    for case, result in zip(cases, call(subject, name, cases), strict=True):
        subject.assert_congruent(result[0], expected(mul, *case), "reduced")


@pytest.mark.parametrize(
    ("subject", "radix"),
    [(subject, radix) for subject in SUBJECTS for radix in RADICES[subject.arithmetic]],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_dft_of_reduced_values_is_lazy(call, subject, radix):
    generator, ends = random.Random(radix), subject.ranges["reduced"]
    cases = [[subject.extreme(generator, "reduced") for _ in range(radix)] for _ in range(60)]
    # Inputs that all pull one output the same way.
    corners = [(ends[1], ends[1]), (ends[0], ends[1]), (ends[0], ends[0]), (ends[1], ends[0])]
    cases += [[corners[(start + j * turn) % 4] for j in range(radix)] for start in range(4) for turn in range(4)]
    root = subject.field.root_of_unity(radix)
    powers = list(itertools.accumulate([root] * (radix - 1), subject.field.mul, initial=(1, 0)))
    for case, result in zip(cases, call(subject, f"radix{radix}", cases), strict=True):
        for k in range(radix):
            terms = [times(value, powers[j * k % radix]) for j, value in enumerate(case)]
            subject.assert_congruent(result[k], [sum(parts) for parts in zip(*terms, strict=True)], "lazy")
