"""The bytes of a savefile: a header line and one residue, as PRPLL and gpuowl write them.

They stop reading after the residue, so primeowl's own fields follow it, as a trailer: a line of JSON with a CRC that
also covers the header. From version 2 the trailer holds the residue's CRC too.
"""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gmpy2 import mpz

from primeowl.core import limbs
from primeowl.core.model import ErrorCounts, State
from primeowl.system.atomic import open_file

_MAX_TEXT = 1024  # of a header or a trailer
_TRAILER = re.compile(rb"\nprimeowl (\{.*\}) ([0-9a-f]{8})\n")
_TRAILER_VERSION = 2
_NOT_DECIMAL = {"res64": "[0-9a-f]{16}", "hash": "[0-9a-f]{1,16}", "seconds": r"[0-9]+(?:\.[0-9]+)?"}


class DamagedFileError(Exception):
    """The file's content is wrong; the message says how."""


@dataclass(frozen=True)
class Layout:
    header: str  # with {p}, and any of {k}, {block}, {res64}, {errors}, {seconds}, {crc} and fields of its own
    has_crc_word: bool = True  # between the header and the residue
    needs_trailer: bool = False  # which alone vouches for the header

    def of(self, state: State, **own: int) -> str:
        fields = {"p": state.exponent, "k": state.k, "block": state.block, "errors": state.errors.gerbicz}
        return self.header.format(**fields, res64=f"{state.res64:016x}", seconds=f"{state.seconds:.6f}", **own)


@dataclass(frozen=True)
class Contents:
    header: dict[str, str]
    trailer: dict[str, Any]  # empty if there is none

    @property
    def numbers(self) -> dict[str, int]:
        return {name: int(text) for name, text in self.header.items() if name not in _NOT_DECIMAL}

    @property
    def progress(self) -> State:
        header = self.header
        return State(
            exponent=int(header["p"]),
            k=int(header["k"]),
            res64=int(header.get("res64", "0"), 16),
            errors=ErrorCounts(**self.trailer.get("errors", {"gerbicz": int(header.get("errors", 0))})),
            seconds=float(header.get("seconds", 0)),
            verified=self.trailer.get("verified", False),
            block=int(header.get("block", 1)),
        )


def word_bytes(exponent: int) -> int:
    return 4 * -(-exponent // 32)


def crc_bytes(words: bytes | memoryview) -> bytes:
    return zlib.crc32(words).to_bytes(4, "little")


def checked_words(value: mpz, exponent: int) -> list[bytes]:
    """The body of a savefile, and the whole of a proof residue."""
    words = limbs.to_array(value, word_bytes(exponent)).tobytes()
    return [crc_bytes(words), words]


def encode(header: str, value: mpz, exponent: int, trailer: Mapping[str, Any]) -> list[bytes]:
    parts = [header.encode(), *checked_words(value, exponent)]
    if trailer:
        text = json.dumps({"version": _TRAILER_VERSION, "crc": parts[1].hex(), **trailer}).encode()
        parts.append(b"\nprimeowl %b %08x\n" % (text, zlib.crc32(parts[0] + text)))
    return parts


def read(path: Path, exponent: int, layouts: Sequence[Layout]) -> tuple[Contents, mpz]:
    with open_file(path) as file:
        line = file.readline(_MAX_TEXT)
        layout, header = _match_header(line, layouts)
        if int(header["p"]) != exponent:
            raise DamagedFileError(f"its header is for exponent {header['p']}")
        crc_word = file.read(4) if layout.has_crc_word else None
        words = file.read(word_bytes(exponent))
        rest = file.read(_MAX_TEXT)
    if len(words) < word_bytes(exponent) or (layout.needs_trailer and not rest):
        raise DamagedFileError("it is cut short")
    trailer, crc = _parse_trailer(_TRAILER.fullmatch(rest), line), crc_bytes(words)
    if crc_word not in (None, crc) or ("crc" in header and int(header["crc"]) != int.from_bytes(crc, "little")):
        raise DamagedFileError("its CRC is wrong")
    if (rest and not trailer) or trailer.get("crc") not in (None, crc.hex()):
        raise DamagedFileError("its trailer does not fit its header and residue")
    return Contents(header, trailer), limbs.from_bytes(words)


def peek(path: Path, layouts: Sequence[Layout]) -> Contents:
    """What a save says of itself, unchecked, without reading its residue."""
    with open_file(path) as file:
        line = file.readline(_MAX_TEXT)
        file.seek(max(0, path.stat().st_size - _MAX_TEXT))
        trailer = _parse_trailer(_TRAILER.search(file.read()), line)
    layout, header = _match_header(line, layouts)
    if layout.needs_trailer and not trailer:
        raise DamagedFileError("it is cut short")
    return Contents(header, trailer)


def _parse_trailer(found: re.Match[bytes] | None, header: bytes) -> dict[str, Any]:
    return json.loads(found[1]) if found and int(found[2], 16) == zlib.crc32(header + found[1]) else {}


def _match_header(line: bytes, layouts: Sequence[Layout]) -> tuple[Layout, dict[str, str]]:
    def group(name: re.Match[str]) -> str:
        return f"(?P<{name[1]}>{_NOT_DECIMAL.get(name[1], '[0-9]+')})"

    for layout in layouts:
        if match := re.fullmatch(re.sub(r"\\\{(\w+)\\\}", group, re.escape(layout.header)), line.decode("latin-1")):
            return layout, match.groupdict()
    raise DamagedFileError("its header is not that of a savefile" if line else "it is empty")
