"""Room on a disk, and the checksum of a large file."""

import errno
import hashlib
import shutil
from pathlib import Path

from primeowl.system.atomic import open_file


def free_bytes(folder: Path) -> int:
    """On the disk that the folder is on, or will be on."""
    folder = folder.absolute()
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def md5_of(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open_file(path) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
