"""What one assignment is given to work with."""

from dataclasses import dataclass
from typing import Protocol

from primeowl.files.home import Home
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.system.atomic import BackgroundWriter


class Earlier(Protocol):
    """Earlier work whose results the host is still working out. A result that makes this work needless raises."""

    def attend(self) -> None:
        """Conclude those that have come."""

    def wait(self) -> None:
        """Until none is left that bears on this work."""


@dataclass(frozen=True)
class Workspace:
    session: Session
    home: Home  # which no other process uses meanwhile
    rig: Rig
    writer: BackgroundWriter
    earlier: Earlier | None = None
