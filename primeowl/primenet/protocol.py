"""PrimeNet's v5 requests and replies, as pure functions. Whatever the server sends is checked here."""

import json
import re
from dataclasses import dataclass
from enum import IntEnum

from primeowl.core.errors import ServerError, SettingError
from primeowl.files.text import quoted
from primeowl.queue.outbox import EXPONENT_LIMIT, ResultLine
from primeowl.queue.outlook import Entry
from primeowl.queue.worklines import parse_line
from primeowl.work.assignment import Assignment
from primeowl.work.kinds import KINDS
from primeowl.work.primenet import Fields, Params

CHECK_IN_SECONDS = 6 * 3600
LONGEST_NAME = 20  # of a user or a computer
_MOST_PERCENT = 99.9999  # 100 is said by a result
_UNKNOWN_ETA_SECONDS = 7 * 24 * 3600
_LONGEST_ETA_SECONDS = 2**31 - 1
_STAGE_2_MIB = 6144  # for P-1, as on a modest GPU: the server withholds that work from those with little
_MOST_ASSIGNMENTS = 1000  # of one worker


class UnheardError(ServerError):
    """The request did not get through, so the server has not acted on it."""


class Code(IntEnum):
    SUCCESS = 0
    SERVER_BUSY = 3
    BAD_VERSION = 4
    BAD_TRANSACTION = 5
    BAD_PARAMETER = 7
    ACCESS_DENIED = 9
    DATABASE_FAULT = 11
    DATABASE_FULL_OR_BROKEN = 13
    BAD_USER = 21
    COMPUTER_NOT_REGISTERED = 30
    OBSOLETE_CLIENT = 31
    STALE_COMPUTER_DATA = 32
    COMPUTER_IDENTITY_MISMATCH = 33
    CONFIGURATION_MISMATCH = 34
    NO_ASSIGNMENT = 40
    UNKNOWN_ASSIGNMENT = 43
    BAD_ASSIGNMENT_TYPE = 44
    BAD_RESULT_TYPE = 45
    BAD_WORK_TYPE = 46
    WORK_NO_LONGER_NEEDED = 47
    BAD_RESIDUE = 48


BUSY = {Code.SERVER_BUSY, Code.DATABASE_FAULT, Code.DATABASE_FULL_OR_BROKEN}
CLIENT_FAULTS = {Code.BAD_VERSION, Code.BAD_TRANSACTION, Code.BAD_PARAMETER}
DENIALS = {Code.ACCESS_DENIED, Code.BAD_USER, Code.OBSOLETE_CLIENT, Code.COMPUTER_IDENTITY_MISMATCH}
REGISTER_AGAIN = {Code.COMPUTER_NOT_REGISTERED, Code.STALE_COMPUTER_DATA, Code.CONFIGURATION_MISMATCH}
NOT_RESERVED = {Code.UNKNOWN_ASSIGNMENT, Code.WORK_NO_LONGER_NEEDED}
FINAL = {code for code in Code if code >= Code.NO_ASSIGNMENT}

_NAMES = {code.value: code.name.lower().replace("_", " ") for code in Code}
_ADVICE: dict[int, str] = dict.fromkeys(CLIENT_FAULTS, "This is likely a fault of primeowl's; please report it") | {
    Code.ACCESS_DENIED: "Check the account at mersenne.org",
    Code.BAD_USER: "Check -user: it takes the login name of an account at mersenne.org",
    Code.OBSOLETE_CLIENT: "Update primeowl",
    Code.COMPUTER_IDENTITY_MISMATCH: "If this folder was copied from another computer, delete its primenet.json",
}


@dataclass(frozen=True)
class Reply(Fields):
    code: int
    detail: str

    def __str__(self) -> str:
        advice = f". {_ADVICE[self.code]}" if self.code in _ADVICE else ""
        return f"PrimeNet error {self.code} ({_NAMES.get(self.code, 'unknown')}): {self.detail}{advice}"

    def require(self) -> "Reply":
        if self.code != Code.SUCCESS:
            raise ServerError(str(self))
        return self


