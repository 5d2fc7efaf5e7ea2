"""-status: a folder's tests, queue and unsent work, from its files alone."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn

import click
from tqdm import tqdm

from primeowl.core.config import Config
from primeowl.core.errors import PrimeowlError
from primeowl.files.disk import free_bytes
from primeowl.files.places import portable
from primeowl.files.text import quoted
from primeowl.primenet.owed import Owed, other_business, out_of_reach, owed_proofs, owed_results
from primeowl.primenet.state import Store
from primeowl.queue.outlook import Entry, Outlook, survey_pool
from primeowl.runner.progress import format_duration
from primeowl.system.stop import Stop

_VERSION = 1  # of the JSON
_WATCH_SECONDS = 2.0
_OLD_LOCK_SECONDS = 600  # AutoPrimeNet holds one across its requests
_BAR_WIDTH = 24
_MOST_ROWS = 20  # of each list on the screen
_LONGEST_SECONDS = 1000 * 365 * 24 * 3600

Json = dict[str, Any]


def show(config: Config, *, as_json: bool) -> bool:
    status = gather(config)
    _print(json.dumps(status, indent=2) if as_json else "\n".join(_lines(status)))
    return True


def watch(config: Config, stop: Stop, *, as_json: bool) -> NoReturn:
    """Until stopped. A terminal shows the latest view; a pipe gets each that differs, in JSON as one line."""
    shown = None
    while True:
        try:
            status = gather(config)
            text = json.dumps(status) if as_json else "\n".join(_lines(status))
        except (PrimeowlError, OSError) as error:  # such as a disk that is away for a moment
            text = json.dumps({"version": _VERSION, "notices": [str(error)]}) if as_json else str(error)
        if text != shown:
            click.clear()
            _print(shown := text)
        stop.sleep(_WATCH_SECONDS)


def gather(config: Config) -> Json:
    outlook, store = Outlook(config), Store(config.folder)
    outbox = outlook.outbox
    notices = [*filter(None, [outbox.autoprimenet_notice()]), *outbox.problems, *out_of_reach(config)]
    try:
        store.load()
    except (PrimeowlError, OSError) as error:
        notices.append(str(error))
    account = store.account
    pool_lines, pool_faults = survey_pool(config)
    begun = [entry for entry in outlook.entries if entry.is_running or entry.k]
    return {
        "version": _VERSION,
        "folder": str(config.folder.absolute()),
        "tests": [_test(entry) for entry in begun],
        "queue": [_assignment(entry) for entry in outlook.entries if not (entry.is_running or entry.k)],
        "cannot_run": [
            {"file": str(line.file), "line": line.number, "text": line.text, "reason": line.reason}
            for line in (*outlook.unrunnable, *pool_faults)
        ],
        "pool_lines": pool_lines,
        "unsent_results": [{"name": result.name, **_fate(result)} for result in owed_results(outbox, store)],
        "proofs": [{"bytes": _file_bytes(proof.path), **_fate(proof)} for proof in owed_proofs(outbox, store)],
        "residue_bytes": sum(entry.disk_bytes for entry in begun),
        "free_bytes": free_bytes(config.residue_folder or config.folder),
        "primenet": {"server": account.server, "user": account.user} if account.is_registered else None,
        "notices": [*notices, *other_business(store), *_old_locks(config)],
    }


def _old_locks(config: Config) -> Iterator[str]:
    """Another program's lock never expires, and a run waits for it."""
    for path in (path for folder in filter(None, (config.folder, config.pool)) for path in folder.glob("*.lck")):
        with suppress(OSError):
            if (age := time.time() - path.stat().st_mtime) > _OLD_LOCK_SECONDS:
                yield f"{path} has been locked for {format_duration(age)}. If no other program is running, delete it."


def _print(text: str) -> None:
    click.echo(text.encode(errors="backslashreplace"))


def _assignment(entry: Entry) -> Json:
    work, left = entry.work, entry.seconds_left
    ends = None if left is None else datetime.now(UTC) + timedelta(seconds=min(left, _LONGEST_SECONDS))
    return {
        "worker": entry.worker,
        "kind": work.kind,
        "exponent": work.exponent,
        "known_factors": [str(factor) for factor in work.factors],
        "aid": work.aid,
        "file": entry.file and str(entry.file),
        "seconds_left": None if left is None else round(left),
        "finishes": ends and ends.isoformat(timespec="seconds"),
    }


