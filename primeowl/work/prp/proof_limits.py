"""The limits that PrimeNet's operators may put on proofs, to spare their server. They come with PRP assignments."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from primeowl.files.text import read_lines
from primeowl.system.atomic import remove, write_atomically

_FILE = "proof-limits.json"
_VERSION = 1
_HASH_BITS = range(32, 65)


@dataclass(frozen=True)
class ProofLimits:
    power: int | None = None
    hash_bits: int = _HASH_BITS[-1]

    @staticmethod
    def of(power: int, hash_bits: int) -> "ProofLimits":
        """From the server's numbers, where 0 is no limit."""
        bits = min(max(hash_bits, _HASH_BITS[0]), _HASH_BITS[-1]) if hash_bits > 0 else _HASH_BITS[-1]
        return ProofLimits(power if power > 0 else None, bits)


def read_proof_limits(folder: Path) -> ProofLimits:
    """A damaged file limits nothing, and the next assignment replaces it."""
    with suppress(OSError, ValueError, KeyError, TypeError, OverflowError):
        fields = json.loads("".join(read_lines(folder / _FILE)))
        return ProofLimits.of(int(fields["power"] or 0), int(fields["hash_bits"]))
    return ProofLimits()


def write_proof_limits(folder: Path, limits: ProofLimits) -> None:
    if limits == ProofLimits():
        remove(folder / _FILE)
    else:
        write_atomically(folder / _FILE, [json.dumps({"version": _VERSION, **asdict(limits)}).encode(), b"\n"])
