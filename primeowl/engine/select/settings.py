"""What the user's engine options allow, and the refusal of those that cannot work."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from primeowl.core.errors import SettingError
from primeowl.device.choice import best_first, named_card
from primeowl.device.discover import Device, find_devices
from primeowl.engine.api import ARITHMETIC_CHOICES, EngineOptions
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import requested_words
from primeowl.transform.target import CodePath, planned_for

log = logging.getLogger(__name__)

HOW_TO_GET_A_RUNTIME = (
    "Install your GPU's OpenCL driver or, without a GPU, a CPU runtime: primeowl's `cpu` extra, or pocl."
)

_NO_ASM, _PLAN_FOR = "NO_ASM", "PLAN_FOR"


def check_options(options: EngineOptions) -> None:
    """Refuse, with the cause and the remedy, a setting that cannot work for any exponent."""
    if options.fft is not None:
        requested_words(options.fft)
    if demands_kernels(options):
        allowed_devices(options, find_devices())


def note_ignored_keys(options: EngineOptions) -> None:
    if ignored := ",".join(sorted(set(options.use) - {_NO_ASM, _PLAN_FOR})):
        log.warning("Ignoring -use %s: primeowl tunes itself, and takes only %s and %s.", ignored, _NO_ASM, _PLAN_FOR)


def demands_kernels(options: EngineOptions) -> bool:
    """Whether gmpy2 would be something other than what the user asked for."""
    named = (options.device, options.pci, options.uid, options.fft, options.use.get(_PLAN_FOR))
    return options.arithmetic != "auto" or any(setting is not None for setting in named)


def allowed_devices(options: EngineOptions, devices: Sequence[Device]) -> list[Device]:
    """Best first: the drivers of the card that the user named, or else every usable device."""
    needs_fp64 = all(ARITHMETICS[name].uses_fp64 for name in allowed_arithmetics(options))
    named = named_card(devices, options.device, options.pci, options.uid)
    allowed = named or best_first(devices)
    if not allowed and demands_kernels(options):
        raise SettingError(f"-fft, -arith and -use need an OpenCL device, and none is usable. {HOW_TO_GET_A_RUNTIME}")
    if needs_fp64 and not allowed[0].target.has_fp64:
        # Another driver may do for a card that was named by its address, but never another kind of processor.
        peers = [device for device in allowed if device.target.is_gpu == allowed[0].target.is_gpu]
        if options.device is not None or not any(device.target.has_fp64 for device in peers):
            raise SettingError(
                f"-arith fp64 cannot work: {allowed[0]} has no FP64. Leave -arith out, or choose another device from"
                " `primeowl -devices`."
            )
    if _PLAN_FOR in options.use:  # which is said of one card, so no other stands in for it
        return [replace(allowed[0], target=planned_for(allowed[0].target, options.use[_PLAN_FOR]))]
    return allowed


def allowed_arithmetics(options: EngineOptions) -> list[str]:
    if options.arithmetic not in ARITHMETIC_CHOICES:
        raise SettingError(f"-arith takes one of {', '.join(ARITHMETIC_CHOICES)}, not {options.arithmetic!r}.")
    return [
        name
        for name, arithmetic in ARITHMETICS.items()
        if {
            "auto": True,
            "fp64": arithmetic.uses_fp64,
            "nofp64": not arithmetic.uses_fp64,
            "int": not arithmetic.uses_floats,
        }[options.arithmetic]
    ]


def allowed_paths(options: EngineOptions) -> Sequence[CodePath]:
    no_asm = options.use.get(_NO_ASM, "0") != "0"
    return [path for path in CodePath if not (no_asm and path is CodePath.VENDOR)]
