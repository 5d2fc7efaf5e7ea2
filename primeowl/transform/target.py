"""What a plan must know about a device."""

from dataclasses import dataclass
from enum import Enum


class Path(Enum):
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


def nvidia_capability(architecture: str) -> int:
    """90 for "sm_90"; 0 for any other vendor's, or an unknown one."""
    number = architecture.removeprefix("sm_")
    return int(number) if number != architecture and number.isdigit() else 0
