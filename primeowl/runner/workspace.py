"""What one assignment is given to work with."""

from dataclasses import dataclass

from primeowl.files.home import Home
from primeowl.runner.rig import Rig
from primeowl.runner.session import Session
from primeowl.system.atomic import BackgroundWriter


@dataclass(frozen=True)
class Workspace:
    session: Session
    home: Home  # which no other process uses meanwhile
    rig: Rig
    writer: BackgroundWriter
