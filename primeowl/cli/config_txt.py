"""config.txt: the command line's flags, any number to a line."""

import re
from pathlib import Path

from primeowl.files.text import content, read_lines

_WORD = re.compile(r'(?:"[^"]*"|\S)+')


def read_config(folder: Path) -> list[tuple[str, list[str]]]:
    """The words of each line, after a name for the line. Quotes keep a space inside a value; a backslash is plain."""
    path = folder / "config.txt"
    return [
        (f"{path} line {number}", [word.replace('"', "") for word in _WORD.findall(text)])
        for number, text in enumerate(map(content, read_lines(path)), 1)
        if text
    ]
