from fractions import Fraction

import gmpy2
import pytest

from primeowl.engine.gmp import GmpEngine
from primeowl.engine.select.known_answers import WrongAnswerError, check_operations, residue_of, time_squaring


@pytest.mark.parametrize("exponent", [2, 3, 64, 127, 4423, 100_000])
def test_the_reference_engine_passes(exponent):
    check_operations(GmpEngine(exponent))
    assert time_squaring(GmpEngine(exponent), 0.001) > 0


@pytest.mark.parametrize("shift", [0, 1, 9999, 25_000])
def test_a_fractions_residue_is_the_modular_quotient_and_is_dense(shift):
    exponent, fraction = 10_007, Fraction(-(10**30) - 57, 10**31 + 33)
    residue = residue_of(fraction, exponent, shift)
    assert residue == gmpy2.divm(fraction.numerator << shift, fraction.denominator, 2**exponent - 1)
    assert 0.45 < gmpy2.popcount(residue) / exponent < 0.55


def faulty(operation, when=lambda *_: True):
    """An engine that flips one bit after the named operation."""

    def wrong(self, reg, *arguments):
        getattr(GmpEngine, operation)(self, reg, *arguments)
        if when(*arguments):
            self._values[reg] = self._values[reg].bit_flip(2000)

    return type("Faulty", (GmpEngine,), {operation: wrong})(4423)


@pytest.mark.parametrize(
    ("operation", "name"),
    [("set", "writing"), ("copy", "copying"), ("square", "squaring"), ("mul", "multiplication"), ("lucas", "Lucas")],
)
def test_one_wrong_bit_in_any_operation_is_found_and_named(operation, name):
    with pytest.raises(WrongAnswerError, match=name):
        check_operations(faulty(operation))


@pytest.mark.parametrize(("method", "result"), [("res64", 0), ("get", 0), ("roundoff", 0.5)])
def test_a_wrong_reading_is_found(method, result):
    with pytest.raises(WrongAnswerError):
        check_operations(type("Faulty", (GmpEngine,), {method: lambda *_: result})(4423))


def test_a_fault_that_only_long_runs_show_is_found_by_the_timing():
    engine = faulty("square", when=lambda count: count > 3)
    check_operations(engine)
    with pytest.raises(WrongAnswerError, match="long run"):
        time_squaring(engine)
