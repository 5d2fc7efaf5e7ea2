"""The savefiles of one test, under PRPLL's names."""

import logging
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from primeowl.core.model import ErrorCounts, Finish, State
from primeowl.files import checkpoint
from primeowl.files.checkpoint import Contents, DamagedFileError, Layout
from primeowl.system.atomic import DRAFT_SUFFIX, discard, move, remove, write_atomically

log = logging.getLogger(__name__)

S = TypeVar("S", bound=State)


def set_aside(path: Path, reason: object, suffix: str = ".bad") -> None:
    move(path, path.with_name(path.name + suffix))
    log.warning("Set %s aside as %s: %s", path, suffix, reason)


def write_finish(path: Path, header: str, finish: Finish, exponent: int, **own: int) -> None:
    """Keep a last residue, for as long as work on it goes on."""
    trailer = {**own, "errors": asdict(finish.errors), "fft_type": finish.fft_type, "fft_length": finish.fft_length}
    write_atomically(path, checkpoint.encode(header, finish.residue, exponent, trailer))


def read_finish(path: Path, layout: Layout, exponent: int) -> tuple[Finish, Contents] | None:
    if not path.exists():
        return None
    try:
        contents, residue = checkpoint.read(path, exponent, [layout])
    except DamagedFileError as damage:
        set_aside(path, damage)
        return None
    own = contents.trailer
    finish = Finish(residue, ErrorCounts(**own["errors"]), fft_type=own["fft_type"], fft_length=own["fft_length"])
    return finish, contents


class Saves(ABC, Generic[S]):
    """The newest few saves of a test that ends at iteration `end`. A kind of work says what they hold."""

    suffix: ClassVar[str]
    layouts: ClassVar[tuple[Layout, ...]]
    peers_names: ClassVar[tuple[str, ...]] = ()  # patterns with {p}, for saves that only other programs write
    numbers_unchecked: ClassVar[bool] = False  # or else a save that has passed no check has a name of its own

    def __init__(self, folder: Path, exponent: int, end: int) -> None:
        self.folder, self.exponent, self.end = folder, exponent, end
        self.loaded = self._unverified_path = folder / f"{exponent}-unverified.{self.suffix}"
        self._unchecked: dict[Path, int] = {}  # written by this run
        self._unreadable: dict[Path, OSError] = {}

    @abstractmethod
    def encode(self, state: S) -> list[bytes]: ...

    @abstractmethod
    def decode(self, path: Path) -> S:
        """Raises DamagedFileError for whatever no sound test could have saved."""

    @property
    def loaded_unverified(self) -> bool:
        return self.loaded == self._unverified_path

    def furthest(self) -> Contents | None:
        """From the headers alone. No file changes, so the test may be running."""
        paths = [*self._unnumbered(), *(path for _, path in self._numbered())]
        return max(filter(None, map(self._peek, paths)), key=lambda save: save.progress.k, default=None)

    def peek(self) -> State | None:
        return save.progress if (save := self.furthest()) else None

    def load(self, below: int | None = None) -> S | None:
        """The furthest save that is whole. Damaged ones are set aside."""
        for draft in self.folder.glob(f"*{DRAFT_SUFFIX}"):
            discard(draft)
        found = [(state, path) for path in self._unnumbered() if (state := self._try(path))]
        for k, path in reversed(self._numbered()):
            if (below is None or k < below) and (state := self._try(path, k)):
                found.insert(0, (state, path))
                break
        found = [(state, path) for state, path in found if below is None or state.k < below]
        if not found:
            for error in self._unreadable.values():  # which may pass, and is no reason to start from 0
                raise error
            return None
        state, self.loaded = max(found, key=lambda pair: pair[0].k)
        return state

    def reject_loaded(self, reason: str) -> None:
        if self.loaded.exists():
            set_aside(self.loaded, reason)

    def skip_after(self, k: int) -> None:
        """Put later saves out of the way, without deleting them."""
        later = [path for saved_k, path in self._numbered() if saved_k > k]
        later += [path for path in self._unnumbered() if (state := self._try(path)) and state.k > k]
        for path in later:
            set_aside(path, f"it is past iteration {k}", ".skipped")

    def write(self, state: S, kept: int) -> None:
        by_number = state.verified or self.numbers_unchecked
        path = self.folder / f"{self.exponent}-{state.k:09d}.{self.suffix}" if by_number else self._unverified_path
        write_atomically(path, self.encode(state))
        self._unreadable.pop(path, None)
        if state.verified:
            self._unchecked.pop(path, None)
        else:
            self._unchecked[path] = state.k
        if by_number:
            discard(self._unverified_path)
            self._prune(kept)

    def drop_unchecked(self, after: int) -> None:
        """Delete this run's saves that a failed check has put in doubt."""
        for path in [path for path, k in self._unchecked.items() if k > after]:
            remove(path)
            del self._unchecked[path]

    def remove(self) -> None:
        """Only savefiles: gpuowl keeps its P-1 work in the same folder."""
        for pattern in (f"{{p}}-*.{self.suffix}", *self.peers_names):
            for path in self.folder.glob(pattern.format(p=self.exponent) + "*"):
                remove(path)

    def _prune(self, kept: int) -> None:
        paths = [path for _, path in self._numbered()]
        # Where a save is marked as checked, its check can miss an error. So two of those always stay.
        passed = [path for path in paths if (save := self._peek(path)) and save.progress.verified][-2:]
        for path in set(paths[:-kept]).difference(passed):
            discard(path)
            self._unchecked.pop(path, None)

    def _numbered(self) -> list[tuple[int, Path]]:
        pattern = re.compile(rf"{self.exponent}-([0-9]+)\.{self.suffix}")
        paths = set(self.folder.glob("*")).difference(self._unreadable)
        return sorted((int(name[1]), path) for path in paths if (name := pattern.fullmatch(path.name)))

    def _unnumbered(self) -> list[Path]:
        patterns = (self._unverified_path.name, *self.peers_names)
        return [path for pattern in patterns for path in self.folder.glob(pattern.format(p=self.exponent))]

    def _peek(self, path: Path) -> Contents | None:
        with suppress(OSError, DamagedFileError):
            return checkpoint.peek(path, self.layouts)
        return None

    def _try(self, path: Path, named_k: int | None = None) -> S | None:
        try:
            state = self.decode(path)
            if named_k not in (None, state.k):
                raise DamagedFileError(f"its header says k={state.k}")
        except DamagedFileError as damage:
            set_aside(path, damage)
            return None
        except OSError as error:
            log.warning("Cannot read %s, so it is passed over: %s", path, error.strerror)
            self._unreadable[path] = OSError(error.errno, error.strerror, str(path))
            return None
        if state.k >= self.end:  # as gpuowl saves a finished test
            log.warning("%s is passed over: it lies past the last residue, and cannot give that back", path)
        return state if state.k < self.end else None
