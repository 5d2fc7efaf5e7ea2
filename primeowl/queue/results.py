"""GIMPS result lines."""

import json
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.model import ErrorCounts, ProofInfo
from primeowl.core.version import __version__
from primeowl.files.places import Places
from primeowl.files.text import append_line, read_lines, trimmed
from primeowl.system.locks import locked
from primeowl.system.stop import Stop
from primeowl.work.assignment import Result
from primeowl.work.kinds import KINDS

_KINDS = {kind.worktype: kind for kind in KINDS}
_PORTS = {"linux": 8, "win32": 4, "darwin": 10}
_FINISHED = "finished.txt"  # in a pool
_RESULTS_FILE = re.compile(r"results(-[0-9]+)?\.txt")


def results_path(config: Config, work_file: Path | None = None) -> Path:
    """Where the results of a work file go. AutoPrimeNet in a pool looks for them there, beside the proofs."""
    if config.results:
        return config.results
    if config.pool and (config.pool / "prime.ini").exists() and not (config.folder / "prime.ini").exists():
        names = ("results.txt", "results-0.txt")
        return next(filter(Path.exists, (config.pool / name for name in names)), config.pool / names[0])
    return config.folder / (work_file.name.replace("worktodo", "results") if work_file else "results.txt")


def results_files(config: Config) -> list[Path]:
    """Every file that results are written to."""
    places = Places(config)
    return [path for path in _records(places) if path in places.results or _RESULTS_FILE.fullmatch(path.name)]


def recorded_results(config: Config, exponent: int | None = None) -> Iterator[tuple[str, Result, Path]]:
    """Each result's line and file, whoever wrote it. Those that were sent count, in case their file is emptied."""
    wanted = str(exponent or "")
    for path in _records(Places(config)):
        with suppress(OSError, SettingError):
            for text in (trimmed(line) for line in read_lines(path) if wanted in line):
                with suppress(ValueError):
                    if exponent in (None, (result := parse_result(text)).assignment.exponent):
                        yield text, result, path


def format_result(result: Result, user: str | None = None, computer: str | None = None) -> str:
    work, own, proof = result.assignment, result.fields, result.proof
    fields = {"status": own["status"]} if "status" in own else {}
    fields |= {"exponent": work.exponent, "worktype": work.worktype, **own}
    fields |= {"shift-count": result.shift, "error-code": result.errors.code}
    optional = {
        "known-factors": [str(factor) for factor in work.factors],
        "fft-type": result.fft_type,
        "fft-length": result.fft_length,
        "proof": proof and {"version": 2, "power": proof.power, "hashsize": proof.hash_bits, "md5": proof.md5},
        "program": _program(),
        "user": user,
        "computer": computer,
        "aid": work.aid,
        "timestamp": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}",
    }
    return _dumps(fields | {key: value for key, value in optional.items() if value})


def with_id(line: str, aid: str) -> str:
    return _dumps(json.loads(line) | {"aid": aid})


def parse_result(line: str) -> Result:
    """Read a line of any program's, for a kind of work that primeowl does; ValueError for anything else."""
    try:
        fields = json.loads(line)
        aid, factors = fields.get("aid", "").upper(), tuple(map(int, fields.get("known-factors", ())))
        work = _KINDS[fields["worktype"]](int(fields["exponent"]), None if aid in ("", "0", "N/A") else aid, factors)
        counts = {name.lower(): count for name, count in fields.get("errors", {}).items()}
        if proof := fields.get("proof") or None:
            proof = ProofInfo(int(proof["power"]), proof["md5"].lower(), int(proof.get("hashsize", 64)))
        return work.read_result(
            fields,
            is_prime=fields.get("status") == "P",
            res64=str(fields.get("res64", "")),
            res2048=str(fields.get("res2048", "")),
            shift=int(fields.get("shift-count", 0)),
            errors=ErrorCounts(**{name: int(counts.get(name, 0)) for name in vars(ErrorCounts())}),
            fft_type=str(fields.get("fft-type", "")),
            fft_length=int(fields.get("fft-length", 0)),
            proof=proof,
        )
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not a result line: {error}") from error


def append_result(path: Path, line: str, stop: Stop) -> None:
    with locked(path, stop):
        append_line(path, line)


def tell_pool(pool: Path, line: str, stop: Stop) -> None:
    """Its other machines cannot see this folder's results, and would do a line again that an editor brings back."""
    with suppress(OSError):
        append_result(pool / _FINISHED, line, stop)


def _records(places: Places) -> list[Path]:
    found = (path for folder in places.folders for path in sorted(folder.glob("results*.txt")))
    return list(dict.fromkeys((*places.results, *found, *(pool / _FINISHED for pool in places.pools))))


def _dumps(fields: dict[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _program() -> dict[str, Any]:
    port = {"port": _PORTS[sys.platform]} if sys.platform in _PORTS else {}
    system = {"os": platform.system(), "version": platform.release(), "architecture": platform.machine()}
    return {"name": "primeowl", "version": __version__, **port, "os": system}
