"""The bytes of a savefile: PRPLL's version 13, and the older forms that it and gpuowl read.

PRPLL stops reading after the residue, so primeowl's own fields follow it, as a line of JSON with a CRC that also covers
the header. A checked PRP save needs none, and is byte for byte what PRPLL writes.
"""

import json
import re
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gmpy2 import mpz

from primeowl.core import limbs
from primeowl.core.config import MAX_BLOCK
from primeowl.core.mersenne import res64
from primeowl.core.model import ErrorCounts, Finish, GerbiczState, LucasState, State

_MAX_TEXT = 1024  # of a header or a trailer
_TRAILER = re.compile(rb"\nprimeowl (\{.*\}) ([0-9a-f]{8})\n")
_FIELDS = {"p": "[0-9]+", "k": "[0-9]+", "block": "[0-9]+", "errors": "[0-9]+", "crc": "[0-9]+"}
_FIELDS |= {"res64": "[0-9a-f]{16}", "seconds": r"[0-9]+(?:\.[0-9]+)?"}

_PRP_13 = "OWL PRP 13 N=1*2^{p}-1 k={k} block={block} res64={res64} err={errors} time={seconds}\n"
_PRP_12 = "OWL PRP 12 {p} {k} {block} {res64} {errors} {crc}\n"
_PRP_10 = "OWL PRP 10 {p} {k} {block} {res64} {errors}\n"
_LL_13 = "OWL LL 13 N=1*2^{p}-1 k={k} time={seconds}\n"
_LL_1 = "OWL LL 1 E={p} k={k} CRC={crc}\n"
_FINISH = "PRIMEOWL FINISH 1 N=1*2^{p}-1\n"


class DamagedFileError(Exception):
    """The file's content is wrong; the message says how."""


