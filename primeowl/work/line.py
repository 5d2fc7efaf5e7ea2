"""The fields that the lines of several kinds have, and the number that they name."""

import math
import re

import gmpy2

from primeowl.core.errors import SettingError
from primeowl.engine.api import check_exponent
from primeowl.files.text import quoted

MAX_LINE_LENGTH = 10_000
MAX_FACTOR_DIGITS = 4000  # of all known factors together
UNKNOWN_DEPTH = 99  # which tells Prime95 that no trial factoring is wanted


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


def number_name(exponent: int, factors: tuple[int, ...]) -> str:
    """As proof files spell it."""
    return "/".join([f"M{exponent}", *map(str, factors)])


def check_number(exponent: int, factors: tuple[int, ...]) -> None:
    check_exponent(exponent)
    if not factors:
        return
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
