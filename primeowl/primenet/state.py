"""primenet.json: this folder's identity on each server that it has met, and the business that is not yet settled."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from primeowl.core.errors import BlockedError, SettingError
from primeowl.files.text import read_lines
from primeowl.queue.outbox import STATE_FILE
from primeowl.system.atomic import write_atomically

PRIMENET = "https://www.mersenne.org/"
VERSION = 2
MOST_FAILURES = 20  # about ten days of them

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 60.0, 24 * 3600.0


def proof_key(path: Path) -> str:
    return f"proof {path.name} {path.stat().st_mtime_ns}"


def is_delivery(key: str) -> bool:
    """Whether these attempts are a result's or a proof's."""
    return key.startswith(("result ", "proof "))


def pause_after(failures: int, longest: float = _LONGEST_PAUSE_SECONDS) -> float:
    return min(longest, _FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, MOST_FAILURES))


@dataclass
class Attempts:
    """The record of one result, proof, download, reservation or return that has been tried."""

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
class Account:
    """The folder's dealings with one server."""

    server: str = ""
    guid: str = ""
    hardware_id: str = ""
    is_registered: bool = False
    user: str = ""  # as the server knows them
    computer: str = ""
    device: str = ""
    options_counter: int = 0
    next_cert_at: float = 0.0

    workers: int = 0  # the most that have asked for work
    unanswered: bool = False  # a request for work may have reserved some that never arrived
    assigned: list[str] = field(default_factory=list)  # IDs that came from this server, until their work is delivered
    arriving: str = ""  # the one of them whose line may not be written yet
    has_unlisted: bool = False  # it may have assigned more, under version 1
    is_home: bool = False  # work of unknown origin is this server's, and not PrimeNet's
    returning: list[str] = field(default_factory=list)  # IDs of assignments to give back
    lapsed: list[str] = field(default_factory=list)  # IDs that the server has disowned, of tests that go on

    attempts: dict[str, Attempts] = field(default_factory=dict)
    in_doubt: list[str] = field(default_factory=list)  # keys of results that it may have taken without a word
    copies: list[str] = field(default_factory=list)  # keys of results and proofs that it took, which are another's

    def settle(self, aid: str | None) -> None:
        """Forget an assignment whose result and proof the server has."""
        self.assigned = [other for other in self.assigned if other != aid]


class Store:
    """The account in use stands at the top of the file, and the rest under "others"."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / STATE_FILE
        self.accounts = [Account()]

    def load(self) -> None:
        """A file that cannot be read whole is refused, and never written over."""
        if not self.path.exists():
            if self.account.is_registered:  # a mount point stays when its disk has gone
                raise BlockedError(f"{self.path} has gone. If that is meant, start primeowl again")
            self.accounts = [Account()]
            return
        try:
            fields = json.loads("".join(read_lines(self.path)))
            if (version := fields.pop("version")) not in (1, VERSION):
                raise SettingError(f"{self.path} is of version {version!r}, which needs a later primeowl")
            others = fields.pop("others", [])
            self.accounts = [_account(fields), *map(_account, others)]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise SettingError(
                f"{self.path} is damaged ({error}). Restore it, or delete it to register as a new computer."
            ) from None
        if version == 1:
            _upgrade(self.account)

    def save(self) -> None:
        others = [asdict(other) for other in self.accounts[1:] if other != Account(other.server)]
        text = json.dumps({"version": VERSION, **asdict(self.account), "others": others}, indent=2)
        write_atomically(self.path, [text.encode(), b"\n"])

    @property
    def account(self) -> Account:
        return self.accounts[0]

    def switch_to(self, server: str) -> None:
        last, chosen = self.account, self.account_at(server)
        self.accounts.sort(key=lambda account: account is not chosen)
        if last.server and last is not chosen:
            for account in self.accounts:
                account.is_home &= server != PRIMENET
            self.save()

    def owner(self, aid: str | None) -> Account:
        """The server that this work is for, whose word alone settles it."""
        claims = [account for account in self.accounts if aid in account.assigned]
        claims += [account for account in self.accounts if account.is_home]
        return claims[0] if claims else self.account_at(PRIMENET)

    def account_at(self, server: str) -> Account:
        if all(account.server != server for account in self.accounts):
            self.accounts.append(Account(server))
        return next(account for account in self.accounts if account.server == server)


def _upgrade(account: Account) -> None:
    """Version 1 knew one server, which all of the folder's work was for."""
    account.is_home = account.server not in ("", PRIMENET)
    account.has_unlisted = account.is_registered
    for key, record in account.attempts.items():
        if key.startswith("result ") and not record.reason.startswith("PrimeNet error "):
            account.in_doubt.append(key)
        elif key.startswith("result ") and record.reason.startswith("PrimeNet error 43 "):  # it can go without its ID
            record.rejected, record.failures = False, 0


def _account(fields: dict[str, Any]) -> Account:
    account = Account(**_typed(Account, fields))
    account.attempts = {key: Attempts(**_typed(Attempts, record)) for key, record in fields.get("attempts", {}).items()}
    return account


def _typed(record: type, fields: dict[str, Any]) -> dict[str, Any]:
    hints = get_type_hints(record)
    for name, value in fields.items():
        kind = get_origin(hints[name]) or hints[name]
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{name} has the wrong type")
    return fields
