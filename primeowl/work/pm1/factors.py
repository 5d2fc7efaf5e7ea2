"""From a stage's last value to factors. It all happens on the host, beside the device's work."""

import math
from collections.abc import Iterator

import gmpy2
import numpy as np
from gmpy2 import mpz
from numpy.typing import NDArray

from primeowl.core.mersenne import modulus
from primeowl.system.background import BackgroundCall
from primeowl.work.line import MAX_FACTOR_DIGITS
from primeowl.work.pm1.stage1 import BASE

_OWN_PROCESS_FROM = 2_000_000  # below this a GCD takes less time than a process takes to start
_SPLITTING_LIMIT = 10**7  # of the primes that are tried: a second or two
_LEAST_SPLITTING_B1 = 10**5  # stage 2 also covers products of two primes, which this takes apart


class FactorSearch(BackgroundCall[tuple[int, ...]]):
    """For the factors that a value shares with what the known factors leave of 2**exponent - 1."""

    def __init__(self, value: mpz, exponent: int, known: tuple[int, ...], b1: int, b2: int) -> None:
        super().__init__("the GCD", find_factors, value, exponent, known, b1, b2, is_short=exponent < _OWN_PROCESS_FROM)


def find_factors(value: mpz, exponent: int, known: tuple[int, ...], b1: int, b2: int) -> tuple[int, ...]:
    divisor = gmpy2.gcd(value, gmpy2.divexact(modulus(exponent), math.prod(known)))
    if divisor == 1:
        return ()
    if gmpy2.num_digits(divisor) > MAX_FACTOR_DIGITS:
        return (int(divisor),)
    b1 = min(max(b1, _LEAST_SPLITTING_B1), _SPLITTING_LIMIT)
    return tuple(sorted(map(int, _split(divisor, 2 * exponent, b1, min(max(b1, b2), _SPLITTING_LIMIT)))))


def _split(number: mpz, power: int, b1: int, b2: int) -> Iterator[mpz]:
    """P-1 again, modulo this small number and a prime at a time, so that its factors come out one by one."""
    while not gmpy2.is_prime(number):
        prime, divisor = _first_divisor(number, power, b1, b2)
        if 1 < divisor < number:
            yield from _split(divisor, power, b1, b2)
            number //= divisor
        elif prime > 1:  # they came out together, so that prime goes first
            power *= prime
        else:
            break
    yield number


def _first_divisor(number: mpz, power: int, b1: int, b2: int) -> tuple[int, mpz]:
    """The first GCD above 1, and the prime that brought it. The prime is 1 if there is none."""
    x, primes = gmpy2.powmod(BASE, power, number), _primes(b2)
    if (divisor := gmpy2.gcd(x - 1, number)) > 1:
        return 1, divisor
    count = int(np.searchsorted(primes, b1, side="right"))
    for prime in primes[:count].tolist():
        reached = prime
        while reached <= b1:
            x, reached = gmpy2.powmod(x, prime, number), reached * prime
            if (divisor := gmpy2.gcd(x - 1, number)) > 1:
                return prime, divisor
    steps: dict[int, mpz] = {}
    y, last = mpz(1), 0
    for prime in primes[count:].tolist():
        gap, last = prime - last, prime
        y = y * (steps.get(gap) or steps.setdefault(gap, gmpy2.powmod(x, gap, number))) % number
        if (divisor := gmpy2.gcd(y - 1, number)) > 1:
            return prime, divisor
    return 1, mpz(1)


def _primes(limit: int) -> NDArray[np.intp]:
    is_prime = np.ones(limit + 1, bool)
    is_prime[:2] = False
    for divisor in range(2, math.isqrt(limit) + 1):
        if is_prime[divisor]:
            is_prime[divisor * divisor :: divisor] = False
    return np.flatnonzero(is_prime)
