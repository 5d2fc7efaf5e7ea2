"""Pietrzak proofs of a PRP test, in GIMPS's version 2."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gmpy2 import mpz, xmpz

from primeowl.core.config import MAX_PROOF_POWER
from primeowl.core.mersenne import packed, reduced
from primeowl.engine.api import Reg
from primeowl.runner.pacer import Pacer
from primeowl.work.prp.fermat import BASE

_LEVELS_ON_DEVICE = 5  # with the result and the two registers of a power, eight in all


@dataclass(frozen=True)
class Proof:
    exponent: int
    factors: tuple[int, ...]
    final: mpz = field(repr=False)  # 3**(2**exponent)
    middles: tuple[mpz, ...] = field(repr=False)
    hash_bits: int = 64

    @property
    def power(self) -> int:
        return len(self.middles)


def spans(exponent: int, power: int) -> list[int]:
    """S_0 = p, and each next one half of the last, rounded up."""
    return [-(-exponent >> level) for level in range(power + 1)]


def level_points(exponent: int, level: int) -> list[int]:
    """The iterations whose residues make the middle of a level (from 1), in the order of their use."""
    *outer, last = spans(exponent, level)[1:]
    points = [last]
    for span in reversed(outer):
        points += [span + point for point in points]
    return points


def proof_points(exponent: int, power: int) -> list[int]:
    """Every iteration whose residue a proof needs, but for the last."""
    return sorted({point for level in range(1, power + 1) for point in level_points(exponent, level)})


def best_power(exponent: int) -> int:
    """10 from p = 60M, and one more for each factor of 4: that balances building against certifying."""
    return sum(exponent * 4**10 >= 60_000_000 * 4**power for power in range(1, MAX_PROOF_POWER + 1))


def highest_power(exponent: int) -> int:
    """The highest power whose points all lie inside the test."""
    return sum(sum(spans(exponent, power)[1:]) < exponent for power in range(1, MAX_PROOF_POWER + 1))


class Challenges:
    """The hash chain over the last residue and the middles so far."""

    def __init__(self, final: mpz, exponent: int, bits: int = 64) -> None:
        self.values: list[int] = []
        self._exponent, self._bits = exponent, bits
        self._digest = hashlib.sha3_256(packed(final, exponent)).digest()

    def add(self, middle: mpz) -> int:
        self._digest = hashlib.sha3_256(self._digest + packed(middle, self._exponent)).digest()
        self.values.append(int.from_bytes(self._digest[:8], "little") % 2**self._bits)
        return self.values[-1]


def build_middle(pacer: Pacer, challenges: Sequence[int], residues: Iterator[xmpz]) -> mpz:
    """The next level's middle, from the residues at its level_points()."""
    with pacer.register() as middle:
        _fold(pacer, middle, challenges, residues)
        return pacer.engine.get(middle)


def _fold(pacer: Pacer, result: Reg, challenges: Sequence[int], residues: Iterator[xmpz]) -> None:
    """result = left**h * right, where each half folds half of the residues with the later challenges."""
    if not challenges:
        pacer.engine.set(result, next(residues))
        return
    challenge, *later = challenges
    _fold(pacer, result, later, residues)
    pacer.power(result, challenge)
    if len(later) < _LEVELS_ON_DEVICE:
        with pacer.register() as right:
            _fold(pacer, right, later, residues)
            pacer.mul(result, right)
    else:
        parked = pacer.engine.get(result)
        _fold(pacer, result, later, residues)
        with pacer.register(parked) as left:
            pacer.mul(result, left)


def proof_holds(pacer: Pacer, proof: Proof) -> bool:
    """Halve the claim start**(2**span) = end once for each middle, then square out what is left."""
    engine = pacer.engine
    if any(reduced(value, proof.exponent) == 0 for value in (proof.final, *proof.middles)):
        return False
    challenges = Challenges(proof.final, proof.exponent, proof.hash_bits)
    *halved, last_span = spans(proof.exponent, proof.power)
    with pacer.register(BASE) as start, pacer.register(proof.final) as end:
        for span, value in zip(halved, proof.middles, strict=True):
            challenge = challenges.add(value)
            with pacer.register(value) as middle:
                pacer.power(start, challenge)
                pacer.mul(start, middle)
                pacer.square(end, span % 2)
                pacer.power(middle, challenge)
                pacer.mul(end, middle)
        pacer.square(start, last_span)
        reached = engine.get(start)
        return bool(reached != 0 and reached == engine.get(end))
