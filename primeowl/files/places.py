"""The pools and results files that a work folder has used, so that a forgotten flag hides nothing that is owed."""

import json
from contextlib import suppress
from pathlib import Path

from primeowl.core.config import Config
from primeowl.files.text import read_lines
from primeowl.system.atomic import write_atomically

_FILE = "places.json"
_VERSION = 1


def portable(path: Path, folder: Path) -> str:
    """A text that `folder /` turns into the path again. What was named from the folder moves with it."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path.absolute()).as_posix()


class Places:
    """Those of the settings come first. A damaged file counts as none."""

    def __init__(self, config: Config) -> None:
        self._folder = folder = config.folder
        self._used: dict[str, list[Path]] = {"pools": [], "results": []}
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            fields = json.loads("".join(read_lines(folder / _FILE)))
            self._used = {key: _distinct(*(folder / text for text in fields[key])) for key in self._used}
        self.pools = _distinct(config.pool, *self._used["pools"])
        self.results = _distinct(config.results, *self._used["results"])
        self.folders = _distinct(folder, *self.pools)

    def remember(self) -> None:
        places = {"pools": self.pools, "results": self.results}
        if any(len(places[key]) > len(used) for key, used in self._used.items()):
            texts = {key: [portable(path, self._folder) for path in paths] for key, paths in places.items()}
            write_atomically(self._folder / _FILE, [json.dumps({"version": _VERSION, **texts}, indent=2).encode()])

    def gone(self) -> dict[Path, str]:
        """The folders that were there and are not, each with a message."""
        return {
            folder: f"{folder} is not there, and may hold results or proofs of this folder's. If it is gone for good,"
            f" delete {self._folder / _FILE}."
            for folder in (*self._used["pools"], *(path.parent for path in self._used["results"]))
            if not folder.is_dir()
        }


def _distinct(*paths: Path | None) -> list[Path]:
    """In the first spelling of each."""
    found: dict[Path, Path] = {}
    for path in filter(None, paths):
        found.setdefault(path.resolve(), path)
    return list(found.values())
