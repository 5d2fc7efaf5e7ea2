"""A work line after its keyword and ID, and readers of the fields that several kinds have."""

import re
from dataclasses import dataclass, field

from primeowl.core.errors import SettingError
from primeowl.files.text import quoted
from primeowl.work.factoring import Bounds
from primeowl.work.number import MAX_FACTOR_DIGITS

MAX_LINE_LENGTH = 10_000
UNKNOWN_DEPTH = 99  # which tells Prime95 that no trial factoring is wanted


@dataclass(frozen=True)
class Line:
    keyword: str  # as its kind spells it
    fields: list[str]
    factors: tuple[int, ...] = ()
    bounds: Bounds = field(default_factory=Bounds)  # of its prefix


def mersenne_exponent(fields: list[str]) -> int:
    k, b, n, c = fields[:4]
    if not k.isdigit() and len(k) > 8:
        raise SettingError(f"the assignment ID {quoted(k)} is not 32 hex digits")
    if (k, b, c) not in (("1", "2", "-1"), ("1.0", "2", "-1")):
        raise SettingError(f"{quoted(','.join(fields[:4]))} is not a Mersenne number, which is written 1,2,p,-1")
    return exponent_of(n)


def exponent_of(text: str) -> int:
    return whole(text.upper().removeprefix("M") if text[1:].isdigit() else text, "exponent")


def factoring_depth(text: str) -> int:
    """A wild value shows a factor without quotes, or an exponent with commas."""
    return int(decimal(text, "trial factoring depth", most=128))


def parse_factors(text: str, separator: str = ",") -> tuple[int, ...]:
    return tuple(whole(factor.strip(), "known factor") for factor in text.split(separator))


def whole(text: str, what: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise SettingError(f"the {what} {quoted(text)} is not a whole number")
    if len(text) > MAX_FACTOR_DIGITS:
        raise SettingError(f"the {what} has more than {MAX_FACTOR_DIGITS} digits")
    return int(text)


def decimal(text: str, what: str, most: int) -> float:
    if not re.fullmatch(r"(?:0|[1-9][0-9]*)(?:\.[0-9]*)?", text) or float(text) > most:
        raise SettingError(f"the {what} {quoted(text)} is not a number from 0 to {most}")
    return float(text)
