"""The grammar of one line of a work file, and what makes an assignment possible."""

import math
import re

import gmpy2

from primeowl.core.errors import SettingError
from primeowl.core.model import Assignment, Kind
from primeowl.engine.api import MAX_EXPONENT
from primeowl.files.text import content, quoted

MAX_FACTOR_DIGITS = 4000  # of all known factors together
MAX_LINE_LENGTH = 10_000

_KINDS = {"prp": Kind.PRP, "prpdc": Kind.PRP, "test": Kind.LL, "doublecheck": Kind.LL, "cert": Kind.CERT}
_OTHER_WORK = {
    "factor": "trial factoring",
    "pfactor": "P-1 factoring",
    "pminus1": "P-1 factoring",
    "pplus1": "P+1 factoring",
    "ecm": "ECM factoring",
    "ecm2": "ECM factoring",
}
_BOUNDS = re.compile(r"B[12]\s*=\s*[0-9]+\s*(?:,\s*B[12]\s*=\s*[0-9]+\s*)?;", re.IGNORECASE)
_AID = re.compile(r"[0-9A-Fa-f]{32}")
_PRIME95_HINT = re.compile(r"(?:FFT2?|EXT)\s*=", re.IGNORECASE)


def parse_line(line: str) -> Assignment | None:
    """The line's work; None if it holds none; a SettingError that gives the reason if primeowl cannot do it."""
    text = content(line)
    if not text or text.lower().startswith("[worker"):
        return None
    if len(text) > MAX_LINE_LENGTH:
        raise SettingError(f"the line is longer than {MAX_LINE_LENGTH} characters")
    if text.isdigit():
        return checked(Assignment(Kind.PRP, _whole(text, "exponent")))
    if bounds := _BOUNDS.match(text):
        text = text[bounds.end() :]
    keyword, equals, rest = text.partition("=")
    keyword = keyword.strip().lower()
    if keyword in _OTHER_WORK:
        raise SettingError(f"primeowl does not do {_OTHER_WORK[keyword]}")
    if not equals or keyword not in _KINDS:
        raise SettingError("expected an exponent, or one of PRP=, PRPDC=, Test=, DoubleCheck= and Cert=")

    rest, factors = _split_factors(rest)
    fields = [field.strip() for field in rest.split(",")]
    aid = fields[0].upper() if _AID.fullmatch(fields[0]) else None
    if aid or (len(fields) > 1 and fields[0].upper() in ("N/A", "0")):
        del fields[0]
    while fields and _PRIME95_HINT.match(fields[0]):
        del fields[0]
    parse = {Kind.PRP: _parse_prp, Kind.LL: _parse_ll, Kind.CERT: _parse_cert}[_KINDS[keyword]]
    return checked(parse(fields, aid, factors))


def checked(assignment: Assignment) -> Assignment:
    """The assignment itself, or a SettingError."""
    exponent, factors = assignment.exponent, assignment.factors
    if not 2 <= exponent <= MAX_EXPONENT:
        raise SettingError(f"the exponent must be from 2 to {MAX_EXPONENT:,}")
    if assignment.kind is Kind.CERT and not 1 <= assignment.squarings <= MAX_EXPONENT:
        raise SettingError(f"the number of squarings must be from 1 to {MAX_EXPONENT:,}")
    if not factors:
        return assignment
    if assignment.kind is not Kind.PRP:
        raise SettingError("only a PRP test can use known factors")
    if exponent % 2 == 0:
        raise SettingError("a cofactor test needs an odd exponent")
    if sum(gmpy2.num_digits(factor) for factor in factors) > MAX_FACTOR_DIGITS:
        raise SettingError(f"the known factors have more than {MAX_FACTOR_DIGITS} digits")
    for factor in factors:
        if factor < 2 or pow(2, exponent, factor) != 1:
            raise SettingError(f"{factor} is not a factor of M{exponent}")
    product = math.prod(factors)
    if pow(2, exponent, product) != 1:
        raise SettingError(f"the product of the known factors does not divide M{exponent}; is one given twice?")
    if product.bit_length() == exponent:
        raise SettingError(f"the known factors make up all of M{exponent}, so no cofactor is left")
    return assignment


