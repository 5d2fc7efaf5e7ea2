"""The numbers that can be worked on: 2**exponent - 1, over its known factors."""

import math

import gmpy2

from primeowl.core.errors import SettingError
from primeowl.engine.api import MAX_EXPONENT

MAX_FACTOR_DIGITS = 4000  # of all known factors together


def number_name(exponent: int, factors: tuple[int, ...]) -> str:
    """As proof files spell it."""
    return "/".join([f"M{exponent}", *map(str, factors)])


def check_number(exponent: int, factors: tuple[int, ...]) -> None:
    if not 2 <= exponent <= MAX_EXPONENT:
        raise SettingError(f"the exponent must be from 2 to {MAX_EXPONENT:,}")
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
