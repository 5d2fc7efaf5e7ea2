"""What a folder still owes to a server, and what holds it up. It reads files only."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from primeowl.core.config import Config
from primeowl.files.places import Places
from primeowl.primenet.state import Attempts, Store, is_delivery, proof_key
from primeowl.queue.homes import Homes
from primeowl.queue.journal import Journal
from primeowl.queue.outbox import Outbox

WAITING, GIVEN_UP, REJECTED, FOREIGN, KEPT = "waiting", "given up", "rejected", "another program's", "kept"


@dataclass(frozen=True)
class Owed:
    name: str
    path: Path
    state: str
    reason: str = ""
    server: str | None = None  # that it is for

    def __str__(self) -> str:
        return f"{self.name} in {self.path}: {self.state}" + (f" ({self.reason})" if self.reason else "")


def owed_results(outbox: Outbox, store: Store) -> Iterator[Owed]:
    for line in outbox.unsent:
        yield Owed(line.name, line.path, *_fate(store, line.key, line.aid))
    for name, path, program in outbox.foreign:
        yield Owed(name, path, FOREIGN, f"primeowl does not speak for {program}: send it with AutoPrimeNet or by hand")


def owed_proofs(outbox: Outbox, store: Store) -> Iterator[Owed]:
    for path, lines in outbox.proofs().items():
        if not lines:
            yield Owed(path.name, path, KEPT, "no result here that primeowl would send names it")
            continue
        with suppress(FileNotFoundError):  # uploaded a moment ago
            yield Owed(path.name, path, *_fate(store, proof_key(path), lines[-1].aid))


def out_of_reach(config: Config) -> Iterator[str]:
    """Results and proofs that are not in the outbox, and may belong there."""
    for paths in Homes(config.folder).paths.values():
        for path in paths:
            with suppress(OSError):
                if Journal(path).exists:
                    yield f"The result or proof of the finished test in {path} is not in its place. Run primeowl again."
    yield from Places(config).gone().values()


def other_business(store: Store) -> Iterator[str]:
    for account in store.accounts:
        for aid in account.returning:
            yield f"{account.server} has yet to be told that the assignment {aid} is given back."
        for key, record in account.attempts.items():
            if record.reason and not is_delivery(key):
                yield f"A request to {account.server} failed ({key}): {record.reason}"


def _fate(store: Store, key: str, aid: str | None) -> tuple[str, str, str]:
    owner, current = store.owner(aid), store.account
    record = current.attempts.get(key) or owner.attempts.get(key) or Attempts()
    state, reason = REJECTED if record.rejected else GIVEN_UP if record.is_given_up else WAITING, record.reason
    if not reason and current.server and current is not owner:
        reason = f"it is for another server than {current.server}: -submit -server {owner.server} sends it"
    return state, reason, owner.server
