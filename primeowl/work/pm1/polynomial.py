"""Stage 2's polynomial, F(X) = the product over j of x**j (X + 1/X) - 1 - x**(2j).

It is the sum of f_i X**i for i from -n to n. As f_-i = f_i, such a polynomial is the list of the spectra of f_0 to f_n.
"""

from collections.abc import Iterator, Sequence

from primeowl.engine.api import Reg, Spectrum
from primeowl.runner.pacer import Pacer

Polynomial = list[Spectrum]


def odd_powers(pacer: Pacer, power: Reg, square: Reg, exponents: Sequence[int]) -> Iterator[None]:
    """Leave each of these rising odd powers in turn in `power`, which starts with the base."""
    pacer.engine.copy(square, power)
    pacer.square(square)
    reached = 1
    for exponent in exponents:
        for _ in range(reached, exponent, 2):
            pacer.mul(power, square)
        reached = exponent
        yield


def expand(pacer: Pacer, x: Reg, offsets: Sequence[int], spare: list[Spectrum]) -> Polynomial:
    """F, by a product tree. It takes its spectra from `spare`, and twice as many for a while."""
    engine = pacer.engine
    with (
        pacer.register() as power,
        pacer.register() as square,
        pacer.register(-1) as minus_one,
        pacer.register() as constant,
        pacer.register() as scratch,
    ):
        engine.copy(power, x)
        powers = odd_powers(pacer, power, square, offsets)

        def next_factor() -> Polynomial:
            next(powers)
            engine.copy(scratch, power)
            pacer.square(scratch)
            engine.copy(constant, minus_one)
            engine.sub(constant, scratch)
            factor = [spare.pop(), spare.pop()]
            engine.prepare(factor[0], constant)
            engine.prepare(factor[1], power)
            return factor

        def next_product(degree: int) -> Polynomial:
            if degree == 1:
                return next_factor()
            lesser, greater = next_product(degree // 2), next_product(degree - degree // 2)
            product = [spare.pop() for _ in range(degree + 1)]
            engine.convolve(product, lesser, [greater[abs(i)] for i in range(1 - len(lesser), len(greater))])
            spare.extend(lesser + greater)
            for coefficient in product:
                pacer.step()
                engine.carry(scratch, coefficient)
                engine.prepare(coefficient, scratch)
            return product

        return next_product(len(offsets))


def weigh(pacer: Pacer, f: Polynomial, r: Reg, spare: Sequence[Spectrum]) -> None:
    """Turn f_i into h_i = f_i r**(n**2 - i**2). From the top down, each weight is the last times an odd power of r."""
    engine, steps = pacer.engine, spare[: len(f) - 1]
    with pacer.register() as weight, pacer.register() as scratch:
        engine.copy(weight, r)
        for step, _ in zip(steps, odd_powers(pacer, weight, scratch, range(1, 2 * len(steps), 2)), strict=True):
            engine.prepare(step, weight)
        engine.set(weight, 1)
        for i in reversed(range(len(steps))):
            pacer.step()
            engine.mul_spectrum(weight, steps[i])
            engine.copy(scratch, weight)
            engine.mul_spectrum(scratch, f[i])
            engine.prepare(f[i], scratch)
