"""Moves a number between the host and the buffer that cl/io/words.cl packs and unpacks."""

import itertools

import numpy as np
from gmpy2 import bit_mask, mpz, xmpz

from primeowl.core import limbs
from primeowl.core.mersenne import res64
from primeowl.device.stream import WRITES_IN_FLIGHT, Stream
from primeowl.transform.packed import Packing


class Transfer:
    """It keeps its host memory, since touching fresh pages would take longer than the transfer."""

    def __init__(self, stream: Stream, exponent: int) -> None:
        self._stream, self._packing, self._modulus = stream, Packing(exponent), bit_mask(exponent)
        self.chunks = self._packing.chunks
        self.number = stream.allocate(8 * self._packing.longs)
        self._incoming = np.empty(self._packing.longs, np.uint64)
        self._ends = np.empty(sum(length for _, length in self._packing.ends()), np.uint64)
        self._gathered_ends = stream.allocate(self._ends.nbytes)
        self._scratch = xmpz(0)
        # unpack reads one long past the last bit.
        self._outgoing = itertools.cycle(np.empty((WRITES_IN_FLIGHT + 1, exponent // 64 * 8 + 16), np.uint8))

    def send(self, value: int | mpz | xmpz) -> None:
        if not 0 <= value < self._modulus:
            value = value % self._modulus
        if not isinstance(value, xmpz):  # only that type shows its limbs
            self._scratch *= 0
            self._scratch += value
            value = self._scratch
        limbs.store(value, outgoing := next(self._outgoing))
        self._stream.write(self.number, outgoing)

    def receive(self) -> mpz:
        return self._packing.number(self._stream.read(self.number, self._incoming))

    def receive_low_bits(self) -> int:
        self._stream.gather(self._gathered_ends, self.number, self._packing.ends())
        low_bits = self._packing.low_bits(self._stream.read(self._gathered_ends, self._ends))
        return res64(self.receive()) if low_bits is None else low_bits
