"""Room on a disk, and the checksum of a large file."""

import errno
import hashlib
import shutil
from pathlib import Path

from primeowl.system.atomic import open_file


def nearest_existing(folder: Path) -> Path | None:
    """The folder, or the one that it would be made in. None where a drive of Windows is away."""
    return next(filter(Path.exists, (folder, *folder.absolute().parents)), None)


def free_bytes(folder: Path) -> int:
    """On the disk that the folder is on, or will be on."""
    found = nearest_existing(folder)
    return shutil.disk_usage(found).free if found else 0


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def md5_of(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open_file(path) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
