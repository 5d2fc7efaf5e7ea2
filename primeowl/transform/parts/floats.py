"""The floating-point part. Each entry of its tables is rounded from higher precision."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from primeowl.transform.tile import Indices

Doubles = NDArray[np.float64]
_PRECISION = 100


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


def precise_weights(fractions: Indices, words: int, *, inverse: bool, divisor: int = 1) -> tuple[Doubles, Doubles]:
    """2**(fraction / words) or its inverse, over `divisor`; and what rounding took from that."""
    step, odd = math.isqrt(words) + 1, divisor // (divisor & -divisor)
    coarse, fine = np.divmod(fractions, step)
    signed = -1 if inverse else 1
    a, b = _split_powers(step, signed * step, words, odd)[:, coarse], _split_powers(step, signed, words)[:, fine]
    head, rest = (np.ldexp(part, 1 - divisor.bit_length()) for part in (a[0] * b[0], _tails(a, b)))
    rounded = head + rest
    return rounded, head - rounded + rest


class Float:
    name, header = "fp", "float.cl"

    def __init__(self, bits: int, unit: int = 1) -> None:
        """Its outputs count in that `unit`: the product of the moduli beside it."""
        self._type, self._unit = np.dtype(f"<f{bits // 8}"), unit
        self.constants: Mapping[str, int | str] = {"FLOAT": "double" if bits == 64 else "float", "FP64": bits == 64}

    def roots(self, powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
        step = math.isqrt(order) + 1
        coarse, fine = np.divmod(powers % order, step)
        cos_a, sin_a = _split_roots(step, step, order)[..., coarse]
        cos_b, sin_b = _split_roots(step, 1, order)[..., fine]
        roots = np.stack([_dot(cos_a, cos_b, -sin_a, sin_b), 0 - _dot(sin_a, cos_b, cos_a, sin_b)], axis=-1)
        return self._rounded(roots / divisor)

    def turns(self, order: int, count: int) -> NDArray[Any]:
        with gmpy2.context(precision=_PRECISION):
            roots = (_precise_root(k, order) for k in range(count))
            return self._rounded([(cosine, self._over(sine, cosine)) for cosine, sine in roots])

    def odd_constants(self, order: int) -> list[NDArray[Any]]:
        half = range(1, order // 2 + 1)
        with gmpy2.context(precision=_PRECISION):
            cosines, sines = zip(*(_precise_root(k, order) for k in range(order)), strict=True)
            ratios = [self._over(sines[j * k % order], sines[k]) for k in half for j in half]
        return [self._rounded(table) for table in (cosines, sines, ratios)]

    def row_weights(self, fractions: Indices, words: int, *, inverse: bool) -> NDArray[Any]:
        return self._rounded(precise_weights(fractions, words, inverse=inverse)[0])

    def column_weights(self, fractions: Indices, words: int, divisor: int | None, factors: int) -> NDArray[Any]:
        weights, _ = precise_weights(fractions, words, inverse=divisor is not None, divisor=divisor or 1)
        return self._rounded(weights / self._unit if divisor else weights)

    def _rounded(self, values: Any) -> NDArray[Any]:
        return np.asarray(values, self._type)

    def _over(self, value: Any, factor: Any) -> Any:
        """Dividing by the rounded factor keeps its error out of their product."""
        return value / float(self._rounded(factor))
