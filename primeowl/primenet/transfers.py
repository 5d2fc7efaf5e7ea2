"""Proof uploads and Cert downloads."""

import hashlib
import json
from pathlib import Path
from typing import Any

from primeowl.core import limbs
from primeowl.core.errors import ServerError
from primeowl.core.mersenne import byte_size, is_residue
from primeowl.files.checkpoint import word_bytes
from primeowl.primenet.protocol import plain
from primeowl.primenet.transport import Answer, Transport
from primeowl.system.atomic import open_file
from primeowl.work.assignment import Assignment
from primeowl.work.primenet import Params

_CHUNK_BYTES = 7 << 20
_MD5_DIGITS = 32
_ALREADY_UPLOADED = "409"


def upload_proof(transport: Transport, path: Path, exponent: int, md5: str, user: str) -> None:
    """Send the parts that the server lacks. This returns only when the server says that it has the whole file."""
    size = path.stat().st_size
    params: Params = {"UserID": user, "Exponent": exponent, "FileSize": size, "FileMD5": md5}
    reply = _upload_reply(transport.get(transport.addresses.upload, params))
    if reply is None:
        return
    url, last_offset = transport.addresses.checked(reply.get("URLToUse")), -1
    with open_file(path) as file:
        while reply is not None:
            offset, count = _first_need(reply, size)
            if offset <= last_offset:
                raise ServerError(f"the upload does not get past byte {offset}")
            last_offset = file.seek(offset)
            chunk = file.read(min(count, _CHUNK_BYTES))
            params = {"FileMD5": md5, "DataOffset": offset, "DataSize": len(chunk), "DataMD5": _md5(chunk)}
            reply = _upload_reply(transport.post(url, params, chunk))


def download_cert_start(transport: Transport, work: Assignment) -> bytes:
    most_bytes = _MD5_DIGITS + word_bytes(work.exponent)
    body = transport.get(transport.addresses.cert_start, {"aid": str(work.aid)}, most_bytes).content()
    digest, value = body[:_MD5_DIGITS], body[_MD5_DIGITS:]
    if digest.lower() != _md5(value).encode():
        raise ServerError("the start value does not match its MD5")
    if len(value) < byte_size(work.exponent) or not is_residue(limbs.from_bytes(value), work.exponent):
        raise ServerError("the start value is too short, too large or zero")
    return value


def _upload_reply(answer: Answer) -> dict[str, Any] | None:
    """None when the server has the file. The HTTP status of a refusal is not documented, so the JSON decides."""
    try:
        reply = json.loads(answer.body)
    except (ValueError, RecursionError):
        reply = None
    if isinstance(reply, dict) and "error_status" in reply:
        if str(reply["error_status"]) == _ALREADY_UPLOADED:
            return None
        raise ServerError(f"the server refuses the upload: {plain(json.dumps(reply))}")
    answer.content()
    if not isinstance(reply, dict):
        raise ServerError("the reply to the upload is not a JSON object")
    # Any other value costs only a second request, which a server that has the file answers with its 409.
    return None if str(reply.get("FileUploaded")).lower() in ("true", "1") and not reply.get("need") else reply


def _first_need(reply: dict[str, Any], size: int) -> tuple[int, int]:
    """The offset and length of the first part that the server lacks."""
    try:
        first, last = min((int(first), int(last)) for first, last in reply["need"].items())
        if 0 <= first <= last < size:
            return first, last - first + 1
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError):
        pass
    raise ServerError(f"the server asks for parts that the proof does not have: {plain(reply.get('need'))}")


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
