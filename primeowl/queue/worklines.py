"""What the lines of a work file have in common: `[bounds;]Keyword=[AID,]fields[,"factors"]`."""

import re
from dataclasses import replace

from primeowl.core.errors import SettingError
from primeowl.files.text import NOT_TEXT, content, is_text
from primeowl.work.assignment import Assignment
from primeowl.work.factoring import Bounds
from primeowl.work.kinds import KINDS
from primeowl.work.line import MAX_LINE_LENGTH, parse_factors, whole

AID = re.compile(r"\b[0-9A-Fa-f]{32}\b")

_KEYWORDS = {keyword.lower(): (keyword, kind) for kind in KINDS for keyword in kind.keywords}
_OTHER_WORK = {
    "factor": "trial factoring",
    "pplus1": "P+1 factoring",
    "ecm": "ECM factoring",
    "ecm2": "ECM factoring",
}
_NO_RESERVATION = ("N/A", "0")
_BOUNDS = re.compile(r"B[12]\s*=\s*[0-9]+\s*(?:,\s*B[12]\s*=\s*[0-9]+\s*)?;", re.IGNORECASE)
_PRIME95_HINT = re.compile(r"(?:FFT2?|EXT)\s*=", re.IGNORECASE)


def parse_line(line: str) -> Assignment | None:
    """The line's work; None if it holds none; a SettingError that gives the reason if primeowl cannot do it."""
    text = content(line)
    if not text or text.lower().startswith("[worker"):
        return None
    if not is_text(text):
        raise SettingError(NOT_TEXT)
    if len(text) > MAX_LINE_LENGTH:
        raise SettingError(f"the line is longer than {MAX_LINE_LENGTH} characters")
    if text[0] == text[-1] == '"':  # as cmd's echo leaves them
        text = text[1:-1].strip()
    if text.lstrip("Mm").isdigit():
        text = f"{KINDS[0].keywords[0]}={text}"
    given = {}
    if prefix := _BOUNDS.match(text):
        text = text[prefix.end() :]
        given = {f"b{stage}": whole(bound, "bound") for stage, bound in re.findall(r"([12])\s*=\s*([0-9]+)", prefix[0])}
    word, equals, rest = text.partition("=")
    word = word.strip().lower()
    if not equals or word not in _KEYWORDS:
        known = ", ".join(f"{keyword}=" for keyword, _ in _KEYWORDS.values())
        other = _OTHER_WORK.get(word)
        raise SettingError(f"primeowl does not do {other}" if other else f"expected an exponent, or one of {known}")

    rest, factors = _split_factors(rest)
    fields = [field.strip() for field in rest.rstrip().removesuffix(",").split(",")]
    first = fields[0].upper()
    aid = first if AID.fullmatch(first) else None
    if aid or (len(fields) > 1 and first in ("", *_NO_RESERVATION)):
        del fields[0]
    while fields and _PRIME95_HINT.match(fields[0]):
        del fields[0]
    keyword, kind = _KEYWORDS[word]
    bounds, work = Bounds(**given), kind.parse(keyword, fields)
    may_reserve = first not in _NO_RESERVATION
    return replace(work, aid=aid, factors=factors, may_reserve=may_reserve, bounds=work.bounds or bounds).checked()


def _split_factors(text: str) -> tuple[str, tuple[int, ...]]:
    if '"' not in text:
        return text, ()
    before, *inside = (part.strip() for part in text.split('"'))
    if len(inside) != 2 or inside[1] or not before.endswith(","):
        raise SettingError('known factors go last, inside one pair of quotes: ,"f1,f2"')
    return before[:-1], parse_factors(inside[0]) if inside[0] else ()
