"""Tables for the FP64 arithmetic, each entry rounded once from higher precision."""

import functools
import math
import struct
from collections.abc import Iterable
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from primeowl.transform.tile import Indices

NAME = name = "FP64"
uses_fp64 = uses_floats = True
HEADERS: tuple[str, ...] = ("arith/fp64.cl", "arith/fp64_words.cl")

Doubles = NDArray[np.float64]
_PRECISION = 100
_SHRINK_BITS = 100  # the data stays far below 2, which frees a bit for cl/handover.cl


def _precise_root(power: int, order: int) -> tuple[Any, Any]:
    """Cosine and sine of power / order turns, exact on the axes. Call under a context of high precision."""
    quarters, rest = divmod(4 * power % (4 * order), order)
    sine, cosine = gmpy2.sin_cos(gmpy2.const_pi() * rest / (2 * order))
    return [(cosine, sine), (-sine, cosine), (-cosine, -sine), (sine, -cosine)][quarters]


def _split(values: Iterable[Any]) -> Doubles:
    """[head or tail][i]. A head is a multiple of 2**-25, so sums of two products of heads below 2 are exact."""
    heads = [(value, round(float(value) * 2**25) / 2**25) for value in values]
    return np.array([(head, float(value - head)) for value, head in heads]).T


def _tails(a: Doubles, b: Doubles) -> Doubles:
    """What a product has beyond that of its heads."""
    rest: Doubles = a[0] * b[1] + a[1] * (b[0] + b[1])
    return rest


@functools.lru_cache(maxsize=4)
def _split_roots(count: int, step: int, order: int) -> Doubles:
    """[cosine or sine][head or tail][i] for i * step."""
    with gmpy2.context(precision=_PRECISION):
        return np.array(
            [_split(part) for part in zip(*(_precise_root(i * step, order) for i in range(count)), strict=True)]
        )


@functools.lru_cache(maxsize=8)
def _split_powers(count: int, step: int, words: int, divisor: int = 1) -> Doubles:
    """2**(i * step / words) over `divisor`, an odd number, and times the power of two that keeps it near 1."""
    with gmpy2.context(precision=_PRECISION):
        scale = gmpy2.mpfr(1 << divisor.bit_length() - 1) / divisor
        return _split(gmpy2.exp2(gmpy2.mpfr(i * step) / words) * scale for i in range(count))


def _dot(a: Doubles, b: Doubles, c: Doubles, d: Doubles) -> Doubles:
    """a * b + c * d"""
    result: Doubles = a[0] * b[0] + c[0] * d[0] + (_tails(a, b) + _tails(c, d))
    return result


def roots(powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
    step = math.isqrt(order) + 1
    coarse, fine = np.divmod(powers % order, step)
    (cos_a, sin_a), (cos_b, sin_b) = (
        _split_roots(step, step, order)[..., coarse],
        _split_roots(step, 1, order)[..., fine],
    )
    return (_dot(cos_a, cos_b, -sin_a, sin_b) - 1j * _dot(sin_a, cos_b, cos_a, sin_b)) / divisor


def turn_literals(order: int) -> list[str]:
    with gmpy2.context(precision=_PRECISION):
        turns = [_precise_root(k, order) for k in range(max(order // 4, 1))]
        # Dividing by the rounded cosine keeps its error out of the sine.
        return [f"(double2)({float(cos).hex()}, {float(sin / float(cos)).hex()})" for cos, sin in turns]


def odd_literals(order: int) -> tuple[list[str], ...]:
    half = range(1, order // 2 + 1)
    with gmpy2.context(precision=_PRECISION):
        cosines, sines = zip(*(_precise_root(k, order) for k in range(order)), strict=True)
        ratios = [sines[j * k % order] / float(sines[k]) for k in half for j in half]
    return tuple([float(value).hex() for value in table] for table in (cosines, sines, ratios))


def weights(
    fractions: Indices, words: int, *, inverse: bool, scale: int | None = None, shrinkings: int = 0
) -> tuple[Indices, Indices]:
    step, divisor = math.isqrt(words) + 1, scale or 1
    odd = divisor // (divisor & -divisor)
    coarse, fine = np.divmod(fractions, step)
    signed = -1 if inverse else 1
    a, b = _split_powers(step, signed * step, words, odd)[:, coarse], _split_powers(step, signed, words)[:, fine]
    halvings = divisor.bit_length() - 1 + shrinkings * _SHRINK_BITS
    head, rest = (np.ldexp(part, -halvings) for part in (a[0] * b[0], _tails(a, b)))
    rounded = head + rest
    return rounded.view(np.int64), (head - rounded + rest).view(np.int64) >> 32


def roundoff(error: int) -> float:
    (value,) = struct.unpack("<d", struct.pack("<II", 0, error))
    return float(value) if 0 <= value < 0.5 else 0.5
