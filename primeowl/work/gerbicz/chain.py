"""A chain of squarings x_k = seed**(2**k) under the Gerbicz check.

With L the block length and c the product x_0 * x_L * ... * x_(k-L), every boundary k has c * x_k = seed * c**(2**L).
"""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from gmpy2 import mpz

from primeowl.core.mersenne import reduced, res64, rotated
from primeowl.core.model import State
from primeowl.engine.api import Engine, Reg
from primeowl.runner.pacer import Pacer


@dataclass(frozen=True, kw_only=True)
class GerbiczState(State):
    """A chain at a block boundary. The product determines the residue."""

    seed: mpz = field(repr=False)
    origin: int = 0  # the seed's iteration, a boundary: a chain may begin at a residue that another program reached
    product: mpz = field(repr=False)  # of the residues at every earlier boundary
    residue: mpz | None = field(default=None, repr=False)  # savefiles do not hold it

    def take_steps(self, engine: Engine, reg: Reg, k: int, count: int) -> None:
        """Of its chain, from iteration k on and within one block."""
        engine.square(reg, count)

    def times_seed(self, pacer: Pacer, scratch: Reg) -> mpz:
        if self.seed.bit_length() <= 64:
            return reduced(pacer.engine.get(scratch) * self.seed, pacer.exponent)
        with pacer.register(self.seed) as factor:
            pacer.mul(scratch, factor)
        return pacer.engine.get(scratch)


class Chain:
    """The running residue, beside the state at the last boundary, which can be saved at any moment."""

    def __init__(self, pacer: Pacer, state: GerbiczState, held: ExitStack) -> None:
        assert state.residue is not None
        self.k = state.k
        self._first, self._block = state, state.block
        self._pacer = pacer
        self.current = held.enter_context(pacer.register(state.residue))
        self._product = held.enter_context(pacer.register(state.product))
        self._at_boundary = held.enter_context(pacer.register())
        pacer.engine.copy(self._at_boundary, self.current)

    @property
    def boundary(self) -> int:
        return self.k - self.k % self._block

    def advance(self, count: int) -> None:
        engine = self._pacer.engine
        end = self.k + count
        while self.k < end:
            for piece in self._pacer.pieces(min(end, self.boundary + self._block) - self.k):
                self._first.take_steps(engine, self.current, self.k, piece)
                self.k += piece
            if self.k == self.boundary:
                engine.mul(self._product, self._at_boundary)
                engine.copy(self._at_boundary, self.current)

    def res64(self) -> int:
        return self._pacer.engine.res64(self.current)

    def take_residue(self) -> mpz:
        """x_k. The chain goes on from the host's copy, so the next check covers that very copy."""
        residue = self._pacer.engine.get(self.current)
        self._pacer.engine.set(self.current, residue)
        return residue

    def snapshot(self) -> GerbiczState:
        engine = self._pacer.engine
        residue = engine.get(self.current if self.k == self.boundary else self._at_boundary)
        return replace(
            self._first,
            k=self.boundary,
            res64=res64(residue),
            verified=False,
            product=engine.get(self._product),
            residue=residue,
        )


def first_state(exponent: int, seed: mpz, block: int, k: int = 0) -> GerbiczState:
    return GerbiczState(
        exponent=exponent,
        k=k,
        res64=res64(seed),
        verified=True,
        block=block,
        seed=seed,
        origin=k,
        product=mpz(1),
        residue=seed,
    )


def gerbicz_holds(pacer: Pacer, state: GerbiczState) -> bool:
    """Check the host's copy of a state, which is the one that gets saved."""
    assert state.residue is not None
    with pacer.register(state.product) as product, pacer.register(state.residue) as left:
        pacer.mul(left, product)
        # After one block c is the seed, so the check would repeat the chain, and with it any fault that depends on the
        # data. Squaring 2 * c puts other digits through the engine.
        if is_first_block := state.k == state.origin + state.block:
            pacer.engine.set(product, rotated(state.product, 1, state.exponent))
        pacer.square(product, state.block)
        right = state.times_seed(pacer, product)
        if is_first_block:
            right = rotated(right, -pow(2, state.block, state.exponent), state.exponent)
        return bool(right != 0 and pacer.engine.get(left) == right)  # zeroed memory satisfies the identity


def rebuild_residue(pacer: Pacer, state: GerbiczState) -> mpz:
    """x_k = seed * c**(2**L - 1), by doubling a run of ones in the exponent."""
    with pacer.register(state.product) as product, pacer.register() as run, pacer.register() as half:
        pacer.engine.copy(run, product)
        ones = 1
        for bit in f"{state.block:b}"[1:]:
            pacer.engine.copy(half, run)
            pacer.square(run, ones)
            pacer.mul(run, half)
            ones *= 2
            if bit == "1":
                pacer.square(run)
                pacer.mul(run, product)
                ones += 1
        return state.times_seed(pacer, run)
