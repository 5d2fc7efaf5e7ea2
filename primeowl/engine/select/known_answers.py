"""Test and time an engine on dense data, at a cost to the host that is only linear in p.

The operands are small fractions. Modulo 2**p - 1 the bits of a / d look random, yet its square is a**2 / d**2,
and turning a fraction into bits takes one short multiplication and one short division.
"""

import random
import time
from fractions import Fraction

import gmpy2
from gmpy2 import mpz

from primeowl.core.errors import DeviceError
from primeowl.core.mersenne import res64
from primeowl.engine.api import Engine, Reg

_FRACTION_BITS = 96


class WrongAnswerError(DeviceError):
    def __init__(self, operation: str) -> None:
        super().__init__(f"{operation} gives a wrong value")


def residue_of(fraction: Fraction, exponent: int, shift: int = 0) -> mpz:
    """fraction * 2**shift modulo 2**p - 1."""
    modulus, denominator = gmpy2.bit_mask(exponent), mpz(fraction.denominator)
    numerator = mpz(fraction.numerator) << shift % exponent
    multiple = -numerator % denominator * gmpy2.invert(modulus % denominator, denominator) % denominator
    return gmpy2.divexact(numerator + (multiple << exponent) - multiple, denominator) % modulus


def check_alive(engine: Engine) -> None:
    """A lost context may take every call until something is read back."""
    reg = engine.new(1)
    if engine.res64(reg) != 1:
        raise WrongAnswerError("writing and reading")
    engine.free(reg)


def check_operations(engine: Engine) -> None:
    """Raise WrongAnswerError unless every operation is right."""
    exponent = engine.exponent
    x, y = _operands(exponent)

    def expect(operation: str, reg: Reg, value: mpz) -> None:
        if engine.get(reg) != value:
            raise WrongAnswerError(operation)
        if engine.res64(reg) != res64(value):
            raise WrongAnswerError(f"res64 after {operation}")

    first, second = engine.new(), engine.new()
    start = residue_of(x, exponent)
    engine.set(first, start)
    engine.copy(second, first)
    expect("writing, copying and reading", second, start)

    engine.square(first, 3)
    expect("squaring", first, residue_of(x**8, exponent))

    engine.mul(second, first)
    expect("multiplication", second, residue_of(x**9, exponent))
    expect("multiplication's second operand", first, residue_of(x**8, exponent))

    shift = 2 * exponent // 5
    engine.set(first, residue_of(y, exponent, shift))
    engine.lucas(first, 2, shift)
    expect("the Lucas-Lehmer step", first, residue_of((y**2 - 2) ** 2 - 2, exponent, 4 * shift))

    if engine.roundoff() >= 0.5:
        raise WrongAnswerError("the round-off watch")
    engine.free(first)
    engine.free(second)


def time_squaring(engine: Engine, run_seconds: float = 0.1) -> float:
    """Seconds per squaring, in the best of three runs. The runs check one another, so long runs are tested too."""
    x, y = _operands(engine.exponent)
    regs = [engine.new(residue_of(x, engine.exponent))]
    count = 2
    seconds = _timed_run(engine, regs[0], count)
    if seconds < 2 * run_seconds:  # otherwise that was timing enough
        while count * seconds < run_seconds / 4:
            count *= 4
            seconds = _timed_run(engine, regs[0], count)
        count = max(count, round(run_seconds / seconds))
        engine.set(regs[0], residue_of(x, engine.exponent))
        regs += [engine.new(residue_of(operand, engine.exponent)) for operand in (y, x * y)]
        seconds = min(_timed_run(engine, reg, count) for reg in regs)
        engine.mul(regs[0], regs[1])
        product = engine.get(regs[2])
        if product == 0 or engine.get(regs[0]) != product:
            raise WrongAnswerError("a long run of squarings")
    for reg in regs:
        engine.free(reg)
    return seconds


def _timed_run(engine: Engine, reg: Reg, count: int) -> float:
    engine.wait()
    started = time.perf_counter()
    engine.square(reg, count)
    engine.wait()
    return (time.perf_counter() - started) / count


def _operands(exponent: int) -> tuple[Fraction, Fraction]:
    """Two fractions, made of primes that do not divide 2**p - 1."""
    generator = random.Random(exponent)
    primes: list[int] = []
    while len(primes) < 4:
        prime = int(gmpy2.next_prime(generator.getrandbits(_FRACTION_BITS)))
        if pow(2, exponent, prime) != 1:
            primes.append(prime)
    return Fraction(*primes[:2]), Fraction(*primes[2:])
