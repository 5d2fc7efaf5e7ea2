"""An engine for callers outside this package: whatever they do, it is right or raises PrimeowlError."""

import operator
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from gmpy2 import mpz, xmpz

from primeowl.core.errors import ArgumentTypeError, DeviceError, DeviceLostError, SettingError
from primeowl.core.model import NO_HEADROOM, Headroom
from primeowl.engine.api import Engine, Reg, Room, Spectrum

# A regular pattern of bits, such as a small fraction's, has more round-off than random ones. It fades as it is squared.
_WATCHED_SQUARINGS = 8
_UNSAFE_ROUNDOFF = 0.42  # an error of 0.58 looks the same; random operands stay under 0.4 in a careful size
_FACTOR, _SUM = "a factor from prepare()", "a sum from convolve()"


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


class SpectrumHandle:
    def __init__(self, own: Spectrum) -> None:
        self.own, self.content = own, "nothing"  # or _FACTOR, or _SUM


class GuardedEngine:
    """Threads take turns, a whole call at a time."""

    def __init__(self, engine: Engine, headroom: Headroom = NO_HEADROOM) -> None:
        self._engine, self._headroom = engine, headroom
        self._spectra: frozenset[SpectrumHandle] = frozenset()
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

    def square_times(self, reg: Reg, multipliers: Sequence[int]) -> None:
        multipliers = [whole_number(one, "a multiplier", least=1) for one in _items(multipliers, "multipliers")]
        if max(multipliers, default=1) > self._headroom.multiplier:
            raise SettingError(f"this engine was opened with multiplier={self._headroom.multiplier}")
        with self._call(reg) as (own,):
            for multiplier in multipliers[:_WATCHED_SQUARINGS]:
                self._engine.square_times(own, [multiplier])
            self._engine.square_times(own, multipliers[_WATCHED_SQUARINGS:])

    def mul(self, dst: Reg, by: Reg) -> None:
        with self._call(dst, by) as own:
            self._engine.mul(*own)

    def add(self, dst: Reg, other: Reg) -> None:
        with self._call(dst, other) as own:
            self._engine.add(*own)

    def sub(self, dst: Reg, other: Reg) -> None:
        with self._call(dst, other) as own:
            self._engine.sub(*own)

    def room(self, registers: int) -> Room:
        registers = whole_number(registers, "registers", least=0)
        with self._call():
            return self._engine.room(registers)

    def new_spectra(self, count: int) -> list[Spectrum]:
        if (count := whole_number(count, "count", least=0)) > (most := self.room(0).spectra):
            raise SettingError(f"the free memory holds {most} spectra")
        with self._call():
            handles = list(map(SpectrumHandle, self._engine.new_spectra(count)))
            self._spectra = frozenset(handles)
        return cast(list[Spectrum], handles)

    def prepare(self, dst: Spectrum, src: Reg) -> None:
        with self._call(src) as (own,):
            self._engine.prepare((handle := self._handle(dst)).own, own)
            handle.content = _FACTOR

    def mul_spectrum(self, dst: Reg, by: Spectrum, keep: Spectrum | None = None) -> None:
        with self._call(dst) as (own,):
            factor, kept = self._handle(by, _FACTOR), None if keep is None else self._handle(keep)
            if kept is factor:
                raise SettingError("keep must be another spectrum than the factor")
            self._engine.mul_spectrum(own, factor.own, kept.own if kept else None)
            if kept:
                kept.content = _FACTOR

    def convolve(self, sums: Sequence[Spectrum], taps: Sequence[Spectrum], values: Sequence[Spectrum]) -> None:
        sums, taps, values = _items(sums, "sums"), _items(taps, "taps"), _items(values, "values")
        with self._call():
            written = list(map(self._handle, sums))
            own_taps, own_values = ([self._handle(one, _FACTOR).own for one in each] for each in (taps, values))
            terms = 2 * len(own_taps) - 1
            length, longest = len(written) + terms - 1, self._engine.room(0).lengths[-1]
            if not (written and own_taps and own_values) or len(set(written)) < len(written):
                raise SettingError("a convolution needs taps, values and sums, and each sum its own spectrum")
            if terms > self._headroom.terms:
                raise SettingError(f"these sums have {terms} terms, and the engine has terms={self._headroom.terms}")
            if length > longest:
                raise SettingError(f"this convolution's length is {length}, and this engine's longest is {longest}")
            self._engine.convolve([handle.own for handle in written], own_taps, own_values[:length])
            for handle in written:
                handle.content = _SUM

    def carry(self, dst: Reg, src: Spectrum) -> None:
        with self._call(dst) as (own,):
            self._engine.carry(own, self._handle(src, _SUM).own)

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
            except SettingError:  # a refusal, before anything has changed
                raise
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

    def _handle(self, spectrum: object, content: str | None = None) -> SpectrumHandle:
        if not isinstance(spectrum, SpectrumHandle):
            raise ArgumentTypeError(f"expected a spectrum from new_spectra(), not {type(spectrum).__name__}")
        if spectrum not in self._spectra:
            raise SettingError("this spectrum has been replaced, or is another engine's")
        if content not in (None, spectrum.content):
            raise SettingError(f"this spectrum holds {spectrum.content}, not {content}")
        return spectrum


def _items(values: object, name: str) -> list[Any]:
    if not isinstance(values, Iterable):
        raise ArgumentTypeError(f"{name} must be a sequence, not {type(values).__name__}")
    return list(values)


def _value(value: object) -> mpz:
    return mpz(value if isinstance(value, mpz | xmpz) else whole_number(value, "a register's value"))
