"""From an exponent, or the user's -fft, to the plans worth trying."""

import re
from dataclasses import replace

from primeowl.core.errors import SettingError
from primeowl.core.model import NO_HEADROOM, Headroom
from primeowl.transform import cpu_shapes, gpu_shapes
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.plan import Plan, size_name
from primeowl.transform.target import CodePath, Target

_FEW, _MANY = 4, 12  # plans of one size
_NEXT_SIZE_SLACK = 1.15  # a slightly larger size with simpler factors can be the faster one
_SLOW_FP64_COST = 12  # at 1/64 of the rate, where a third of the time went on it
_SLOW_FMA_COST = 2  # puts the integers first, and leaves FP32 its turn in tuning
_ODD_FACTOR_COST = 1 / 70  # dearer butterflies, and groups that load the schedulers unevenly

_NUMBER = r"(\d{1,9}(?:\.\d{1,10})?)([KM]?)"


class UnsuitableSizeError(SettingError):
    def __init__(self, fft: str, exponent: int, smallest: int | None) -> None:
        advice = f"the smallest that does is {size_name(smallest)}" if smallest else "leave -fft out"
        super().__init__(f"-fft {fft} does not suit the exponent {exponent}; {advice}.")
        self.smallest = smallest  # words


def estimate(plan: Plan, target: Target) -> float:
    """Rough microseconds a squaring, for comparing the arithmetics on one device."""
    slowness = _SLOW_FP64_COST if plan.traits.uses_fp64 and target.has_slow_fp64 else 1
    slowness *= _SLOW_FMA_COST if plan.traits.uses_floats and not plan.traits.uses_fp64 and target.has_slow_fma else 1
    slowness *= 2 if plan.path is CodePath.CONSERVATIVE else 1
    return plan.words / 2**20 * plan.traits.cost * slowness * (1 + plan.transform.odd_part * _ODD_FACTOR_COST)


def candidates(
    target: Target,
    exponent: int,
    *,
    arithmetic: str,
    path: CodePath,
    careful: bool = False,
    min_words: int = 0,
    fft: str | None = None,
    wide: bool = False,
    headroom: Headroom = NO_HEADROOM,
) -> list[Plan]:
    """Likeliest fastest first; none where the kernels do not apply. `fft` yields to `min_words` and `headroom`."""
    traits = ARITHMETICS[arithmetic]
    if (traits.uses_fp64 and not target.has_fp64) or (
        path is CodePath.VENDOR and not gpu_shapes.has_vendor_path(target)
    ):
        return []

    def holds(words: int) -> bool:
        most = traits.max_exponent(words, careful=careful, headroom=headroom)
        return words >= min_words and traits.min_exponent(words, headroom) <= exponent <= most

    def plans_of(words: int) -> list[Plan]:
        narrow = exponent <= traits.max_exponent(words, careful=careful, narrow_carries=True, headroom=headroom)
        if cpu_shapes.applies(target, arithmetic, path):
            return [replace(plan, narrow_carries=narrow) for plan in cpu_shapes.plans(target, words)]
        plans = gpu_shapes.plans(target, arithmetic, path, words, narrow)
        # Partitions only serve runs of squarings, and their padding would take memory from the spectra.
        return [plan for plan in plans if not (plan.layout.partitioned and headroom.terms > 1)]

    usable = [words for words in traits.sizes if holds(words)]
    if fft is not None and headroom != NO_HEADROOM:
        plain = candidates(target, exponent, arithmetic=arithmetic, path=path, careful=careful, fft=fft)
        fft = fft if plain and plain[0].words in usable else None
    if fft is not None and (asked := requested_words(fft)) >= min_words:
        words = next((words for words in traits.sizes if words >= asked), 0)
        if words not in usable:
            raise UnsuitableSizeError(fft, exponent, usable[0] if usable else None)
        plans = plans_of(words)
        return [plan for plan in plans if plan.spec.lower() == fft.lower()] or plans[: _MANY if wide else _FEW]

    found: list[Plan] = []
    for words in usable:
        if found and words > found[0].words * _NEXT_SIZE_SLACK:
            break
        plans = plans_of(words)
        if not found:
            found += plans[: _MANY if wide else _FEW]
        elif wide or (plans and plans[0].transform.odd_part < found[0].transform.odd_part):
            found += plans[: _FEW if wide else 1]
    return found if path is not CodePath.CONSERVATIVE else found[:1]


def requested_words(fft: str) -> int:
    """The size in a plan's name (4M:...), a bare size (6.5M), or PRPLL's [type:]width:middle:height[:variant]."""

    def number(text: str) -> int:
        if match := re.fullmatch(_NUMBER, text.strip().upper()):
            return round(float(match[1]) * {"": 1, "K": 1 << 10, "M": 1 << 20}[match[2]])
        raise SettingError(f"-fft takes a size such as 4M or 7.5M, or the name of a plan, not {fft!r}.")

    fields = re.split("[,-]", fft)[0].split(":")  # of PRPLL's lists and ranges, the first
    if len(fields) == 1 or "/" in fft:
        return number(fields[0])
    shape = [number(field) for field in fields]
    if shape[0] < 256:
        del shape[0]
    if len(shape) < 3:
        return number(fft)
    return 2 * shape[0] * shape[1] * shape[2]
