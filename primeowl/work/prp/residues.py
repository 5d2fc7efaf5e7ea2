"""The residues that a PRP test keeps for its proof, one file for each iteration."""

from collections import deque
from collections.abc import Collection, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from gmpy2 import mpz, xmpz

from primeowl.core import limbs
from primeowl.core.config import Config
from primeowl.files.checkpoint import DamagedFileError, checked_words, crc_bytes, word_bytes
from primeowl.files.disk import free_bytes
from primeowl.files.home import Home
from primeowl.system.atomic import DRAFT_SUFFIX, make_folder, read_file, remove, write_atomically
from primeowl.work.prp.residue_folders import ResidueFolders

_READ_AHEAD = 3  # one thread takes longer over a residue than a fast GPU does


class Residues:
    def __init__(self, config: Config, home: Home, exponent: int) -> None:
        self.file_size = word_bytes(exponent) + 4
        self.folders = ResidueFolders(config, home, exponent)
        self._home, self._exponent = home, exponent

    def write(self, k: int, residue: mpz) -> None:
        path = make_folder(self.folders.for_writing, "proof") / str(k)
        write_atomically(path, checked_words(residue, self._exponent))
        for folder in self.folders.all:  # an earlier pass, which an error may have spoiled
            if (older := folder / "proof" / str(k)) != path and older.exists() and not older.samefile(path):
                self._remove(older)

    def read(self, k: int) -> xmpz:
        paths = (folder / "proof" / str(k) for folder in (self.folders.for_writing, *self.folders.all))
        if not (path := next(filter(self._is_whole, paths), None)):
            raise DamagedFileError(f"the proof residue of iteration {k} is missing or cut short")
        try:
            data = memoryview(read_file(path))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        if crc_bytes(words := data[4:]) == data[:4] or crc_bytes(words := data[:-4]) == data[-4:]:  # PRPLL; gpuowl
            return limbs.mutable_from_bytes(words)
        raise DamagedFileError(f"the proof residue of iteration {k} has a wrong CRC")

    def stream(self, points: Iterable[int]) -> Generator[xmpz, None, None]:
        """The residues in order, each read while the device works on the ones before."""
        with ThreadPoolExecutor(_READ_AHEAD, "reader") as reader:
            ahead: deque[Future[xmpz]] = deque()
            for k in points:
                ahead.append(reader.submit(self.read, k))
                if len(ahead) > _READ_AHEAD:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def present(self) -> set[int]:
        return {int(path.name) for path in self.files() if path.name.isdecimal() and self._is_whole(path)}

    def spare(self, points: Collection[int]) -> None:
        """These are another program's, and are never deleted."""
        self._home.note(spared_residues=sorted(points))

    def keep_only(self, points: Collection[int]) -> None:
        names = set(map(str, points))
        for path in self.files():
            if path.name not in names:
                self._remove(path)

    def remove(self) -> None:
        self.keep_only(())
        self.folders.release()

    def free_bytes(self) -> int:
        return free_bytes(self.folders.for_writing)

    def used_bytes(self) -> int:
        return len(self.present()) * self.file_size

    def files(self) -> list[Path]:
        paths = (path for folder in self.folders.all for path in folder.glob("proof/*"))
        return [path for path in paths if path.name.removesuffix(DRAFT_SUFFIX).isdecimal()]

    def _is_whole(self, path: Path) -> bool:
        return path.exists() and path.stat().st_size == self.file_size

    def _remove(self, path: Path) -> None:
        is_spared = path.name.isdecimal() and int(path.name) in self._home.noted_list("spared_residues", int)
        if not (is_spared or self.folders.is_shared(path.parent.parent)):
            remove(path)
