"""A Mersenne primality tester for GIMPS.

>>> import primeowl
>>> primeowl.prp(521).is_prime
True
"""

from importlib import import_module
from typing import TYPE_CHECKING

from primeowl.core.errors import PrimeowlError
from primeowl.core.version import __version__

if TYPE_CHECKING:
    from primeowl.api import ll, open_engine, pm1, prp
    from primeowl.engine.api import Engine, EngineOptions
    from primeowl.work.assignment import Result

__all__ = ["Engine", "EngineOptions", "PrimeowlError", "Result", "__version__", "ll", "open_engine", "pm1", "prp"]


def __getattr__(name: str) -> object:
    """The API is loaded on first use, so that importing one module of the package does not load the rest."""
    if name not in __all__:
        raise AttributeError(f"module 'primeowl' has no attribute {name!r}")
    return getattr(import_module("primeowl.api"), name)


def __dir__() -> list[str]:
    return __all__
