"""Which of a folder's results and proofs have yet to reach PrimeNet.

A result counts as sent when a results_sent file has its line. That is AutoPrimeNet's record too, so neither program
sends what the other has.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import gmpy2

from primeowl.core.config import Config
from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS
from primeowl.core.model import Kind, Result
from primeowl.queue.results import append_result, parse_result
from primeowl.system.stop import Stop

STATE_FILE = "primenet.json"
EXPONENT_LIMIT = 10**9  # PrimeNet's

_LEAST_UNASSIGNED_EXPONENT = 15_000_000  # tests below this are trials of the program
_RESULTS = re.compile(r"results(-[0-9]+)?\.txt")
_SENT = "results_sent*.txt"
_AUTOPRIMENET_FILES = ("prime.ini", "autoprimenet.log", "certwork*.txt", _SENT)


@dataclass(frozen=True)
class Line:
    """A result of primeowl's."""

    text: str
    result: Result
    path: Path
    sent_path: Path

    @property
    def key(self) -> str:
        return f"result {hashlib.sha256(self.text.encode()).hexdigest()[:32]}"

    @property
    def name(self) -> str:
        return f"{self.result.assignment.kind.value} {self.result.assignment.number}"

    @property
    def is_for_primenet(self) -> bool:
        work = self.result.assignment
        is_open = work.kind is not Kind.CERT and work.exponent not in KNOWN_PRIME_EXPONENTS
        in_range = _LEAST_UNASSIGNED_EXPONENT <= work.exponent < EXPONENT_LIMIT
        return bool(work.aid or (is_open and in_range and gmpy2.is_prime(work.exponent)))


class Outbox:
    def __init__(self, config: Config) -> None:
        self._config = config

    @cached_property
    def own(self) -> list[Line]:
        folder = self._config.folder
        names = filter(None, (_RESULTS.fullmatch(path.name) for path in sorted(folder.glob("results*.txt"))))
        files = {self._config.results: ""} if self._config.results else {}
        files |= {folder / name[0]: name[1] or "" for name in names}
        lines = {
            text: Line(text, result, path, folder / f"results_sent{suffix}.txt")
            for path, suffix in files.items()
            for text, result in _own_results(path)
        }
        return list(lines.values())

    @property
    def wanted(self) -> list[Line]:
        return [line for line in self.own if line.is_for_primenet]

    @property
    def unsent(self) -> list[Line]:
        return [line for line in self.wanted if not self.is_sent(line)]

    def is_sent(self, line: Line) -> bool:
        return line.text in self._sent

    def proofs(self) -> dict[Path, list[Line]]:
        """Each published proof, with the results that it may belong to. In a pool, other machines' have none."""
        paths = sorted((self._config.shared_folder / "proof").glob("*.proof"))
        by_name: dict[tuple[str, ...], list[Line]] = {}
        for line in self.wanted if paths else ():
            if proof := line.result.proof:
                by_name.setdefault((str(line.result.assignment.exponent), str(proof.power)), []).append(line)
        return {path: by_name.get(tuple(path.stem.split("-")[:2]), []) for path in paths}

    def autoprimenet_notice(self, *, just_written: bool = False) -> str | None:
        """AutoPrimeNet passes over primeowl's results in silence, so the user would never know."""
        folder = self._config.folder
        if (folder / STATE_FILE).exists() or not any(any(folder.glob(name)) for name in _AUTOPRIMENET_FILES):
            return None
        # One that has sent a result of primeowl's has been changed to, and needs a moment for a new one.
        if not (unsent := self.unsent) or (just_written and len(unsent) == 1 < len(self.wanted)):
            return None
        return (
            f"This folder has AutoPrimeNet's files, and results of primeowl's that it has not sent ({len(unsent)}): it"
            " skips programs that it does not know. Send them with `primeowl -submit -user NAME`, or see"
            " docs/primenet.md for the one-line change to AutoPrimeNet."
        )

    @cached_property
    def _sent(self) -> set[str]:
        return {text for path in self._config.folder.glob(_SENT) for text in _texts(path)}


def mark_sent(line: Line, stop: Stop) -> None:
    append_result(line.sent_path, line.text, stop)


def _own_results(path: Path) -> Iterator[tuple[str, Result]]:
    for text in _texts(path):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if "primeowl" in text and json.loads(text)["program"]["name"] == "primeowl":
                yield text, parse_result(text)


def _texts(path: Path) -> Iterator[str]:
    """Unlike a work file, this is never written back, so a damaged line need not spoil the rest."""
    with suppress(FileNotFoundError), path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from map(str.strip, file)
