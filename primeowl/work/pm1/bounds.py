"""The bounds that save the most time on a device."""

import bisect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import gmpy2

from primeowl.core.config import MAX_B1, MAX_B2
from primeowl.engine.api import Room
from primeowl.runner.pacer import Pacer
from primeowl.work.factoring import Bounds, Factoring
from primeowl.work.pm1.chance import chance
from primeowl.work.pm1.shape import REGISTERS, Costs

SQUARINGS_PER_B1 = 1.4427 * 1.03  # the bits of E, with the multiplier and the checks
EXPONENTS_PER_B1 = 150  # about, for the bounds that are usually chosen
SIZE_GROWTH = 1.125  # stage 2 usually takes the next size of transform
_PROOF_SHARE = 0.036  # of a test, for its proof and Cert
_TIMING_SECONDS, _MOST_TIMED = 0.03, 256

_STEPS = (10, 12, 15, 18, 22, 26, 32, 38, 46, 56, 68, 82)  # in a decade
_ROUND_NUMBERS = [step * 10**power for power in range(1, 12) for step in _STEPS]
_BEST_DEVICE = Costs(Room(spectra=2000, lengths=(16, 64, 256, 1024), butterfly_cost=0.07), product=1.5)


@dataclass(frozen=True)
class Speed:
    seconds: float  # of a squaring
    product: float  # in squarings


@dataclass(frozen=True)
class Choice:
    b1: int
    b2: int  # B1 for no stage 2
    chance: float
    terms: int  # of stage 2's sums
    stage_2_cost: float  # in squarings
    gain: float  # the squarings that it is expected to save, less its own


def measure(pacer: Pacer) -> Speed:
    engine = pacer.engine
    with pacer.register(gmpy2.mpz_urandomb(gmpy2.random_state(1), engine.exponent)) as a, pacer.register() as b:
        engine.copy(b, a)

        def products(count: int) -> None:
            for _ in range(count // 2):
                engine.mul(a, b)
                engine.mul(b, a)

        def seconds_each(run: Callable[[int], None], count: int = 2) -> float:
            pacer.step()
            engine.wait()
            started = time.perf_counter()
            run(count)
            engine.wait()
            seconds = time.perf_counter() - started
            if count == 2 or (seconds < _TIMING_SECONDS and count < _MOST_TIMED):  # the first run may have to compile
                return seconds_each(run, 4 * count if seconds < _TIMING_SECONDS else count + 2)
            return seconds / count

        squaring = seconds_each(lambda count: engine.square(a, count))
        return Speed(squaring, min(max(seconds_each(products) / squaring, 1.0), 3.0))


def costs_on(pacer: Pacer, speed: Speed, share: float) -> Costs:
    """With that share of the engine's free memory."""
    room = pacer.engine.room(REGISTERS)
    return Costs(replace(room, spectra=int(room.spectra * share)), speed.product)


def worth(exponent: int, wish: Factoring) -> float:
    """Of a factor, in squarings."""
    return (wish.tests_saved + _PROOF_SHARE) * exponent


def choose(exponent: int, wish: Factoring, asked: Bounds, costs: Costs, low: int = 0) -> Choice:
    """Fill in the bounds that were not asked for. Stage 2 goes on from `low`, if that is above B1."""

    def priced(b1: int, b2: int) -> Choice:
        cheapest = costs.cheapest(b1, max(b1, low), b2) if b2 > max(b1, low) else None
        b2, terms, cost = (b2, cheapest[1].terms, cheapest[0] * SIZE_GROWTH) if cheapest else (b1, 1, 0.0)
        odds = chance(exponent, wish.depth, b1, b2)
        return Choice(b1, b2, odds, terms, cost, odds * worth(exponent, wish) - b1 * SQUARINGS_PER_B1 - cost)

    def with_best_b2(b1: int) -> Choice:
        if asked.b2:
            return priced(b1, asked.b2)
        both = _peak([b2 for b2 in _ROUND_NUMBERS if 2 * b1 <= b2 <= min(5000 * b1, MAX_B2)], lambda b2: priced(b1, b2))
        return max(priced(b1, b1), both, key=lambda choice: choice.gain)

    if asked.b1:
        return with_best_b2(asked.b1)
    most = min(MAX_B1, asked.b2 or MAX_B1, max(exponent, _ROUND_NUMBERS[0]))
    return _peak([b1 for b1 in _ROUND_NUMBERS if b1 <= most] or [most], with_best_b2)


def can_pay(exponent: int, wish: Factoring) -> bool:
    """Whether any bounds save time, on the best of devices."""
    return choose(exponent, wish, Bounds(), _BEST_DEVICE).gain > 0


def _peak(bounds: Sequence[int], priced: Callable[[int], Choice]) -> Choice:
    """The gain rises and then falls."""
    falls = bisect.bisect(
        range(len(bounds) - 1), 0, key=lambda at: priced(bounds[at]).gain > priced(bounds[at + 1]).gain
    )
    return priced(bounds[falls])