def word_bytes(exponent: int) -> int:
    return 4 * -(-exponent // 32)


def crc_bytes(words: bytes | memoryview) -> bytes:
    return zlib.crc32(words).to_bytes(4, "little")


def checked_words(value: mpz, exponent: int) -> list[bytes]:
    """The body of a savefile, and the whole of a proof residue."""
    words = limbs.to_array(value, word_bytes(exponent)).tobytes()
    return [crc_bytes(words), words]


def encode(state: State) -> list[bytes]:
    fields = {"p": state.exponent, "k": state.k, "seconds": f"{state.seconds:.6f}"}
    if isinstance(state, LucasState):
        own = {"shift": state.first_shift, "errors": asdict(state.errors), "verified": state.verified}
        return _join(_LL_13.format(**fields), state.residue, state.exponent, own)
    assert isinstance(state, GerbiczState)
    header = _PRP_13.format(**fields, block=state.block, res64=f"{state.res64:016x}", errors=state.errors.gerbicz)
    # An unverified save has no k in its name to check the header against, and nothing else would show a wrong k.
    return _join(header, state.product, state.exponent, None if state.verified else {"verified": False})


def read_gerbicz(path: Path, exponent: int) -> GerbiczState:
    fields, product, _ = _read(path, exponent, (_PRP_13, _PRP_12, _PRP_10))
    k, block = int(fields["k"]), int(fields["block"])
    if not 1 <= block <= MAX_BLOCK or k % block:
        raise DamagedFileError(f"k={k} and block={block} do not fit together")
    if product == 0:
        raise DamagedFileError("its residue is zero")
    return GerbiczState(
        exponent=exponent,
        k=k,
        res64=int(fields["res64"], 16),
        errors=ErrorCounts(gerbicz=int(fields["errors"])),
        seconds=float(fields.get("seconds", 0)),
        block=block,
        product=product,
    )


def read_lucas(path: Path, exponent: int) -> LucasState:
    fields, residue, own = _read(path, exponent, (_LL_13, _LL_1))
    return LucasState(
        exponent=exponent,
        k=int(fields["k"]),
        res64=res64(residue),
        errors=ErrorCounts(**own.get("errors", {})),
        seconds=float(fields.get("seconds", 0)),
        verified=own.get("verified", False),
        residue=residue,
        first_shift=own.get("shift", 0),
    )


def is_marked_verified(path: Path) -> bool:
    """Whether an LL save says that it passed the Jacobi check. Only the end of the file is read."""
    return bool(_peek_own_fields(path).get("verified"))


def peek(path: Path) -> State:
    """What a save says of its progress, unchecked, without reading its residue."""
    with path.open("rb") as file:
        _, fields = _match_header(file.readline(_MAX_TEXT), (_PRP_13, _PRP_12, _PRP_10, _LL_13, _LL_1))
    errors = _peek_own_fields(path).get("errors") or {"gerbicz": int(fields.get("errors", 0))}
    return State(
        exponent=int(fields["p"]),
        k=int(fields["k"]),
        res64=int(fields.get("res64", "0"), 16),
        errors=ErrorCounts(**errors),
        seconds=float(fields.get("seconds", 0)),
    )


def _peek_own_fields(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        header = file.readline(_MAX_TEXT)
        file.seek(max(0, path.stat().st_size - _MAX_TEXT))
        own = _TRAILER.search(file.read())
    return json.loads(own[1]) if _is_whole(own, header) and own else {}


def _is_whole(own: re.Match[bytes] | None, header: bytes) -> bool:
    return own is not None and int(own[2], 16) == zlib.crc32(header + own[1])


def encode_finish(finish: Finish, exponent: int) -> list[bytes]:
    own = {"errors": asdict(finish.errors), "fft_type": finish.fft_type, "fft_length": finish.fft_length}
    return _join(_FINISH.format(p=exponent), finish.residue, exponent, own)


def read_finish(path: Path, exponent: int) -> Finish:
    _, residue, own = _read(path, exponent, (_FINISH,))
    if not own:
        raise DamagedFileError("it is cut short")
    return Finish(residue, ErrorCounts(**own["errors"]), fft_type=own["fft_type"], fft_length=own["fft_length"])


def _join(header: str, value: mpz, exponent: int, own: dict[str, Any] | None) -> list[bytes]:
    parts = [header.encode(), *checked_words(value, exponent)]
    if own:
        text = json.dumps(own).encode()
        parts.append(b"\nprimeowl %b %08x\n" % (text, zlib.crc32(parts[0] + text)))
    return parts


def _read(path: Path, exponent: int, layouts: tuple[str, ...]) -> tuple[dict[str, str], mpz, dict[str, Any]]:
    """The header's fields, the residue, and primeowl's own fields."""
    with path.open("rb") as file:
        header = file.readline(_MAX_TEXT)
        layout, fields = _match_header(header, layouts)
        if int(fields["p"]) != exponent:
            raise DamagedFileError(f"its header is for exponent {fields['p']}")
        stored_crc = None if layout in (_PRP_12, _PRP_10, _LL_1) else file.read(4)
        words = file.read(word_bytes(exponent))
        trailer = file.read(_MAX_TEXT)
    if len(words) < word_bytes(exponent):
        raise DamagedFileError("it is cut short")
    if stored_crc not in (None, crc_bytes(words)) or ("crc" in fields and int(fields["crc"]) != zlib.crc32(words)):
        raise DamagedFileError("its CRC is wrong")
    own = _TRAILER.fullmatch(trailer)
    if trailer and not _is_whole(own, header):
        raise DamagedFileError("the CRC of its header is wrong")
    return fields, limbs.from_bytes(words), json.loads(own[1]) if own else {}


def _match_header(header: bytes, layouts: tuple[str, ...]) -> tuple[str, dict[str, str]]:
    for layout in layouts:
        pattern = re.sub(r"\\\{(\w+)\\\}", lambda name: f"(?P<{name[1]}>{_FIELDS[name[1]]})", re.escape(layout))
        if match := re.fullmatch(pattern, header.decode("latin-1")):
            return layout, match.groupdict()
    raise DamagedFileError("its header is not that of a savefile" if header else "it is empty")
