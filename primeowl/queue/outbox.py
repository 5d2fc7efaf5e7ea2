"""Which of a folder's results and proofs have yet to reach PrimeNet.

A result counts as sent when a results_sent file has its line, which says that the server it was for has taken it. That
is AutoPrimeNet's record too, so neither program sends what the other has.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import gmpy2

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.mersenne import KNOWN_PRIME_EXPONENTS
from primeowl.files.places import Places
from primeowl.files.text import quoted, read_lines, trimmed
from primeowl.queue.results import parse_result, results_files
from primeowl.work.assignment import Result

STATE_FILE = "primenet.json"
EXPONENT_LIMIT = 10**9  # PrimeNet's

_LEAST_UNASSIGNED_EXPONENT = 15_000_000  # tests below this are trials of the program
_SENT = "results_sent*.txt"
_AUTOPRIMENET_FILES = ("prime.ini", "autoprimenet.log", "certwork*.txt", _SENT)


@dataclass(frozen=True)
class ResultLine:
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
        return f"{self.result.assignment.kind} {self.result.assignment.number}"

    @property
    def aid(self) -> str | None:
        return self.result.assignment.aid

    @property
    def proof_md5(self) -> str | None:
        return self.result.proof.md5 if self.result.proof else None

    @property
    def is_for_primenet(self) -> bool:
        work = self.result.assignment
        return bool(work.aid) or (not (work.needs_id or self.result.is_trivial) and _is_real_work(work.exponent))


def is_candidate(exponent: int) -> bool:
    """Whether GIMPS may want a test of it."""
    return exponent < EXPONENT_LIMIT and exponent not in KNOWN_PRIME_EXPONENTS and bool(gmpy2.is_prime(exponent))


def _is_real_work(exponent: int) -> bool:
    return exponent >= _LEAST_UNASSIGNED_EXPONENT and is_candidate(exponent)


class Outbox:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.problems: list[str] = []  # files and lines that may hold a result, and cannot be read
        self.unreadable: set[Path] = set()
        self._own: dict[str, ResultLine] = {}
        self._foreign: dict[str, tuple[str, Path, str]] = {}
        places = Places(config)
        self._folders = places.folders
        folders = {*places.folders, *(path.parent for path in places.results)}
        self._sent = {text for folder in folders for path in folder.glob(_SENT) for text in self._read(path)}
        for path in results_files(config):
            for number, text in enumerate(self._read(path), 1):
                self._sort(text, path, number)
        self.own = list(self._own.values())
        self.wanted = [line for line in self.own if line.is_for_primenet]
        self.unsent = [line for line in self.wanted if not self.is_sent(line)]
        # Other programs' results that PrimeNet wants and lacks: the test, its file and the program.
        self.foreign = [found for text, found in self._foreign.items() if text not in self._sent]

    def is_sent(self, line: ResultLine) -> bool:
        return line.text in self._sent

    def proofs(self) -> dict[Path, list[ResultLine]]:
        """Each published proof, with the results that it may belong to. In a pool, other machines' have none."""
        paths = [path for folder in self._folders for path in sorted(folder.glob("proof/*.proof"))]
        by_name: dict[tuple[str, ...], list[ResultLine]] = {}
        for line in self.wanted if paths else ():
            if proof := line.result.proof:
                by_name.setdefault((str(line.result.assignment.exponent), str(proof.power)), []).append(line)
        return {path: by_name.get(tuple(path.stem.split("-")[:2]), []) for path in paths}

    def autoprimenet_notice(self, *, just_written: bool = False) -> str | None:
        """AutoPrimeNet passes over primeowl's results in silence, so the user would never know."""
        signs = (path for folder in self._folders for name in _AUTOPRIMENET_FILES for path in folder.glob(name))
        if any((folder / STATE_FILE).exists() for folder in self._folders) or not any(signs):
            return None
        # One that has sent a result of primeowl's has been changed to, and needs a moment for a new one.
        if not (count := len(self.unsent)) or (just_written and count == 1 < len(self.wanted)):
            return None
        return (
            f"This folder has AutoPrimeNet's files, and results of primeowl's that it has not sent ({count}): it"
            " skips programs that it does not know. Send them with `primeowl -submit -user NAME`, or see"
            " docs/primenet.md for the one-line change to AutoPrimeNet."
        )

    def _read(self, path: Path) -> list[str]:
        try:
            return list(map(trimmed, read_lines(path)))
        except (OSError, SettingError) as error:
            self.problems.append(f"{path} cannot be read: {error}")
            self.unreadable.add(path)
            return []

    def _sent_path(self, path: Path) -> Path:
        if path.parent in self._folders and path.match("results*.txt"):
            return path.with_name(path.name.replace("results", "results_sent", 1))
        return self._config.folder / "results_sent.txt"

    def _sort(self, text: str, path: Path, number: int) -> None:
        try:
            fields = json.loads(text)
            program, exponent = fields["program"]["name"], int(fields["exponent"])
            if program == "primeowl":
                self._own[text] = ResultLine(text, parse_result(text), path, self._sent_path(path))
            elif fields.get("aid") or _is_real_work(exponent):
                self._foreign[text] = f"{_word(fields['worktype'])} M{exponent}", path, _word(program)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            if '"exponent"' in text.replace("\0", "") and text not in self._sent:
                self.problems.append(f"{path} line {number} is a damaged result, and is not sent: {quoted(text)}")


def _word(value: object) -> str:
    return re.sub(r"[^\w+-]", "", str(value))[:20]
