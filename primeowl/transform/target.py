"""What a plan must know about a device."""

from dataclasses import dataclass, replace
from enum import Enum

from primeowl.core.errors import SettingError

WARP = 32


class CodePath(Enum):
    """How much the kernels ask of a driver, from most to least."""

    VENDOR = "vendor"  # inline assembly; work-groups may wait on one another
    PORTABLE = "NO_ASM"  # OpenCL C 1.2, no waiting
    CONSERVATIVE = "conservative"  # portable, in the simplest shapes


@dataclass(frozen=True)
class Target:
    vendor: str  # "nvidia", "amd" or "other"
    is_gpu: bool
    architecture: str  # "sm_90", "gfx1100", or "" when unknown
    compute_units: int
    max_group: int  # work-items
    local_bytes: int
    memory_bytes: int
    max_buffer_bytes: int
    has_fp64: bool
    vector_doubles: int  # the native SIMD width, in doubles
    has_slow_fp64: bool = False  # at a sixteenth of FP32's rate or less, as on gaming cards
    has_slow_fma: bool = False  # FP32's may be done in software


# Local memory of a multiprocessor. NVIDIA's driver reports 48 KiB, but allows a fixed array nearly this large.
NVIDIA_LOCAL_KIB = {70: 96, 72: 96, 75: 64, 80: 164, 86: 100, 87: 164, 89: 100, 90: 228, 100: 228, 120: 100}
_NVIDIA_FAST_FP64 = (70, 80, 90, 100)


def planned_for(target: Target, architecture: str) -> Target:
    """The same card, with the plans and limits of another architecture. Its own driver still compiles them."""
    wanted, own = nvidia_capability(architecture.lower()), nvidia_capability(target.architecture)
    if wanted not in NVIDIA_LOCAL_KIB:
        known = ", ".join(f"sm_{capability}" for capability in NVIDIA_LOCAL_KIB)
        raise SettingError(f"-use PLAN_FOR takes one of {known}, not {architecture!r}.")
    if target.vendor != "nvidia" or own < min(wanted, 80) or local_kib(own) < local_kib(wanted):
        raise SettingError(f"-use PLAN_FOR={architecture} needs an NVIDIA card with all that {architecture} has.")
    return replace(target, architecture=f"sm_{wanted}", has_slow_fp64=wanted not in _NVIDIA_FAST_FP64)


def local_kib(capability: int) -> int:
    return NVIDIA_LOCAL_KIB.get(capability, 100)


def nvidia_capability(architecture: str) -> int:
    """90 for "sm_90"; 0 for any other vendor's, or an unknown one."""
    number = architecture.removeprefix("sm_")
    return int(number) if number != architecture and number.isdigit() else 0