def plain(text: object) -> str:
    """The server's words as one short line that cannot drive a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in str(text)[:400]).split())


def signed(params: Params, guid: str) -> Params:
    """The signature is the placeholder of a client that PrimeNet does not trust, as all but Prime95 are."""
    return {"px": "GIMPS", "v": "0.95", "t": params["t"], "g": guid, **params, "ss": 19191919, "sh": "ABCD" * 8}


def parse_reply(body: bytes) -> Reply:
    text, end, _ = body.decode(errors="replace").partition("\n==END==")
    pairs = (line.partition("=") for line in text.split("\n"))
    fields = {key: value.strip() for key, equals, value in pairs if equals}
    if not (end and re.fullmatch("[0-9]{1,4}", fields.get("pnErrorResult", "")) and "pnErrorDetail" in fields):
        raise ServerError(f"the reply is not PrimeNet's: {quoted(text)}")
    return Reply(fields, int(fields["pnErrorResult"]), plain(fields["pnErrorDetail"]))


def read_options() -> Params:
    return {"t": "po", "c": ""}


def set_options(preference: int, workers: int, days: float) -> Params:
    memory: Params = {"DayMemory": _STAGE_2_MIB, "NightMemory": _STAGE_2_MIB}
    return read_options() | {"w": preference, "nw": workers, "DaysOfWork": max(1, round(days))} | memory


def get_work(worker: int, disk_bytes: int, least: int | None, greatest: int | None, cert_percent: int = 0) -> Params:
    wishes = {"disk": disk_bytes and f"{disk_bytes / 2**30:f}", "min": least, "max": greatest, "cert": cert_percent}
    return {"t": "ga", "c": worker, **{name: value for name, value in wishes.items() if value}}


def reserve(worker: int, exponent: int, own: Params) -> Params:
    return {"t": "ra", "c": worker, "n": exponent, **own}


def recover(worker: int, index: int) -> Params:
    """Index 0 asks how many assignments the worker has."""
    return {"t": "ga", "c": worker, "a": index}


def recovered_count(reply: Reply) -> int:
    if not 0 <= (count := reply.number("a")) <= _MOST_ASSIGNMENTS:
        raise ServerError(f"the reply counts {count} assignments")
    return count


def give_back(aid: str) -> Params:
    return {"t": "au", "k": aid}


def ping() -> Params:
    return {"t": "ps", "q": 1}


def progress(entry: Entry) -> Params:
    left = _UNKNOWN_ETA_SECONDS if entry.seconds_left is None else entry.seconds_left
    return {
        "t": "ap",
        "k": str(entry.work.aid),
        "c": entry.worker or 0,
        "p": f"{min(100 * entry.share_done, _MOST_PERCENT):.4f}",
        "d": CHECK_IN_SECONDS,
        "e": min(round(left), _LONGEST_ETA_SECONDS),
        **({"stage": entry.stage.name if entry.stage else entry.work.kind.upper()} if entry.k else {}),
        **({"fftlen": entry.words} if entry.words else {}),
    }


def report(line: ResultLine, user: str, computer: str, *, with_id: bool = True, is_last: bool = True) -> Params:
    result, fields = line.result, json.loads(line.text)
    work = result.assignment
    names = {"user": fields.get("user", user), "computer": fields.get("computer", computer)}
    fields |= {key: str(name)[:LONGEST_NAME] for key, name in names.items() if name}
    if not with_id:
        del fields["aid"]
    params: Params = {
        "t": "ar",
        "k": fields.get("aid") or 0,
        "m": json.dumps(fields, separators=(",", ":")),
        "n": work.exponent,
        "d": int(is_last),
        "sc": result.shift,
        "ec": fields.get("error-code", result.errors.code),
    }
    if result.fft_length:
        params["fftlen"] = result.fft_length
    return params | result.report()


def work_line(reply: Reply) -> tuple[str, Assignment]:
    """The line for an assignment, made only of numbers and hex digits. A ServerError if primeowl cannot do it."""
    work_type, exponent = reply.number("w"), reply.number("n")
    kind = next((kind for kind in KINDS if work_type in kind.work_types), None)
    if kind is None or exponent >= EXPONENT_LIMIT:
        raise ServerError(f"primeowl does not do work type {work_type} on exponent {exponent}")
    line = kind.offered_line(reply, reply.identifier("k").upper())
    try:
        work = parse_line(line)
    except SettingError as reason:
        raise ServerError(str(reason)) from None
    assert work is not None
    return line, work
