"""What the user's engine options allow, and the refusal of those that cannot work."""

import logging
from collections.abc import Sequence

from primeowl.core.errors import SettingError
from primeowl.device.choice import best_first, named_card
from primeowl.device.discover import Device, find_devices
from primeowl.engine.api import MAX_EXPONENT, EngineOptions
from primeowl.transform.choose import requested_words
from primeowl.transform.target import Path

log = logging.getLogger(__name__)

HOW_TO_GET_A_RUNTIME = (
    "Install your GPU's OpenCL driver or, without a GPU, a CPU runtime: primeowl's `cpu` extra, or pocl."
)

_ARITHMETICS = ("fp64", "int")
_NO_ASM = "NO_ASM"


def check_options(options: EngineOptions) -> None:
    """Refuse, with the cause and the remedy, a setting that cannot work for any exponent."""
    if options.fft is not None:
        requested_words(options.fft)
    if demands_kernels(options):
        allowed_devices(options, find_devices())
    if ignored := sorted(set(options.use) - {_NO_ASM}):
        log.warning("Ignoring -use %s: primeowl tunes itself, and takes only %s.", ",".join(ignored), _NO_ASM)


def check_exponent(exponent: int) -> None:
    if not 2 <= exponent <= MAX_EXPONENT:
        raise SettingError(f"The exponent must be from 2 to {MAX_EXPONENT:,}, not {exponent:,}.")


def demands_kernels(options: EngineOptions) -> bool:
    """Whether gmpy2 would be something other than what the user asked for."""
    named = (options.device, options.pci, options.uid, options.fft)
    return options.arithmetic != "auto" or any(setting is not None for setting in named)


def allowed_devices(options: EngineOptions, devices: Sequence[Device]) -> list[Device]:
    """Best first: the drivers of the card that the user named, or else every usable device."""
    allowed_arithmetics(options)
    named = named_card(devices, options.device, options.pci, options.uid)
    allowed = named or best_first(devices)
    if not allowed and demands_kernels(options):
        raise SettingError(f"-fft and -arith need an OpenCL device, and none is usable. {HOW_TO_GET_A_RUNTIME}")
    if options.arithmetic == "fp64" and not allowed[0].target.has_fp64:
        # Another driver may do for a card that was named by its address, but never another kind of processor.
        peers = [device for device in allowed if device.target.is_gpu == allowed[0].target.is_gpu]
        if options.device is not None or not any(device.target.has_fp64 for device in peers):
            raise SettingError(
                f"-arith fp64 cannot work: {allowed[0]} has no FP64. Leave -arith out, or choose another device from"
                " `primeowl -devices`."
            )
    return allowed


def allowed_arithmetics(options: EngineOptions) -> Sequence[str]:
    if options.arithmetic == "auto":
        return _ARITHMETICS
    if options.arithmetic not in _ARITHMETICS:
        raise SettingError(f"-arith takes auto, fp64 or int, not {options.arithmetic!r}.")
    return (options.arithmetic,)


def allowed_paths(options: EngineOptions) -> Sequence[Path]:
    no_asm = options.use.get(_NO_ASM, "0") != "0"
    return [path for path in Path if not (no_asm and path is Path.VENDOR)]
