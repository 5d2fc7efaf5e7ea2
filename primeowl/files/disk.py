"""Room on a disk."""

import errno
import shutil
from pathlib import Path


def free_bytes(folder: Path) -> int:
    """On the disk that the folder is on, or will be on."""
    folder = folder.absolute()
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
