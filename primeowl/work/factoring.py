"""What a line of any kind can say about P-1 factoring."""

from dataclasses import dataclass

from primeowl.core.config import MAX_B1, MAX_B2
from primeowl.core.errors import SettingError


@dataclass(frozen=True)
class Factoring:
    """What the best bounds depend on."""

    depth: int  # there is no factor of fewer bits
    tests_saved: float  # by a factor


@dataclass(frozen=True)
class Bounds:
    """0 leaves a bound to be chosen. A B2 up to B1 means no stage 2."""

    b1: int = 0
    b2: int = 0

    def __post_init__(self) -> None:
        if self.b1 and not 2 <= self.b1 <= MAX_B1:
            raise SettingError(f"the bound B1 must be from 2 to {MAX_B1:,}")
        if self.b2 and not (1 if self.b1 else 2) <= self.b2 <= MAX_B2:
            raise SettingError(f"the bound B2 must be from 2 to {MAX_B2:,}")

    def __bool__(self) -> bool:
        return bool(self.b1 or self.b2)

    @property
    def prefix(self) -> str:
        """Of a line."""
        given = [f"{name}={bound}" for name, bound in (("B1", self.b1), ("B2", self.b2)) if bound]
        return f"{','.join(given)};" if given else ""
