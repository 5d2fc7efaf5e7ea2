"""The residues that a PRP test keeps for its proof, one file for each iteration."""

import shutil
from collections import deque
from collections.abc import Collection, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from gmpy2 import mpz, xmpz

from primeowl.core import limbs
from primeowl.files.checkpoint import DamagedFileError, checked_words, crc_bytes, word_bytes
from primeowl.system.atomic import DRAFT_SUFFIX, remove_if_empty, write_atomically

_READ_AHEAD = 3  # one thread takes longer over a residue than a fast GPU does


def free_bytes(folder: Path) -> int:
    """On the disk that the folder is on, or will be on."""
    folder = folder.absolute()
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


class Residues:
    def __init__(self, exponent: int, folder: Path, other_folder: Path | None = None) -> None:
        """Residues are written under `other_folder` if there is one, and found under either."""
        self.file_size = word_bytes(exponent) + 4
        self._exponent = exponent
        self._folders = [base / str(exponent) / "proof" for base in (other_folder, folder) if base]

    def write(self, k: int, residue: mpz) -> None:
        write_atomically(self._folders[0] / str(k), checked_words(residue, self._exponent))

    def read(self, k: int) -> xmpz:
        path = next((folder / str(k) for folder in self._folders if (folder / str(k)).exists()), None)
        try:
            data = memoryview(path.read_bytes()) if path and path.stat().st_size == self.file_size else None
        except OSError as error:
            raise DamagedFileError(f"the proof residue of iteration {k} cannot be read: {error.strerror}") from error
        if data is None:
            raise DamagedFileError(f"the proof residue of iteration {k} is missing or cut short")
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
        return {
            int(path.name) for path in self._files() if path.name.isdigit() and path.stat().st_size == self.file_size
        }

    def keep_only(self, points: Collection[int]) -> None:
        names = set(map(str, points))
        for path in self._files():
            if path.name not in names:
                path.unlink()

    def remove(self) -> None:
        self.keep_only(())
        for folder in self._folders:
            remove_if_empty(folder)
            remove_if_empty(folder.parent)

    def free_bytes(self) -> int:
        return free_bytes(self._folders[0])

    def used_bytes(self) -> int:
        return len(self.present()) * self.file_size

    def _files(self) -> list[Path]:
        paths = {path.resolve() for folder in self._folders for path in folder.glob("*")}
        return [path for path in paths if path.name.removesuffix(DRAFT_SUFFIX).isdecimal()]