def parse_factors(text: str, separator: str = ",") -> tuple[int, ...]:
    return tuple(_whole(factor.strip(), "known factor") for factor in text.split(separator))


def _split_factors(text: str) -> tuple[str, tuple[int, ...]]:
    if '"' not in text:
        return text, ()
    before, *inside = (part.strip() for part in text.split('"'))
    if len(inside) != 2 or inside[1] or not before.endswith(","):
        raise SettingError('known factors go last, inside one pair of quotes: ,"f1,f2"')
    return before[:-1], parse_factors(inside[0]) if inside[0] else ()


def _parse_prp(fields: list[str], aid: str | None, factors: tuple[int, ...]) -> Assignment:
    if len(fields) == 1:
        return Assignment(Kind.PRP, _whole(fields[0], "exponent"), aid, factors)
    if not 4 <= len(fields) <= 8:
        raise SettingError('expected PRP=[AID,]1,2,p,-1[,tf,saved[,base,type]][,"factors"]')
    exponent = _mersenne_exponent(fields)
    depth, saved, base, residue_type = fields[4:] + ["0"] * (8 - len(fields))
    _check_depth(depth)
    wants_pm1 = _decimal(saved, "number of tests saved", most=100) > 0
    if _whole(base, "base") not in (0, 3):
        raise SettingError(f"primeowl tests in base 3 only, not {quoted(base)}")
    # Without factors, type 5 is type 1. With them, type 1 is another residue.
    if _whole(residue_type, "residue type") not in ((0, 5) if factors else (0, 1, 5)):
        raise SettingError(f"primeowl reports residue type 1, or 5 with known factors, not {quoted(residue_type)}")
    return Assignment(Kind.PRP, exponent, aid, factors, wants_pm1=wants_pm1)


def _parse_ll(fields: list[str], aid: str | None, factors: tuple[int, ...]) -> Assignment:
    if not 1 <= len(fields) <= 3:
        raise SettingError("expected Test=[AID,]p[,tf[,pm1done]]")
    exponent, depth, pm1_done = fields + ["0", "1"][len(fields) - 1 :]
    _check_depth(depth)
    if pm1_done not in ("0", "1"):
        raise SettingError(f"the P-1 field must be 0 or 1, not {quoted(pm1_done)}")
    return Assignment(Kind.LL, _whole(exponent, "exponent"), aid, factors, wants_pm1=pm1_done == "0")


def _parse_cert(fields: list[str], aid: str | None, factors: tuple[int, ...]) -> Assignment:
    if len(fields) != 5:
        raise SettingError("expected Cert=[AID,]1,2,p,-1,squarings")
    return Assignment(Kind.CERT, _mersenne_exponent(fields), aid, factors, _whole(fields[4], "number of squarings"))


def _mersenne_exponent(fields: list[str]) -> int:
    k, b, n, c = fields[:4]
    if not k.isdigit() and len(k) > 8:
        raise SettingError(f"the assignment ID {quoted(k)} is not 32 hex digits")
    if (k, b, c) not in (("1", "2", "-1"), ("1.0", "2", "-1")):
        raise SettingError(f"{quoted(','.join(fields[:4]))} is not a Mersenne number, which is written 1,2,p,-1")
    return _whole(n, "exponent")


def _check_depth(text: str) -> None:
    """Unused, but a wild value shows a factor without quotes, or an exponent with commas."""
    _decimal(text, "trial factoring depth", most=128)


def _whole(text: str, what: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise SettingError(f"the {what} {quoted(text)} is not a whole number")
    if len(text) > MAX_FACTOR_DIGITS:
        raise SettingError(f"the {what} has more than {MAX_FACTOR_DIGITS} digits")
    return int(text)


def _decimal(text: str, what: str, most: int) -> float:
    if not re.fullmatch(r"(?:0|[1-9][0-9]*)(?:\.[0-9]*)?", text) or float(text) > most:
        raise SettingError(f"the {what} {quoted(text)} is not a number from 0 to {most}")
    return float(text)
