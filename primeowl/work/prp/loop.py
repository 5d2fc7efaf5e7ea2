"""The chain of a PRP test, which leaves residues for the proof as it goes."""

from functools import partial

from primeowl.runner.workspace import Workspace
from primeowl.work.gerbicz.chain import Chain
from primeowl.work.gerbicz.loop import GerbiczLoop
from primeowl.work.prp.prover import Prover
from primeowl.work.prp.saves import PrpSaves


class PrpLoop(GerbiczLoop):
    def __init__(self, space: Workspace, saves: PrpSaves, prover: Prover) -> None:
        super().__init__(space, saves)
        self._prover = prover

    def begin(self) -> None:
        self.writer.flush()
        self._prover.plan(self.good.k)

    def marks(self, k: int) -> tuple[int, ...]:
        return *super().marks(k), self._prover.next_point(k)

    def visit(self, walker: Chain) -> None:
        # A rollback passes k again, which replaces a residue that was written after an error.
        if self._prover.needs(walker.k):
            self.writer.submit(partial(self._prover.keep, walker.k, walker.take_residue()))
        super().visit(walker)
