"""The text files that people edit."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from primeowl.core.errors import SettingError
from primeowl.system.atomic import write_atomically

BOM = "\ufeff"
MAX_TEXT_BYTES = 64 << 20
_COMMENT = re.compile(r"\s#.*", re.DOTALL)


def read_lines(path: Path) -> list[str]:
    """The lines with their own endings, which write_lines() turns into the same bytes. A missing file has none."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except FileNotFoundError:
        return []
    if len(data) > MAX_TEXT_BYTES:
        raise SettingError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    if b"\0" in data:
        raise SettingError(f'{path} is not UTF-8 text. If it was saved as UTF-16 ("Unicode"), save it as UTF-8.')
    return io.StringIO(data.decode(errors="surrogateescape"), newline="").readlines()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_atomically(path, ["".join(lines).encode(errors="surrogateescape")])


def content(line: str) -> str:
    """A line without its byte order mark, its comment and the space around it."""
    text = line.replace(BOM, "").strip().rstrip("\x1a")  # `copy a+b` on Windows ends a file with Ctrl-Z
    if text.startswith(("#", ";", "//")):
        return ""
    return _COMMENT.sub("", text).strip()


def quoted(text: str) -> str:
    """Text from a file, short and harmless enough for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
