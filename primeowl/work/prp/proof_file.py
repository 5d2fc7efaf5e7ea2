"""Proof files, as GIMPS exchanges them."""

import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from primeowl.core import limbs
from primeowl.core.errors import SettingError
from primeowl.core.mersenne import byte_size, packed
from primeowl.core.model import ProofInfo
from primeowl.files.disk import md5_of
from primeowl.system.atomic import make_folder, move, open_file, remove, write_atomically
from primeowl.work.line import MAX_LINE_LENGTH, check_number, number_name, parse_factors
from primeowl.work.prp.proof import Proof

MAX_READABLE_POWER = 16
_HEADER = re.compile(
    rb"PRP PROOF\nVERSION=(?P<version>[0-9]{1,3})\nHASHSIZE=(?P<bits>[0-9]{1,3})\n"
    rb"POWER=(?P<power>[0-9]{1,3})(?P<chained>x[0-9]+)?\n(?:BASE=(?P<base>[0-9]{1,9})\n)?"
    rb"NUMBER=\(?M(?P<exponent>[0-9]{1,12})\)?(?:/(?P<factors>[0-9/]+))?\n"
)


def read_proof(path: Path) -> Proof:
    """The size is checked against the header before any residue is read."""
    with open_file(path) as file:
        try:
            header = _HEADER.match(file.read(MAX_LINE_LENGTH))
            if not header:
                raise SettingError("its header is not that of a PRP proof")
            exponent, factors, power, bits = _check_header(header)
            size, actual = byte_size(exponent), path.stat().st_size
            if actual != (expected := header.end() + (power + 1) * size):
                fault = "cut short" if actual < expected else "too long"
                raise SettingError(f"it is {fault}: {actual} bytes, where its header calls for {expected}")
            file.seek(header.end())
            final, *middles = (limbs.from_bytes(file.read(size)) for _ in range(power + 1))
            if any(value.bit_length() > exponent for value in (final, *middles)):
                raise SettingError(f"it holds a residue of more than {exponent} bits")
        except SettingError as reason:
            raise SettingError(f"{path} is not a valid proof: {reason}") from None
    return Proof(exponent, factors, final, tuple(middles), bits)


def _check_header(header: re.Match[bytes]) -> tuple[int, tuple[int, ...], int, int]:
    if int(header["version"]) != 2 or header["chained"] or int(header["base"] or 3) != 3:
        raise SettingError("primeowl reads only single proofs of version 2 and base 3")
    power, bits = int(header["power"]), int(header["bits"])
    if not (1 <= power <= MAX_READABLE_POWER and 32 <= bits <= 64):
        raise SettingError(f"the power must be from 1 to {MAX_READABLE_POWER}, and the hash size from 32 to 64")
    factors = parse_factors(header["factors"].decode(), "/") if header["factors"] else ()
    check_number(exponent := int(header["exponent"]), factors)
    return exponent, factors, power, bits


class ProofShelf:
    """A proof waits in proof-tmp/ until it is verified, because uploaders send whatever appears in proof/."""

    def __init__(self, folder: Path, exponent: int, token: str) -> None:
        """The token tells this test's drafts from those of other tests of the exponent."""
        self._folder, self._drafts = folder, folder / "proof-tmp"
        self._exponent, self._token = exponent, token

    def drafts(self) -> list[Path]:
        return sorted(self._drafts.glob(f"{self._exponent}-*.{self._token}.proof"))

    def write_draft(self, proof: Proof) -> Path:
        self.discard_drafts()
        path = make_folder(self._folder, self._drafts.name) / f"{self._exponent}-{proof.power}.{self._token}.proof"
        write_atomically(path, _encode(proof))
        return path

    def discard_drafts(self) -> None:
        for path in self._drafts.glob(f"{self._exponent}-*.{self._token}.proof*"):
            remove(path)

    def publish(self, info: ProofInfo) -> Path | None:
        """None if that was done before."""
        target = self._folder / "proof" / f"{self._exponent}-{info.power}.proof"
        if not (self._drafts.exists() or target.parent.exists()):  # the pool is away
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self._drafts))
        unmarked = self._drafts.glob(target.name)  # from primeowl 0.1.0
        if not (draft := next((path for path in (*self.drafts(), *unmarked) if md5_of(path) == info.md5), None)):
            return None
        if target.exists() and md5_of(target) != info.md5:  # for other known factors, and not yet uploaded
            target = target.with_stem(f"{target.stem}-{info.md5[:8]}")
        make_folder(self._folder, "proof")
        move(draft, target)
        return target


def _encode(proof: Proof) -> Iterator[bytes]:
    number = number_name(proof.exponent, proof.factors)
    yield f"PRP PROOF\nVERSION=2\nHASHSIZE={proof.hash_bits}\nPOWER={proof.power}\nNUMBER={number}\n".encode()
    for value in (proof.final, *proof.middles):
        yield packed(value, proof.exponent)
