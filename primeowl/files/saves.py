"""The savefiles of one test, in PRPLL's folders and under its names."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from primeowl.core.model import Assignment, Kind, State
from primeowl.files.checkpoint import DamagedFileError, encode, is_marked_verified, peek
from primeowl.system.atomic import DRAFT_SUFFIX, write_atomically

log = logging.getLogger(__name__)

S = TypeVar("S", bound=State)

# AutoPrimeNet takes any .prp file for a PRP test's progress, so Cert saves have another suffix.
_LAYOUTS = {Kind.PRP: ("", "prp"), Kind.LL: ("ll-", "ll"), Kind.CERT: ("cert-", "crt")}


def save_folder(folder: Path, assignment: Assignment) -> Path:
    return folder / f"{_LAYOUTS[assignment.kind][0]}{assignment.exponent}"


def saved_work(folder: Path) -> list[Assignment]:
    """The kind and exponent of each test that has a folder."""
    kinds = {prefix: kind for kind, (prefix, _) in _LAYOUTS.items()}
    names = (re.fullmatch(r"([a-z]+-|)([1-9][0-9]{0,9})", path.name) for path in folder.iterdir())
    return [Assignment(kinds[name[1]], int(name[2])) for name in names if name and name[1] in kinds]


def peek_furthest(folder: Path, assignment: Assignment) -> State | None:
    """From the headers alone. Unlike Saves, this leaves the files as they are, so the test may be running."""
    states = []
    for path in save_folder(folder, assignment).glob(f"{assignment.exponent}[-.]*"):
        if path.suffix in (f".{_LAYOUTS[assignment.kind][1]}", ".owl"):
            with suppress(OSError, DamagedFileError):
                states.append(peek(path))
    return max(states, key=lambda state: state.k, default=None)


def remove_saves(folder: Path, assignment: Assignment) -> None:
    """Only savefiles: gpuowl keeps its P-1 work in the same folder."""
    for pattern in (f"{assignment.exponent}-*.{_LAYOUTS[assignment.kind][1]}*", f"{assignment.exponent}.owl*"):
        for path in save_folder(folder, assignment).glob(pattern):
            path.unlink()


def set_aside(path: Path, reason: object, suffix: str = ".bad") -> None:
    path.replace(path.with_name(path.name + suffix))
    log.warning("Set %s aside as %s: %s", path, suffix, reason)


class Saves(Generic[S]):
    """The newest few saves. A PRP or Cert save that has passed no check has a name of its own."""

    def __init__(self, folder: Path, assignment: Assignment, read: Callable[[Path, int], S], kept: int) -> None:
        self.folder = save_folder(folder, assignment)
        self._assignment = assignment
        self._suffix = _LAYOUTS[assignment.kind][1]
        self._read = read
        self._kept = kept
        self._unverified_path = self.folder / f"{assignment.exponent}-unverified.{self._suffix}"
        self._unchecked: dict[Path, int] = {}  # written by this run
        self._loaded = self._unverified_path
        for draft in self.folder.glob(f"*{DRAFT_SUFFIX}"):
            draft.unlink()

    @property
    def loaded_unverified(self) -> bool:
        return self._loaded == self._unverified_path

    def load(self, below: int | None = None) -> S | None:
        """The furthest save that is whole. Damaged ones are set aside."""
        found = [(state, path) for path in self._unnumbered() if (state := self._try(path))]
        for k, path in reversed(self._numbered()):
            if (below is None or k < below) and (state := self._try(path, k)):
                found.insert(0, (state, path))
                break
        found = [(state, path) for state, path in found if below is None or state.k < below]
        if not found:
            return None
        state, self._loaded = max(found, key=lambda pair: pair[0].k)
        return state

    def reject_loaded(self, reason: str) -> None:
        if self._loaded.exists():
            set_aside(self._loaded, reason)

    def skip_after(self, k: int) -> None:
        """Put later saves out of the way, without deleting them."""
        later = [path for saved_k, path in self._numbered() if saved_k > k]
        later += [path for path in self._unnumbered() if (state := self._try(path)) and state.k > k]
        for path in later:
            set_aside(path, f"it is past iteration {k}", ".skipped")

    def write(self, state: S) -> None:
        # PRPLL reads only numbered LL saves, so an unchecked one is marked inside.
        by_number = state.verified or self._assignment.kind is Kind.LL
        name = f"{state.exponent}-{state.k:09d}.{self._suffix}"
        path = self.folder / name if by_number else self._unverified_path
        write_atomically(path, encode(state))
        if state.verified:
            self._unchecked.pop(path, None)
        else:
            self._unchecked[path] = state.k
        if by_number:
            self._unverified_path.unlink(missing_ok=True)
            self._prune()

    def drop_unchecked(self, after: int) -> None:
        """Delete this run's saves that a failed check has put in doubt."""
        for path in [path for path, k in self._unchecked.items() if k > after]:
            path.unlink(missing_ok=True)
            del self._unchecked[path]

    def _prune(self) -> None:
        paths = [path for _, path in self._numbered()]
        # An LL save that passed can still be bad, so two of those always stay.
        passed = [path for path in paths if is_marked_verified(path)][-2:]
        for path in set(paths[: -self._kept]).difference(passed):
            path.unlink()
            self._unchecked.pop(path, None)

    def _numbered(self) -> list[tuple[int, Path]]:
        pattern = re.compile(rf"{self._assignment.exponent}-([0-9]+)\.{self._suffix}")
        return sorted((int(name[1]), path) for path in self.folder.glob("*") if (name := pattern.fullmatch(path.name)))

    def _unnumbered(self) -> list[Path]:
        from_gpuowl_6 = self.folder / f"{self._assignment.exponent}.owl"
        return [path for path in (self._unverified_path, from_gpuowl_6) if path.exists()]

    def _try(self, path: Path, named_k: int | None = None) -> S | None:
        try:
            state = self._read(path, self._assignment.exponent)
            if named_k not in (None, state.k):
                raise DamagedFileError(f"its header says k={state.k}")
        except DamagedFileError as damage:
            set_aside(path, damage)
            return None
        # gpuowl saves a finished test past its end, and such a save does not hold the last residue.
        return state if state.k < self._assignment.iterations else None
