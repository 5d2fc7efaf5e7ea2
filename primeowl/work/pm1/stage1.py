"""Stage 1: x = 3**E for E = 2p lcm(1..B1), by squaring from E's top bit down and tripling at each 1.

It is a chain under the Gerbicz check, as Li extended that. Cut E into digits of a block's L bits. A block takes u to
u**(2**L) * 3**digit, so the chain's identity holds with 3**S in place of its seed, for S the sum of the digits so far.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import gmpy2
from gmpy2 import mpz

from primeowl.engine.api import Engine, Reg
from primeowl.runner.pacer import Pacer
from primeowl.work.gerbicz.chain import GerbiczState

BASE = 3
_LONGEST_BLOCK = 1000
_MULTIPLIERS = bytes.maketrans(b"01", bytes([1, BASE]))


def smooth_exponent(exponent: int, b1: int) -> mpz:
    """E. A prime is in the primorial of the m-th root of B1 if its m-th power is at most B1."""
    primorials = (gmpy2.primorial(int(gmpy2.iroot(b1, m)[0])) for m in range(b1.bit_length() - 1, 0, -1))
    return math.prod(primorials, start=mpz(2 * exponent))


class Digits:
    """E from its top digit down. That one is padded with zeros, so the last block ends with the stage."""

    def __init__(self, exponent: int, b1: int) -> None:
        self.exponent, self.b1 = exponent, b1
        self._whole = smooth_exponent(exponent, b1)
        bits = self._whole.bit_length()
        self.block = min(_LONGEST_BLOCK, math.isqrt(bits))  # for which the products and the last check cost least
        self.end = bits + -bits % self.block

    @cached_property
    def _digits(self) -> list[mpz]:
        return list(reversed(gmpy2.unpack(self._whole, self.block)))

    def multipliers(self, k: int, count: int) -> bytes:
        """Of so many steps from k on, within one block."""
        index, at = divmod(k, self.block)
        return f"{self._digits[index]:b}".zfill(self.block)[at : at + count].encode().translate(_MULTIPLIERS)

    def sum_before(self, k: int) -> int:
        return int(sum(self._digits[: k // self.block]))


@dataclass(frozen=True, kw_only=True)
class Stage1State(GerbiczState):
    digits: Digits = field(repr=False, compare=False)

    def take_steps(self, engine: Engine, reg: Reg, k: int, count: int) -> None:
        engine.square_times(reg, self.digits.multipliers(k, count))

    def times_seed(self, pacer: Pacer, scratch: Reg) -> mpz:
        """By products, which share no fault with the multiplier that they check."""
        with pacer.register(BASE) as power:
            pacer.power(power, self.digits.sum_before(self.k))
            pacer.mul(scratch, power)
        return pacer.engine.get(scratch)
