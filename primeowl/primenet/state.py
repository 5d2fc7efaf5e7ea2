"""primenet.json: this folder's identity on the server, and the business that is not yet settled."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from primeowl.core.errors import SettingError
from primeowl.files.text import BOM, read_lines
from primeowl.queue.outbox import STATE_FILE
from primeowl.system.atomic import write_atomically

VERSION = 1
MOST_FAILURES = 20  # about ten days of them

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 60.0, 24 * 3600.0


def proof_key(path: Path) -> str:
    return f"proof {path.name} {path.stat().st_mtime_ns}"


def pause_after(failures: int, longest: float = _LONGEST_PAUSE_SECONDS) -> float:
    return min(longest, _FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, MOST_FAILURES))


@dataclass
class Attempts:
    """The record of one result, proof, download or return that has been tried."""

    failures: int = 0  # while the server was up
    failed_at: float = 0.0
    reason: str = ""
    rejected: bool = False  # for good

    @property
    def is_given_up(self) -> bool:
        return self.rejected or self.failures >= MOST_FAILURES

    @property
    def is_due(self) -> bool:
        return not self.is_given_up and abs(time.time() - self.failed_at) >= pause_after(self.failures)


@dataclass
class State:
    server: str = ""
    guid: str = ""
    hardware_id: str = ""
    is_registered: bool = False
    user: str = ""  # as the server knows them
    computer: str = ""
    device: str = ""
    options_counter: int = 0
    unanswered: bool = False  # a request for work may have reserved some that never arrived
    next_cert_at: float = 0.0
    returning: list[str] = field(default_factory=list)  # IDs of assignments to give back
    lapsed: list[str] = field(default_factory=list)  # IDs that the server has disowned, of tests that go on
    attempts: dict[str, Attempts] = field(default_factory=dict)


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / STATE_FILE
        self.load()

    def load(self) -> None:
        """A file that cannot be read whole is refused, and never written over."""
        if not self.path.exists():
            self.state = State()
            return
        try:
            fields = json.loads("".join(read_lines(self.path)).removeprefix(BOM))
            if (version := fields.pop("version")) != VERSION:
                raise SettingError(f"{self.path} is of version {version!r}, which needs a later primeowl")
            self.state = State(**_typed(State, fields))
            self.state.attempts = {
                key: Attempts(**_typed(Attempts, record)) for key, record in fields.get("attempts", {}).items()
            }
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise SettingError(
                f"{self.path} is damaged ({error}). Restore it, or delete it to register as a new computer."
            ) from None

    def save(self) -> None:
        write_atomically(self.path, [json.dumps({"version": VERSION, **asdict(self.state)}, indent=2).encode(), b"\n"])


def _typed(record: type, fields: dict[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(record)
    for name, value in fields.items():
        kind = get_origin(hints[name]) or hints[name]
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{name} has the wrong type")
    return fields
