"""GIMPS result lines."""

import json
import platform
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from primeowl.core.model import Assignment, ErrorCounts, Kind, ProofInfo, Result
from primeowl.core.version import __version__
from primeowl.system.atomic import append_line
from primeowl.system.locks import locked
from primeowl.system.stop import Stop

_WORK_TYPES = {Kind.PRP: "PRP-3", Kind.LL: "LL", Kind.CERT: "Cert"}
_PORTS = {"linux": 8, "win32": 4, "darwin": 10}


def format_result(result: Result, user: str | None = None, computer: str | None = None) -> str:
    work, errors = result.assignment, result.errors
    fields: dict[str, Any] = {} if work.kind is Kind.CERT else {"status": "P" if result.is_prime else "C"}
    fields |= {"exponent": work.exponent, "worktype": _WORK_TYPES[work.kind]}
    if work.kind is Kind.PRP:
        fields |= {"res64": result.res64, "res2048": result.res2048, "residue-type": 5 if work.factors else 1}
    elif work.kind is Kind.LL:
        fields |= {"res64": result.res64}
    else:
        fields |= {"sha3-hash": result.sha3_hash, "squarings": work.squarings}
    lucas_errors = {"Jacobi": errors.jacobi, "Roundoff": errors.roundoff}
    fields |= {
        "errors": lucas_errors if work.kind is Kind.LL else {"gerbicz": errors.gerbicz},
        "shift-count": result.shift,
        "error-code": errors.code,
    }
    proof = result.proof
    optional = {
        "known-factors": [str(factor) for factor in work.factors],
        "fft-type": result.fft_type,
        "fft-length": result.fft_length,
        "proof": proof and {"version": 2, "power": proof.power, "hashsize": 64, "md5": proof.md5},
        "program": _program(),
        "user": user,
        "computer": computer,
        "aid": work.aid,
        "timestamp": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}",
    }
    return json.dumps(fields | {key: value for key, value in optional.items() if value}, separators=(",", ":"))


def parse_result(line: str) -> Result:
    """Read a line of format_result()'s; ValueError for anything else."""
    try:
        fields = json.loads(line)
        kind = {name: kind for kind, name in _WORK_TYPES.items()}[fields["worktype"]]
        factors = tuple(map(int, fields.get("known-factors", ())))
        proof = fields.get("proof")
        return Result(
            Assignment(kind, int(fields["exponent"]), fields.get("aid"), factors, fields.get("squarings", 0)),
            is_prime=fields.get("status") == "P",
            res64=fields.get("res64", ""),
            res2048=fields.get("res2048", ""),
            sha3_hash=fields.get("sha3-hash", ""),
            shift=fields["shift-count"],
            errors=ErrorCounts(**{name.lower(): count for name, count in fields["errors"].items()}),
            fft_type=fields.get("fft-type", ""),
            fft_length=fields.get("fft-length", 0),
            proof=proof and ProofInfo(proof["power"], proof["md5"]),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not a result line: {error}") from error


def append_result(path: Path, line: str, stop: Stop, *, maybe_there: bool = False) -> None:
    with locked(path, stop):
        if maybe_there and path.exists():
            with path.open("rb") as file:
                if line.encode() in map(bytes.strip, file):
                    return
        append_line(path, line)


def _program() -> dict[str, Any]:
    port = {"port": _PORTS[sys.platform]} if sys.platform in _PORTS else {}
    system = {"os": platform.system(), "version": platform.release(), "architecture": platform.machine()}
    return {"name": "primeowl", "version": __version__, **port, "os": system}
