"""Where a test's proof residues are. Its record names each folder outside its own, so a forgotten flag loses none.

Several work folders may share one -tmpDir. A test marks the folder that it uses there with a file of its token.
"""

import itertools
import logging
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from primeowl.core.config import Config
from primeowl.core.errors import BlockedError
from primeowl.files.home import RECORD_FILE, Home
from primeowl.files.places import portable
from primeowl.system.atomic import remove, remove_if_empty

log = logging.getLogger(__name__)

_NOTE = "residue_folders"
_MARK = "used-by-"


class ResidueFolders:
    """Each of them holds its residues in proof/."""

    def __init__(self, config: Config, home: Home, exponent: int) -> None:
        self._home, self._name = home, str(exponent)
        self._work_folder = config.folder.resolve()
        disk = config.residue_folder and config.residue_folder.resolve()
        self._disk = None if disk == self._work_folder else disk  # the one that -tmpDir names
        self._mark = _MARK + home.record.token
        self.for_writing = home.path

    @property
    def all(self) -> list[Path]:
        # primeowl 0.1.0 kept no record.
        unrecorded = [self._disk / self._name] if self._disk and not self._home.record.line else []
        return [*self._recorded(self._home), *unrecorded, self._home.path]

    def is_shared(self, folder: Path) -> bool:
        return any(mark.name != self._mark for mark in folder.glob(f"{_MARK}*"))

    def search(self, missing: Collection[int]) -> None:
        """Look under -tmpDir for residues that were moved there, or written there without a record."""
        if not self._disk:
            return
        usual = self._disk / self._name
        found = [mark.parent for mark in self._disk.glob(f"{self._name}*/{self._mark}")]
        if not found and any((usual / "proof" / str(k)).exists() for k in missing):
            found = [usual]
        for folder in set(found).difference(self._recorded(self._home)):
            self._use(folder, replacing_absent=True)

    def require(self, *, has_record: bool = True) -> None:
        """For when a residue is missing. That costs the proof, so it is not taken lightly while a folder is away."""
        expected = self._recorded(self._home) if has_record else filter(None, [self._disk])
        for folder in itertools.filterfalse(Path.is_dir, expected):
            raise BlockedError(
                f"its proof residues are in {folder}, which is not there. Bring it back, or name its new place with"
                " -tmpDir. If they are lost for good, make that folder again, and the test goes on without them"
            )

    def choose(self, *, may_add: bool) -> None:
        """Set `for_writing`: under -tmpDir, or else where the test wrote last."""
        present = [folder for folder in self._recorded(self._home) if folder.is_dir()]
        under_disk = [folder for folder in present if folder.parent == self._disk]
        if self._disk and may_add and not under_disk and (added := self._add(self._disk)):
            under_disk = [added]
        self.for_writing = (under_disk or present or [self._home.path])[-1]

    def release(self) -> None:
        for folder in self.all:
            remove_if_empty(folder / "proof")
            if folder != self._home.path:
                remove(folder / self._mark)
                remove_if_empty(folder)

    def _add(self, disk: Path) -> Path | None:
        homes = (Home(path.parent) for path in self._work_folder.glob(f"*/{RECORD_FILE}"))
        in_use = (folder for home in homes if not home.record.is_done for folder in self._recorded(home))
        if any(folder.parent == disk and not folder.is_dir() for folder in in_use):
            log.warning("%s has lost another test's residues, and may not be mounted. It is not used.", disk)
            return None
        disk.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (folder := disk / (self._name if number == 1 else f"{self._name}-{number}")).mkdir()
                break
        self._use(folder)
        return folder

    def _use(self, folder: Path, *, replacing_absent: bool = False) -> None:
        (folder / self._mark).touch()
        folders = [*(old for old in self._recorded(self._home) if old.is_dir() or not replacing_absent), folder]
        self._home.note(**{_NOTE: list(dict.fromkeys(portable(path, self._work_folder) for path in folders))})

    def _recorded(self, home: Home) -> list[Path]:
        return [self._work_folder / name for name in home.noted_list(_NOTE, str)]
