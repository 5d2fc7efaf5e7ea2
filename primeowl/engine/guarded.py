"""An engine for callers outside this package: whatever they do, it is right or raises PrimeowlError."""

import operator
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from gmpy2 import mpz, xmpz

from primeowl.core.errors import ArgumentTypeError, DeviceError, DeviceLostError, SettingError
from primeowl.engine.api import Engine, Reg

# A regular pattern of bits, such as a small fraction's, has more round-off than random ones. It fades as it is squared.
_WATCHED_SQUARINGS = 8
_UNSAFE_ROUNDOFF = 0.42  # an error of 0.58 looks the same; random operands stay under 0.4 in a careful size


def whole_number(value: Any, name: str, *, least: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a whole number, not {type(value).__name__}") from None
    if least is not None and number < least:
        raise SettingError(f"{name} must be at least {least}")
    return number


class Register:
    """No number can be taken for one, nor one for a number."""


class GuardedEngine:
    """Threads take turns, a whole call at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._registers: dict[Register, Reg] = {}
        self._lock, self._process = threading.RLock(), os.getpid()
        self._ended: tuple[type[Exception], str] | None = None  # what any further call raises
        self._worst_roundoff = 0.0
        self._may_have_lost_digits = False
        self.exponent, self.info = engine.exponent, engine.info

    def new(self, value: int | mpz = 0) -> Reg:
        value, register = _value(value), Register()
        with self._call():
            self._registers[register] = self._engine.new(value)
        return cast(Reg, register)

    def free(self, reg: Reg) -> None:
        with self._call(reg):
            self._engine.free(self._registers.pop(cast(Register, reg)))

    def set(self, dst: Reg, value: int | mpz | xmpz) -> None:
        value = _value(value)
        with self._call(dst) as (own,):
            self._engine.set(own, value)

    def get(self, src: Reg) -> mpz:
        with self._call(src, reads=True) as (own,):
            return self._engine.get(own)

    def res64(self, src: Reg) -> int:
        with self._call(src, reads=True) as (own,):
            return self._engine.res64(own)

    def copy(self, dst: Reg, src: Reg) -> None:
        with self._call(dst, src) as own:
            self._engine.copy(*own)

    def square(self, reg: Reg, count: int = 1) -> None:
        count = whole_number(count, "count", least=0)
        with self._call(reg) as (own,):
            for _ in range(watched := min(count, _WATCHED_SQUARINGS)):
                self._engine.square(own)
            self._engine.square(own, count - watched)

    def lucas(self, reg: Reg, count: int, shift: int = 0) -> None:
        count, shift = whole_number(count, "count", least=0), whole_number(shift, "shift")
        with self._call(reg) as (own,):
            self._engine.lucas(own, count, shift % self.exponent)

    def mul(self, dst: Reg, by: Reg) -> None:
        with self._call(dst, by) as own:
            self._engine.mul(*own)

    def corrupt(self, reg: Reg) -> None:
        with self._call(reg) as (own,):
            self._engine.corrupt(own)

    def roundoff(self) -> float:
        with self._call():
            self._note_roundoff()
            worst, self._worst_roundoff = self._worst_roundoff, 0.0
            return worst

    def wait(self) -> None:
        with self._call():
            self._engine.wait()

    def close(self) -> None:
        if os.getpid() == self._process:
            with self._lock:
                ended, self._ended = self._ended, (SettingError, "the engine is closed")
                if ended != self._ended and not (ended and ended[0] is DeviceLostError):  # that call might never end
                    self._engine.close()

    def _note_roundoff(self) -> None:
        self._worst_roundoff = max(self._worst_roundoff, self._engine.roundoff())
        self._may_have_lost_digits |= self._worst_roundoff >= _UNSAFE_ROUNDOFF

    @contextmanager
    def _call(self, *registers: object, reads: bool = False) -> Iterator[list[Reg]]:
        if os.getpid() != self._process:
            raise SettingError("an engine works only in the process that opened it")
        with self._lock:
            if self._ended:
                raise self._ended[0](self._ended[1])
            own = [self._own(register) for register in registers]
            try:
                if reads:
                    self._note_roundoff()
                if reads and self._may_have_lost_digits:
                    raise DeviceError("round-off may have lost digits: these operands need a larger fft")
                yield own
            except BaseException as error:  # Ctrl-C too may come between two passes
                kind = DeviceLostError if isinstance(error, DeviceLostError) else DeviceError
                self._ended = kind, f"the engine's registers are not to be trusted after {error!r}; open another"
                raise

    def _own(self, register: object) -> Reg:
        if not isinstance(register, Register):
            raise ArgumentTypeError(f"expected a register from new(), not {type(register).__name__}")
        if register not in self._registers:
            raise SettingError("this register has been freed, or is another engine's")
        return self._registers[register]


def _value(value: object) -> mpz:
    return mpz(value if isinstance(value, mpz | xmpz) else whole_number(value, "a register's value"))
