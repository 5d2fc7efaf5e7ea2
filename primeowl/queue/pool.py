"""Moves work from a folder that machines share to a worker's own file, so that no crash doubles or drops a line.

The line is first written to a claim in the pool, and nobody else takes a claimed line. The claim's name is kept beside
the worker's file, and the worker completes an interrupted move before it runs anything.
"""

import logging
import uuid
from collections.abc import Callable
from pathlib import Path

from primeowl.core.errors import BlockedError
from primeowl.files.text import read_lines, write_lines
from primeowl.queue.worktodo import WorkFile, in_run_order, peek_work
from primeowl.system.atomic import make_folder, remove
from primeowl.system.locks import locked
from primeowl.system.stop import Stop
from primeowl.work.assignment import Assignment

log = logging.getLogger(__name__)

_CLAIMS = "claims"


def claimed_work(folder: Path) -> list[Assignment]:
    return [work for claim in (folder / _CLAIMS).glob("*.txt") for work in peek_work(claim)]


class Pool:
    def __init__(self, folder: Path, local: WorkFile, stop: Stop) -> None:
        self.work = WorkFile(folder / "worktodo.txt", stop)
        self._claims = folder / _CLAIMS
        self._local = local
        # A worker can have two pools: the queue of its own folder, and a shared folder.
        self._ticket = local.path.with_name(f".{local.path.name}.{'own-' * (folder == local.path.parent)}claim")
        self._stop = stop

    def take(self, smallest_first: bool, wanted: Callable[[Assignment], bool]) -> bool:
        """Move the next wanted line; False if there is none."""
        self.work.merge_additions()
        with locked(self._ticket, self._stop):
            self._complete_move()
            with self.work.editing() as pool:
                claimed = claimed_work(self.work.path.parent)
                free = (
                    work
                    for work in in_run_order(pool.assignments, smallest_first)
                    if not any(map(work.same_work, claimed))
                )
                chosen = next(filter(wanted, free), None)
                if chosen is None:
                    return False
                name = uuid.uuid4().hex
                make_folder(self._claims.parent, _CLAIMS)
                write_lines(self._ticket, [name])
                write_lines(self._claims / f"{name}.txt", [pool.line_of(chosen), "\n"])
            self._complete_move()
        return True

    def recover(self) -> None:
        """Complete a move that a crash interrupted."""
        if self._ticket.exists():
            with locked(self._ticket, self._stop):
                self._complete_move()

    def _complete_move(self) -> None:
        """Each step can be done again without harm."""
        for name in read_lines(self._ticket):
            if not (self._claims.exists() or self.work.path.exists()):
                raise BlockedError(f"{self._claims} is not there, and a line from it is on its way; is its disk away?")
            claim = self._claims / f"{Path(name).name}.txt"
            for assignment in peek_work(claim):
                self.work.remove(assignment)
                with self._local.editing() as local:
                    if not any(map(assignment.is_same, local.assignments)):
                        local.append(read_lines(claim))
                log.info("Took %s %s from %s", assignment.kind, assignment.number, self.work.path)
            with locked(self.work.path, self._stop):
                remove(claim)
        remove(self._ticket)
