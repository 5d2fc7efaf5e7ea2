"""Tables for the FP64 arithmetic, each entry rounded once from higher precision."""

import functools
import math
import struct
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from primeowl.transform.tile import Indices

NAME = "FP64"
HEADERS: tuple[str, ...] = ("arith/fp64.cl", "arith/fp64_words.cl")

Doubles = NDArray[np.float64]
_PRECISION = 100


def _precise_root(power: int, order: int) -> tuple[Any, Any]:
    """Cosine and sine of power / order turns, exact on the axes. Call under a context of high precision."""
    quarters, rest = divmod(4 * power % (4 * order), order)
    sine, cosine = gmpy2.sin_cos(gmpy2.const_pi() * rest / (2 * order))
    return [(cosine, sine), (-sine, cosine), (-cosine, -sine), (sine, -cosine)][quarters]


@functools.lru_cache(maxsize=4)
def _split_roots(count: int, step: int, order: int) -> Doubles:
    """[cosine or sine][head or tail][i] for i * step; a head has 26 bits, so products of heads are exact."""
    table = np.empty((2, 2, count))
    with gmpy2.context(precision=_PRECISION):
        for i in range(count):
            for part, value in enumerate(_precise_root(i * step, order)):
                head = round(float(value) * 2**26) / 2**26
                table[part, :, i] = head, float(value - head)
    return table


def _dot(a: Doubles, b: Doubles, c: Doubles, d: Doubles) -> Doubles:
    """a * b + c * d. Heads are multiples of 2**-26, so their sum of products is exact as well."""
    tails = a[0] * b[1] + a[1] * (b[0] + b[1]) + c[0] * d[1] + c[1] * (d[0] + d[1])
    result: Doubles = a[0] * b[0] + c[0] * d[0] + tails
    return result


def roots(powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
    step = math.isqrt(order) + 1
    coarse, fine = np.divmod(powers % order, step)
    (cos_a, sin_a), (cos_b, sin_b) = _split_roots(step, step, order)[..., coarse], _split_roots(step, 1, order)[..., fine]
    return (_dot(cos_a, cos_b, -sin_a, sin_b) - 1j * _dot(sin_a, cos_b, cos_a, sin_b)) / divisor


def turn_literals(order: int) -> list[str]:
    with gmpy2.context(precision=_PRECISION):
        turns = [_precise_root(k, order) for k in range(max(order // 4, 1))]
        # Dividing by the rounded cosine keeps its error out of the sine.
        return [f"(double2)({float(cos).hex()}, {float(sin / float(cos)).hex()})" for cos, sin in turns]


def odd_literals(order: int) -> tuple[list[str], list[str]]:
    with gmpy2.context(precision=_PRECISION):
        pairs = [_precise_root(k, order) for k in range(order)]
    return [float(cos).hex() for cos, _ in pairs], [float(sin).hex() for _, sin in pairs]


def weights(fractions: Indices, words: int, *, inverse: bool, scale: int | None) -> NDArray[Any]:
    distinct, index = np.unique(-fractions if inverse else fractions, return_inverse=True)
    with gmpy2.context(precision=_PRECISION):
        values = [float(gmpy2.exp2(gmpy2.mpfr(int(fraction)) / words) / (scale or 1)) for fraction in distinct]
    return np.array(values)[index].reshape(fractions.shape)


def roundoff(error: int) -> float:
    (value,) = struct.unpack("<d", struct.pack("<II", 0, error))
    return float(value) if value < 0.5 else 0.5
