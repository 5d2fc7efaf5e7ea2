"""The folder of one test, and its record of the assignment that everything in it belongs to."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from primeowl.core.model import Finish
from primeowl.files.checkpoint import Layout
from primeowl.files.saves import read_finish, write_finish
from primeowl.files.text import read_lines
from primeowl.system.atomic import remove, write_atomically

_T = TypeVar("_T")

RECORD_FILE = "assignment.json"
_VERSION = 1
_FINISH = Layout("PRIMEOWL FINISH 1 N=1*2^{p}-1\n", needs_trailer=True)


@dataclass(frozen=True)
class Record:
    line: str = ""  # the assignment; empty in a folder that another program or an earlier primeowl made
    is_done: bool = False  # its result is recorded, and the files are only kept
    token: str = field(default_factory=lambda: secrets.token_hex(6))  # marks the test's files outside this folder
    notes: dict[str, Any] = field(default_factory=dict)  # what its kind of work must remember


class Home:
    def __init__(self, path: Path) -> None:
        """A damaged record counts as none."""
        self.path = path
        self.record = Record()
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            fields = json.loads("".join(read_lines(path / RECORD_FILE)))
            if fields["version"] != _VERSION:  # a later primeowl's, whose test is left alone
                self.record = Record(is_done=True)
            else:
                self.record = Record(
                    str(fields["line"]), bool(fields["is_done"]), str(fields["token"]), dict(fields["notes"])
                )

    @property
    def is_vacant(self) -> bool:
        """Whether no work has been kept in it."""
        names = {path.name for path in self.path.glob("*")}
        return not self.record.notes and names <= {RECORD_FILE, "primeowl.lock"}

    def update(self, **changes: Any) -> None:
        if (record := replace(self.record, **changes)) != self.record:
            write_atomically(self.path / RECORD_FILE, [json.dumps({"version": _VERSION, **asdict(record)}).encode()])
            self.record = record

    def note(self, **notes: Any) -> None:
        self.update(notes=self.record.notes | notes)

    def noted(self, name: str, kind: type[_T]) -> _T | None:
        """A note of another type counts as none."""
        return note if isinstance(note := self.record.notes.get(name), kind) else None

    def noted_list(self, name: str, kind: type[_T]) -> list[_T]:
        return [item for item in self.noted(name, list) or () if isinstance(item, kind)]

    def forget(self) -> None:
        remove(self.path / RECORD_FILE)
        self.record = Record()

    def write_finish(self, finish: Finish, exponent: int, k: int) -> None:
        """Of iteration k, the last."""
        write_finish(self.path / "finished", _FINISH.header.format(p=exponent), finish, exponent, k=k)

    def read_finish(self, exponent: int, k: int) -> Finish | None:
        found = read_finish(self.path / "finished", _FINISH, exponent)
        return found[0] if found and found[1].trailer.get("k", exponent) == k else None

    def drop_finish(self) -> None:
        remove(self.path / "finished")
