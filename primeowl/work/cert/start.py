"""A Cert's start value. Under the name that other programs give it, the file does not say whose it is."""

import os
from pathlib import Path

from gmpy2 import mpz

from primeowl.core import limbs
from primeowl.core.config import Config
from primeowl.core.errors import BlockedError
from primeowl.core.mersenne import byte_size, is_residue
from primeowl.files.checkpoint import word_bytes
from primeowl.system.atomic import move, read_file, remove, write_atomically


def own_path(folder: Path, exponent: int, aid: str) -> Path:
    return folder / f"M{exponent}-{aid}.cert"


def bare_path(folder: Path, exponent: int) -> Path:
    return folder / f"M{exponent}.cert"


class StartValue:
    """An assignment that begins from the bare file copies it to its own name, and with that takes it for itself."""

    def __init__(self, config: Config, exponent: int, aid: str | None) -> None:
        self._folder, self._exponent = config.folder, exponent
        local, shared = (bare_path(folder, exponent) for folder in (config.folder, config.shared_folder))
        self._bare = shared if shared.exists() and not local.exists() else local
        owns = [own_path(folder, exponent, aid) for folder in (config.folder, config.shared_folder) if aid]
        self._own = next(filter(Path.exists, owns), owns[0]) if owns else self._bare

    @property
    def path(self) -> Path:
        return self._own if self._own.exists() else self._bare

    def obstacle(self) -> str | None:
        path, least = self.path, byte_size(self._exponent)
        if not path.exists():
            return f"its start value {path} is missing"
        if not (size := path.stat().st_size):
            return f"its start value {path} has not been downloaded yet"
        if not least <= size <= word_bytes(self._exponent):
            return f"its start value {path} has {size} bytes, not {least}"
        if path == self._bare and any(map(self._is_copy, self._folder.glob(f"M{self._exponent}-*.cert"))):
            return f"its start value is missing: {path} is that of another assignment"
        return None

    def take(self) -> mpz:
        if reason := self.obstacle():
            raise BlockedError(reason)
        path = self.path
        written_at, data = path.stat().st_mtime_ns, read_file(path)
        if not is_residue(value := limbs.from_bytes(data), self._exponent):
            raise BlockedError(f"its start value {path} is zero or too large")
        if path != self._own:
            write_atomically(draft := self._own.with_suffix(".copy"), [data])
            os.utime(draft, ns=(written_at, written_at))
            move(draft, self._own)
        return value

    def remove(self) -> None:
        if self._own.exists() and self._bare.exists() and read_file(self._own) == read_file(self._bare):
            remove(self._bare)
        remove(self._own)

    def _is_copy(self, path: Path) -> bool:
        """The time counts too, since the server may send the same value again for a new assignment."""
        return path.stat().st_mtime_ns == self._bare.stat().st_mtime_ns and read_file(path) == read_file(self._bare)
