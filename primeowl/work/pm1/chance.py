"""The chance that P-1 finds a factor."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

_SLICE_BITS, _SLICES = 0.25, 480  # larger factors are never smooth enough
_RHO_STEPS, _RHO_END = 128, 24  # in a unit; beyond the end rho is under 1e-36
_NODES = (np.arange(24) + 0.5) / 24  # of the midpoint rule


@functools.cache
def _rho_table() -> NDArray[np.float64]:
    """u rho(u) is the integral of rho from u - 1 to u, here by the trapezoid rule."""
    table = np.ones(_RHO_END * _RHO_STEPS + 1)
    for at in range(_RHO_STEPS + 1, len(table)):
        table[at] = (table[at - _RHO_STEPS] / 2 + table[at - _RHO_STEPS + 1 : at].sum()) / (at - 0.5)
    return table


def _rho(u: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dickman's function: the share of the numbers near x that have no prime factor above x**(1 / u)."""
    return np.asarray(np.interp(u, np.linspace(0, _RHO_END, len(_rho_table())), _rho_table(), right=0))


def chance(exponent: int, depth: float, b1: int, b2: int) -> float:
    """For a number with no factor below 2**depth. A factor 2kp + 1 is found if k is smooth but for one prime."""
    free_bits = math.log2(2 * exponent)
    bits = max(depth, free_bits) + _SLICE_BITS * (np.arange(_SLICES) + 0.5)
    size = (bits - free_bits) / math.log2(b1)  # of k, as a power of B1
    width = np.clip(np.minimum(size, math.log(b2, b1)) - 1, 0, None)
    prime = 1 + width[:, None] * _NODES  # likewise, of stage 2's prime
    found = _rho(size) + width * (_rho(size[:, None] - prime) / prime).mean(axis=1)
    return -math.expm1(-float((found * _SLICE_BITS / bits).sum()))
