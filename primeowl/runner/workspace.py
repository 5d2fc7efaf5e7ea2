"""What one assignment is given to work with."""

from collections.abc import Callable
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
    # The host may still be working out earlier results. These raise if one makes this work needless.
    attend: Callable[[], None] = lambda: None  # concludes those that have come
    await_earlier: Callable[[], None] = lambda: None  # until none is left that bears on this work
