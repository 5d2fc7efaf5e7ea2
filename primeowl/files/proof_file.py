"""Proof files and Cert start values, as GIMPS exchanges them."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from gmpy2 import mpz

from primeowl.core import limbs
from primeowl.core.errors import SettingError
from primeowl.core.mersenne import byte_size, is_residue, packed
from primeowl.core.model import Assignment, Kind, Proof, ProofInfo
from primeowl.files.checkpoint import word_bytes
from primeowl.queue.worklines import MAX_LINE_LENGTH, checked, parse_factors
from primeowl.system.atomic import move, write_atomically

MAX_READABLE_POWER = 16
_HEADER = re.compile(
    rb"PRP PROOF\nVERSION=(?P<version>[0-9]{1,3})\nHASHSIZE=(?P<bits>[0-9]{1,3})\n"
    rb"POWER=(?P<power>[0-9]{1,3})(?P<chained>x[0-9]+)?\n(?:BASE=(?P<base>[0-9]{1,9})\n)?"
    rb"NUMBER=\(?M(?P<exponent>[0-9]{1,12})\)?(?:/(?P<factors>[0-9/]+))?\n"
)


def read_proof(path: Path) -> Proof:
    """The size is checked against the header before any residue is read."""
    with path.open("rb") as file:
        try:
            header = _HEADER.match(file.read(MAX_LINE_LENGTH))
            if not header:
                raise SettingError("its header is not that of a PRP proof")
            work, power, bits = _check_header(header)
            size, actual = byte_size(work.exponent), path.stat().st_size
            if actual != (expected := header.end() + (power + 1) * size):
                fault = "cut short" if actual < expected else "too long"
                raise SettingError(f"it is {fault}: {actual} bytes, where its header calls for {expected}")
            file.seek(header.end())
            final, *middles = (limbs.from_bytes(file.read(size)) for _ in range(power + 1))
            if any(value.bit_length() > work.exponent for value in (final, *middles)):
                raise SettingError(f"it holds a residue of more than {work.exponent} bits")
        except SettingError as reason:
            raise SettingError(f"{path} is not a valid proof: {reason}") from None
    return Proof(work.exponent, work.factors, final, tuple(middles), bits)


def _check_header(header: re.Match[bytes]) -> tuple[Assignment, int, int]:
    if int(header["version"]) != 2 or header["chained"] or int(header["base"] or 3) != 3:
        raise SettingError("primeowl reads only single proofs of version 2 and base 3")
    power, bits = int(header["power"]), int(header["bits"])
    if not (1 <= power <= MAX_READABLE_POWER and 32 <= bits <= 64):
        raise SettingError(f"the power must be from 1 to {MAX_READABLE_POWER}, and the hash size from 32 to 64")
    factors = parse_factors(header["factors"].decode(), "/") if header["factors"] else ()
    return checked(Assignment(Kind.PRP, int(header["exponent"]), factors=factors)), power, bits


class ProofShelf:
    """A proof waits in proof-tmp/ until it is verified, because uploaders send whatever appears in proof/."""

    def __init__(self, folder: Path, exponent: int) -> None:
        self._drafts, self._published = folder / "proof-tmp", folder / "proof"
        self._exponent = exponent

    def drafts(self) -> list[Path]:
        return sorted(self._drafts.glob(f"{self._exponent}-*.proof"))

    def write_draft(self, proof: Proof) -> Path:
        self.discard_drafts()
        path = self._drafts / self._name(proof.power)
        write_atomically(path, _encode(proof))
        return path

    def discard_drafts(self) -> None:
        for path in self._drafts.glob(f"{self._exponent}-*.proof*"):
            path.unlink()

    def publish(self, info: ProofInfo) -> Path | None:
        """None if that was done before."""
        draft, target = self._drafts / self._name(info.power), self._published / self._name(info.power)
        if not draft.exists():
            return None
        if target.exists() and md5_of(target) != info.md5:  # for other known factors, and not yet uploaded
            target = target.with_stem(f"{target.stem}-{info.md5[:8]}")
        self._published.mkdir(exist_ok=True)
        move(draft, target)
        return target

    def _name(self, power: int) -> str:
        return f"{self._exponent}-{power}.proof"


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _encode(proof: Proof) -> Iterator[bytes]:
    number = Assignment(Kind.PRP, proof.exponent, factors=proof.factors).number
    yield f"PRP PROOF\nVERSION=2\nHASHSIZE={proof.hash_bits}\nPOWER={proof.power}\nNUMBER={number}\n".encode()
    for value in (proof.final, *proof.middles):
        yield packed(value, proof.exponent)


def cert_start_path(exponent: int, folder: Path, pool: Path | None = None) -> Path:
    """In the work folder, unless only the pool has it."""
    local, shared = (base / f"M{exponent}.cert" for base in (folder, pool or folder))
    return shared if shared.exists() and not local.exists() else local


def read_cert_start(path: Path, exponent: int) -> mpz:
    if not path.exists():
        raise SettingError(f"its start value {path} is missing")
    if not byte_size(exponent) <= (size := path.stat().st_size) <= word_bytes(exponent):
        raise SettingError(f"its start value {path} has {size} bytes, not {byte_size(exponent)}")
    value = limbs.from_bytes(path.read_bytes())
    if not is_residue(value, exponent):
        raise SettingError(f"its start value {path} is zero or too large")
    return value
