"""The host's half of `pack` in cl/io/words.cl: from chunks, each with a signed leftover for the next, to one number."""

import numpy as np
from gmpy2 import bit_mask, mpz, xmpz
from numpy.typing import NDArray

from primeowl.core import limbs
from primeowl.transform.plan import PLAIN_GROUP

CHUNK = 16  # longs that one work-item packs
_CHUNK_BITS = 64 * CHUNK

Longs = NDArray[np.uint64]


class Packing:
    def __init__(self, exponent: int) -> None:
        self._exponent = exponent
        self._top = exponent // _CHUNK_BITS  # the last chunk that holds anything
        self.chunks = self._top + 1 + -(self._top + 1) % PLAIN_GROUP
        self.longs = self.chunks * (CHUNK + 1)
        self._modulus = bit_mask(exponent)
        self._value = xmpz(0)  # kept, since fresh memory costs more than all the arithmetic here

    def number(self, packed: Longs) -> mpz:
        """The canonical value; `packed` is overwritten."""
        body = packed[: (self._top + 1) * CHUNK]
        leftovers = packed[self.chunks * CHUNK :][: self._top + 1].view(np.int64)
        lowest, second = body[CHUNK::CHUNK], body[CHUNK + 1 :: CHUNK]
        total = lowest + leftovers[:-1].view(np.uint64)
        overflow = (total < lowest).astype(np.int64) - (leftovers[:-1] < 0)
        lowest[:] = total
        stuck = (overflow != 0) & (second == np.where(overflow > 0, ~np.uint64(0), np.uint64(0)))
        second += np.where(stuck, 0, overflow).view(np.uint64)

        value = self._value
        limbs.load(value, body.data)
        for sign in (1, -1):  # what overflows two longs is rare, unless the number has long runs of equal bits
            if (marked := stuck & (overflow == sign)).any():
                body[:] = 0
                second[:] = marked
                value += sign * limbs.from_bytes(body.data)
        above = (value >> self._exponent) + (int(leftovers[-1]) << len(body) * 64 - self._exponent)
        value &= self._modulus
        value += above
        return mpz(value) if 0 <= value < self._modulus else mpz(value) % self._modulus

    def ends(self) -> list[tuple[int, int]]:
        """What low_bits() needs, as starts and lengths: the first long, and the last two chunks and their leftovers."""
        return [(0, 1), ((self._top - 1) * CHUNK, 2 * CHUNK), (self.chunks * CHUNK + self._top - 2, 3)]

    def low_bits(self, ends: Longs) -> int | None:
        """The canonical value's low 64 bits, unless its top is so plain that the chunks between could change them."""
        top = int.from_bytes(ends[1:-3].data, "little")
        top += sum(int(leftover) << i * _CHUNK_BITS for i, leftover in enumerate(ends[-3:].view(np.int64)))
        unit = 1 << self._exponent - (self._top - 1) * _CHUNK_BITS
        above, rest = divmod(top, unit)
        return (int(ends[0]) + above) % 2**64 if 4 < rest < unit - 4 else None
