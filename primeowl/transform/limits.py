"""How many bits a word may hold. docs/engine.md derives these bounds and gives the measurements behind them."""

import math
from statistics import NormalDist

# Round-off's tail is that of a normal distribution over the words that have the least weights. With b bits a word,
# its deviation is 2**(2b + _ERROR_LOG2) * words**_ERROR_GROWTH.
_ERROR_LOG2, _ERROR_GROWTH, _TAIL_SHARE = -53.1, 0.53, 1 / 40
# That a test at the very top of a size meets one error, and so moves to the next size.
_CHANCE_OF_A_MOVE = 0.02
# The Gerbicz check finds a wrong digit. LL has no such net, so it stops short of one.
_ROUNDOFF, _CAREFUL_ROUNDOFF = 0.5, 0.4
_TYPICAL_BITS = 19

# Standard deviations between zero and an overflow.
_DEVIATIONS, _CAREFUL_DEVIATIONS = 8.5, 11.0


def convolution_log2(words: int) -> float:
    """A square's least favoured output has a deviation of at most 2**(2b + this), for random balanced digits."""
    return math.log2(math.sqrt(2 * words) * 2.25 / 12)


def max_exponent(arithmetic: str, words: int, *, careful: bool = False, narrow_carries: bool = False) -> int:
    if arithmetic == "int":
        return int(words * (91 - math.log2(_CAREFUL_DEVIATIONS) - convolution_log2(words)) / 2)
    roundings = _TYPICAL_BITS * words * words * _TAIL_SHARE
    deviation = (_CAREFUL_ROUNDOFF if careful else _ROUNDOFF) / -NormalDist().inv_cdf(_CHANCE_OF_A_MOVE / roundings / 2)
    bits = (math.log2(deviation / words**_ERROR_GROWTH) - _ERROR_LOG2) / 2
    if narrow_carries:
        bits = min(bits, 31 - math.log2(_CAREFUL_DEVIATIONS if careful else _DEVIATIONS) - convolution_log2(words))
    return int(words * bits)


def min_exponent(words: int) -> int:
    """Below this, two words are too few to absorb a carry."""
    return math.ceil(words * max(math.log2(words) / 2, 8))
