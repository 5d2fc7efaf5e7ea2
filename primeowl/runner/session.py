"""What the assignments of one run share."""

from primeowl.core.config import Config
from primeowl.engine.api import EngineSource
from primeowl.system.stop import Stop


class Session:
    def __init__(self, config: Config, source: EngineSource, stop: Stop | None = None, show_bar: bool = False) -> None:
        self.config, self.source, self.stop, self.show_bar = config, source, stop or Stop(), show_bar
        self.iterations_left = config.iterations
        self.inject_at = config.inject_at  # None once the error is injected
