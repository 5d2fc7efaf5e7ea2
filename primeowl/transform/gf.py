"""Tables for the exact arithmetic, over GF(q**2) for the Mersenne primes q = 2**61 - 1 and 2**31 - 1."""

import functools
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primeowl.transform.tile import Indices

NAME = name = "M31+M61"
uses_fp64 = uses_floats = False
HEADERS: tuple[str, ...] = ("arith/gf61.cl", "arith/gf31.cl", "arith/crt.cl", "arith/crt_words.cl")

BITS = (61, 31)
ODD_ORDER = 63  # divides q - 1 in both fields
ROOT = np.dtype({"names": ["big", "small"], "formats": [("<i4", (2, 4)), ("<u4", 2)], "itemsize": 48})

Complex = tuple[Any, Any]  # of integers, or of arrays of them


def _product(a: Any, b: Any, bits: int) -> Any:
    """a * b modulo 2**bits - 1, in halves that do not overflow an int64."""
    modulus, half = (1 << bits) - 1, (bits + 1) // 2
    (a1, a0), (b1, b0) = divmod(a, 1 << half), divmod(b, 1 << half)
    cross_high, cross_low = divmod(a1 * b0 + a0 * b1, 1 << (bits - half))
    return (a0 * b0 % modulus + 2 * a1 * b1 + cross_high + (cross_low << half)) % modulus


def _mul(a: Complex, b: Complex, bits: int) -> Complex:
    modulus = (1 << bits) - 1
    real = _product(a[0], b[0], bits) - _product(a[1], b[1], bits)
    return real % modulus, (_product(a[0], b[1], bits) + _product(a[1], b[0], bits)) % modulus


def _power(base: Complex, exponent: int, bits: int) -> Complex:
    result: Complex = (1, 0)
    for bit in f"{exponent:b}":
        result = _mul(result, result, bits)
        if bit == "1":
            result = _mul(result, base, bits)
    return result


@functools.cache
def _generator(bits: int) -> Complex:
    """A root of order 63 * 2**bits whose eighth root is 2**((bits - 1) / 2) * (1 - i), as the kernels assume."""
    modulus, order = (1 << bits) - 1, ODD_ORDER << bits
    eighth = 1 << (bits - 1) // 2
    candidates = (_power((real, 1), (modulus**2 - 1) // order, bits) for real in itertools.count(2))
    return next(
        root
        for root in candidates
        if _power(root, order // 8, bits) == (eighth, modulus - eighth)
        and all(_power(root, order // prime, bits) != (1, 0) for prime in (3, 7))
    )


def root_of_unity(order: int, bits: int) -> Complex:
    return _power(_generator(bits), (ODD_ORDER << bits) // order, bits)


def _first_powers(base: Complex, count: int, bits: int) -> Indices:
    table = np.array([[1], [0]])
    while table.shape[1] < count:
        table = np.hstack([table, _mul((table[0], table[1]), base, bits)])
        base = _mul(base, base, bits)
    return table


def _field_roots(powers: Indices, order: int, divisor: int, bits: int) -> Complex:
    step, root = math.isqrt(order) + 1, root_of_unity(order, bits)
    coarse, fine = np.divmod(powers % order, step)
    a = _product(_first_powers(_power(root, step, bits), step, bits), pow(divisor, -1, (1 << bits) - 1), bits)[
        :, coarse
    ]
    b = _first_powers(root, step, bits)[:, fine]
    return _mul((a[0], a[1]), (b[0], b[1]), bits)


def _limbs(values: Indices) -> Indices:
    """The Limbs61 of cl/arith/gf61.cl, along a new last axis."""
    limbs = []
    for value in (values, _product(values, 1 << 32, 61)):
        balanced = np.where(value >> 60, value - (2**61 - 1), value)
        high, low = np.divmod(balanced + (1 << 29), 1 << 30)
        limbs += [low - (1 << 29), high]
    return np.stack(limbs, axis=-1)


def roots(powers: Indices, order: int, divisor: int = 1) -> NDArray[Any]:
    big, small = (np.stack(_field_roots(powers, order, divisor, bits), axis=-1) for bits in BITS)
    table = np.zeros(powers.shape, ROOT)
    table["big"], table["small"] = _limbs(big), 2 * small
    return table


def _vector(limbs: Indices) -> str:
    return f"(int4)({', '.join(map(str, limbs))})"


def turn_literals(order: int) -> list[str]:
    table = roots(np.arange(max(order // 4, 1)), order)
    return [f"{{{_vector(big[0])}, {_vector(big[1])}, {{{small[0]}u, {small[1]}u}}}}" for big, small in table]


def _odd_constants(order: int, bits: int) -> list[list[int]]:
    modulus, half = 2**bits - 1, range(1, order // 2 + 1)
    halves = _field_roots(np.arange(order), order, 2, bits)[0].tolist()
    cosines, sines = ([(halves[k] + sign * halves[-k]) % modulus for k in range(order)] for sign in (1, -1))
    return [cosines, sines, [sines[j * k % order] * pow(sines[k], -1, modulus) % modulus for k in half for j in half]]


def odd_literals(order: int) -> tuple[list[str], ...]:
    return tuple(
        [f"{{{_vector(limbs)}, {2 * value}u}}" for limbs, value in zip(_limbs(np.array(big)), small, strict=True)]
        for big, small in zip(*(_odd_constants(order, bits) for bits in BITS), strict=True)
    )


def weights(
    fractions: Indices, words: int, *, inverse: bool, scale: int | None = None, shrinkings: int = 0
) -> tuple[Indices, Indices]:
    """Rotations. They divide by the scale's power of two; the carry pass's twiddles divide by its odd part."""
    halvings = (scale & -scale).bit_length() - 1 if scale else 0
    lowest = int(scale is not None and not inverse)  # see weigh() in cl/arith/crt_words.cl
    signed = -fractions if inverse else fractions
    shifts = [(signed * pow(words, -1, bits) - halvings - lowest) % bits + lowest for bits in BITS]
    return shifts[0] | shifts[1] << 32, np.zeros_like(fractions)


def roundoff(error: int) -> float:
    return error / 2**31
