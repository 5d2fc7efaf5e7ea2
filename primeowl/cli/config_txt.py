"""config.txt: the command line's flags, any number to a line."""

import io
import re
import shlex

from primeowl.files.text import trimmed

_COMMENT = re.compile(r"\s*(#|//(\s|$))")  # where a word would start; //server/share is a path


def split_line(line: str) -> list[str]:
    """The words before any comment; ValueError for an open quote. A backslash is plain, as Windows' paths need."""
    text = trimmed(line)
    if text.startswith((";", "//")):
        return []
    lexer = shlex.shlex(unread := io.StringIO(text), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    lexer.whitespace += "\N{NO-BREAK SPACE}"  # as pasted from a web page
    words = []
    while (rest := text[unread.tell() :].lstrip()) and not _COMMENT.match(rest):
        lexer.quotes = "'" if re.match(r"(-\S+=)?'", rest) else '"'  # O'Brien needs no closing quote
        words.append(lexer.get_token() or "")
    return words
