"""Turns a flag's text into its value."""

import re
from collections.abc import Callable
from decimal import Decimal

import gmpy2
from click import BadParameter

from primeowl.core.config import MAX_DAYS, WORK_TYPES
from primeowl.engine.api import MAX_EXPONENT
from primeowl.files.text import quoted

_DECIMAL = r"[0-9]{1,15}\.?[0-9]{0,15}|\.[0-9]{1,15}"


def switch(text: str) -> bool:
    if text not in ("", "1"):  # the peers let a value follow any flag
        raise BadParameter(f"it takes no value, and got {quoted(text)}")
    return True


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"[-+]?[0-9](_?[0-9]){0,29}", text.strip()):
            raise BadParameter(f"{quoted(text)} is not a whole number")
        if (number := int(text)) < least or (most is not None and number > most):
            raise BadParameter(f"{number} is not in the range from {least} {f'to {most:,}' if most else 'up'}")
        return number

    return read


def exponent(text: str) -> int:
    """9941, M9941 or 2^9941-1."""
    return whole(2, MAX_EXPONENT)(re.sub(r"(?i)^M([0-9_]+)$|^2\^([0-9_]+)-1$", r"\1\2", text.strip()))


def one_exponent(text: str) -> tuple[int, ...]:
    return (exponent(text),)


def exponent_or_all(text: str) -> tuple[int, ...]:
    return () if text.lower() == "all" else one_exponent(text)


def round_exponent(text: str) -> int:
    """Also 100M, where no one number is meant."""
    return exponent(_in_full(text))


def bound(most: int) -> Callable[[str], int]:
    return lambda text: whole(2, most)(_in_full(text))


def _in_full(text: str) -> str:
    if size := re.fullmatch(rf"({_DECIMAL})([KMG])", text.strip().upper()):
        return str(int(Decimal(size[1]) * 1000 ** (1 + "KMG".index(size[2]))))
    return text


def sample_exponents(text: str) -> tuple[int, ...]:
    """Exponents to time, of which 100M is the next prime."""
    return tuple(
        min(int(gmpy2.next_prime(round_exponent(item))), MAX_EXPONENT) if item[-1].isalpha() else exponent(item)
        for item in items(text)
    )


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def size(text: str) -> int:
    """In bytes. A bare number is in M, as in gpuowl."""
    if not (match := re.fullmatch(rf"({_DECIMAL}) ?(?:([KMGT])I?B?)?", text.upper())):
        raise BadParameter(f"{quoted(text)} is not a size such as 500M or 20G")
    return int(Decimal(match[1]) * 1024 ** (1 + "KMGT".index(match[2] or "M")))


def name(text: str) -> str:
    if not text.isprintable():
        raise BadParameter(f"{quoted(text)} is not plain UTF-8 text")
    return text


def days(text: str) -> float:
    if not re.fullmatch(_DECIMAL, text) or float(text) > MAX_DAYS:
        raise BadParameter(f"{quoted(text)} is not a number from 0 to {MAX_DAYS}")
    return float(text)


def devices(text: str) -> tuple[int, ...]:
    """Empty for every GPU."""
    numbers = () if text.lower() == "all" else tuple(map(whole(0), text.split(",")))
    if len(set(numbers)) < len(numbers):
        raise BadParameter("a device is named twice; -workers runs several tests on each")
    return numbers


def work_type(text: str) -> str:
    for known, number in WORK_TYPES.items():
        if text.lower() in (known, str(number)):
            return known
    raise BadParameter(f"{quoted(text)} is not one of {', '.join(WORK_TYPES)}")
