"""How many bits a word may hold. docs/engine.md derives these bounds and gives the measurements behind them."""

import math

# Standard deviations between zero and a wrong digit. The Gerbicz check repairs the rare miss; LL has no such net.
_DEVIATIONS, _CAREFUL_DEVIATIONS = 8.5, 11.0

# With b bits a word, round-off has a deviation of 2**(2b) * words**_ERROR_GROWTH * 2**_ERROR_LOG2.
_ERROR_LOG2, _ERROR_GROWTH = -53.72, 0.542


def convolution_log2(words: int) -> float:
    """A square's least favoured output has a deviation of at most 2**(2b + this), for random balanced digits."""
    return math.log2(math.sqrt(2 * words) * 2.25 / 12)


def roundoff_deviation(words: int, exponent: int) -> float:
    return float(2 ** (2 * exponent / words + _ERROR_LOG2) * words**_ERROR_GROWTH)


def max_exponent(arithmetic: str, words: int, *, careful: bool = False, narrow_carries: bool = False) -> int:
    if arithmetic == "int":
        return int(words * (91 - math.log2(_CAREFUL_DEVIATIONS) - convolution_log2(words)) / 2)
    deviations = _CAREFUL_DEVIATIONS if careful else _DEVIATIONS
    bits = math.log2(0.5 / deviations / roundoff_deviation(words, 0)) / 2
    if narrow_carries:
        bits = min(bits, 31 - math.log2(deviations) - convolution_log2(words))
    return int(words * bits)


def min_exponent(words: int) -> int:
    """Below this, two words are too few to absorb a carry."""
    return math.ceil(words * max(math.log2(words) / 2, 8))
