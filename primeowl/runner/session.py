"""What the assignments of one run share."""

from dataclasses import dataclass, field

from primeowl.core.config import Config
from primeowl.engine.api import EngineSource
from primeowl.system.stop import Stop


@dataclass
class Session:
    config: Config
    source: EngineSource
    stop: Stop = field(default_factory=Stop)
    show_bar: bool = False
    iterations_left: int | None = field(init=False)
    inject_at: int | None = field(init=False)  # None once the error is injected

    def __post_init__(self) -> None:
        self.iterations_left = self.config.iterations
        self.inject_at = self.config.inject_at
