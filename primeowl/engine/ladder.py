"""Open the best engine that can be trusted."""

from primeowl.engine.api import MAX_EXPONENT, Engine, EngineOptions
from primeowl.engine.gmp import GmpEngine
from primeowl.errors import SettingError


def check_options(options: EngineOptions) -> None:
    """Refuse settings that cannot work."""
    if options.arithmetic not in ("auto", "fp64", "int"):
        raise SettingError(f"-arith takes auto, fp64 or int, not {options.arithmetic!r}.")


class Ladder:
    def __init__(self, options: EngineOptions) -> None:
        self._options = options

    def open(self, exponent: int, *, squarings: int, careful: bool = False, min_words: int = 0) -> Engine:
        if not 2 <= exponent <= MAX_EXPONENT:
            raise SettingError(f"Exponents run from 2 to {MAX_EXPONENT:,}; {exponent:,} is outside that range.")
        return GmpEngine(exponent)

    def demote(self, engine: Engine, reason: str) -> bool:
        return False
