"""The host's half of `pack` in cl/words.cl: from chunks and their leftovers to one number."""

import numpy as np
from gmpy2 import bit_mask, mpz
from numpy.typing import NDArray

from primeowl import limbs
from primeowl.transform.plan import PLAIN_GROUP

CHUNK = 16  # longs that one work-item packs


def chunk_count(exponent: int) -> int:
    """At least one more than the bits need, for the top word's overhang, and a whole number of groups."""
    needed = exponent // (64 * CHUNK) + 2
    return needed + -needed % PLAIN_GROUP


def number_of(packed: NDArray[np.uint64], exponent: int) -> mpz:
    """The canonical value; `packed` is overwritten."""
    chunks = chunk_count(exponent)
    body = packed[: chunks * CHUNK]
    lowest, leftovers = body[CHUNK::CHUNK], packed[chunks * CHUNK :].view(np.int64)
    total = lowest + leftovers[:-1].view(np.uint64)
    overflow = (total < lowest).astype(np.int64) - (leftovers[:-1] < 0)
    lowest[:] = total

    # What overflows a long is rare, unless the number has long runs of equal bits.
    second = body[CHUNK + 1 :: CHUNK]
    stuck = (overflow != 0) & (second == np.where(overflow > 0, ~np.uint64(0), np.uint64(0)))
    second += np.where(stuck, 0, overflow).view(np.uint64)
    value = limbs.from_bytes(body.data)
    for sign in (1, -1):
        if (marked := stuck & (overflow == sign)).any():
            body[:] = 0
            second[:] = marked
            value += sign * limbs.from_bytes(body.data)
    return value % bit_mask(exponent)