def _test(entry: Entry) -> Json:
    pace = entry.seconds_per_iteration
    return _assignment(entry) | {
        "running": entry.is_running,
        "stage": entry.stage and entry.stage.name,
        "iteration": entry.k,
        "percent": round(100 * entry.share_done, 4),
        "us_per_iteration": pace and round(pace * 1e6, 2),
        "errors": entry.errors,
        "device": entry.device or None,
    }


def _fate(item: Owed) -> Json:
    return {"file": str(item.path), "server": item.server, "state": item.state, "reason": item.reason or None}


def _file_bytes(path: Path) -> int:
    with suppress(OSError):  # uploaded a moment ago
        return path.stat().st_size
    return 0


def _lines(status: Json) -> Iterator[str]:
    account = status["primenet"]
    yield status["folder"] + (f", user {account['user']} at {account['server']}" if account else "")
    yield from _section("Tests", [_test_row(test) for test in status["tests"]])
    yield from _section("Queue", [f"{_name(work)}  finishes {_date(work)}" for work in status["queue"]])
    if status["cannot_run"]:
        yield from _section("Cannot run", [_unrunnable_row(line, status["folder"]) for line in status["cannot_run"]])
    if status["pool_lines"] is not None:
        yield f"In the pool: {status['pool_lines']}"
    unsent = [f"{result['name']} in {Path(result['file']).name}: {_why(result)}" for result in status["unsent_results"]]
    yield from _section("Unsent results", unsent)
    proofs = [f"{Path(proof['file']).name}, {_size(proof['bytes'])}: {_why(proof)}" for proof in status["proofs"]]
    yield from _section("Proofs", proofs)
    in_proofs = sum(proof["bytes"] for proof in status["proofs"])
    yield (
        f"Disk: {_size(status['residue_bytes'])} of proof residues, {_size(in_proofs)} of proofs,"
        f" {_size(status['free_bytes'])} free"
    )
    yield from status["notices"]


def _section(title: str, rows: list[str]) -> Iterator[str]:
    yield f"{title}: {len(rows) or 'none'}"
    yield from (f"  {row}" for row in rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield f"  and {len(rows) - _MOST_ROWS} more"


def _test_row(test: Json) -> str:
    filled = int(test["percent"] / 100 * _BAR_WIDTH)
    worker = "" if test["worker"] is None else f"Worker {test['worker']}  "
    facts = [f"{worker}{_name(test)}", f"[{'#' * filled:-<{_BAR_WIDTH}}] {test['percent']:6.2f}%"]
    if test["stage"]:
        facts[-1] += f" of P-1's stage {test['stage'][-1]}"
    if test["us_per_iteration"]:
        facts.append(f"{test['us_per_iteration']:.1f} us/it")
    if test["seconds_left"] is not None:
        facts.append(f"ETA {format_duration(test['seconds_left'])} ({_date(test)})")
    running = f"running on {test['device']}" if test["device"] else "starting"
    facts += [f"{test['errors']} errors", running if test["running"] else "not running"]
    return "  ".join(facts)


def _unrunnable_row(line: Json, folder: str) -> str:
    where = f" line {line['line']}, {quoted(line['text'])}" if line["line"] else ""
    return f"{portable(Path(line['file']).absolute(), Path(folder))}{where}: {line['reason']}"


def _name(work: Json) -> str:
    return f"{work['kind']} M{work['exponent']}{' cofactor' if work['known_factors'] else ''}"


def _date(work: Json) -> str:
    if work["finishes"] is None:
        return "at an unknown date, until a test has shown the speed"
    return f"{datetime.fromisoformat(work['finishes']).astimezone():%Y-%m-%d %H:%M}"


def _why(item: Json) -> str:
    return f"{item['state']} ({item['reason']})" if item["reason"] else str(item["state"])


def _size(count: int) -> str:
    return str(tqdm.format_sizeof(count, "B")) if count else "0B"
