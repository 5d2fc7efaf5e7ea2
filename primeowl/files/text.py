"""The text files that people edit: UTF-8, or UTF-16 with a byte order mark."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

import webencodings

from primeowl.core.errors import SettingError
from primeowl.system import atomic

BOM = "\ufeff"
MAX_TEXT_BYTES = 64 << 20
NOT_TEXT = "it has bytes that are not text in the file's encoding; save the file as UTF-8"
_COMMENT = re.compile(r"\s(#|//).*", re.DOTALL)
_NO_CHARACTER = re.compile("[\0\ufffd\udc80-\udcff]")


def read_lines(path: Path) -> list[str]:
    """The lines with their own endings, which write_lines() turns into the same bytes. A missing file has none."""
    data = _read(path, MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise SettingError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return io.StringIO(data.decode(*_codec(data)).removeprefix(BOM), newline="").readlines()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace the file's lines. It keeps its encoding and its byte order mark."""
    start = _read(path, 3)
    codec = _codec(start)
    mark = BOM.encode(*codec)
    data = "".join(lines).encode(*codec)
    # A spoiled line that has become the first must not pass for the mark of another encoding.
    is_marked = start.startswith(mark) or _codec(data) != codec
    atomic.write_atomically(path, [mark * is_marked, data])


def append_line(path: Path, line: str) -> None:
    """Append a whole line or nothing, in the file's encoding."""
    atomic.append_line(path, line, _codec(_read(path, 3))[0])


def trimmed(line: str) -> str:
    """A line without the space around it, and without what Windows leaves where files were joined."""
    # `copy a+b` ends a file with Ctrl-Z, and PowerShell's >> ends a line with half a character of UTF-16.
    return line.replace(BOM, "").strip().strip("\0\x1a").strip()


def content(line: str) -> str:
    """A trimmed line without its comment."""
    text = trimmed(line)
    return "" if text.startswith(("#", ";", "//")) else _COMMENT.sub("", text).strip()


def is_text(text: str) -> bool:
    """False for what came from bytes of another encoding. NOT_TEXT says so."""
    return not _NO_CHARACTER.search(text)


def quoted(text: str) -> str:
    """Text from a file, short and harmless enough for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _read(path: Path, most: int) -> bytes:
    try:
        with atomic.open_file(path) as file:
            return file.read(most)
    except FileNotFoundError:
        return b""


def _codec(data: bytes) -> tuple[str, str]:
    """The encoding, and its way with bytes that are no text. Python can carry those through UTF-8 only."""
    name = webencodings.decode(data[:3], "utf-8")[1].name
    return name, "surrogateescape" if name == "utf-8" else "replace"
