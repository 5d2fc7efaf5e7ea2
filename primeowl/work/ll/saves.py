"""An LL test's savefiles, which hold the unshifted residue."""

import hashlib
import logging
import struct
from dataclasses import asdict, replace
from pathlib import Path

from gmpy2 import mpz

from primeowl.core.mersenne import res64
from primeowl.core.model import ErrorCounts
from primeowl.files import checkpoint
from primeowl.files.checkpoint import DamagedFileError, Layout
from primeowl.files.saves import Saves
from primeowl.system.atomic import move, remove_if_empty
from primeowl.work.ll.sequence import LucasState, has_collapsed

log = logging.getLogger(__name__)

_LL_13 = Layout("OWL LL 13 N=1*2^{p}-1 k={k} time={seconds}\n")
_PRPLL_1 = Layout("OWL LL 1 E={p} k={k} CRC={crc}\n", has_crc_word=False)
_GPUOWL_6 = Layout("OWL LL 1 {p} {k} {jacobi_errors} {hash}\n", has_crc_word=False)


class LucasSaves(Saves[LucasState]):
    suffix = "ll"
    layouts = (_LL_13, _PRPLL_1, _GPUOWL_6)
    peers_names = ("{p}.ll.owl", "{p}-old.ll.owl")
    numbers_unchecked = True  # PRPLL reads no others

    def encode(self, state: LucasState) -> list[bytes]:
        trailer = {"shift": state.first_shift, "errors": asdict(state.errors), "verified": state.verified}
        return checkpoint.encode(_LL_13.of(state), state.residue, state.exponent, trailer)

    def decode(self, path: Path) -> LucasState:
        """Whatever the file says, the state has yet to pass the Jacobi check."""
        contents, residue = checkpoint.read(path, self.exponent, self.layouts)
        saved, header = replace(contents.progress, res64=res64(residue), verified=False), contents.header
        if "hash" in header:
            if saved.k >= 2**32 or int(header["hash"], 16) != self._gpuowls_hash(saved.k, residue):
                raise DamagedFileError("its hash is wrong")
            saved = replace(saved, errors=ErrorCounts(jacobi=int(header["jacobi_errors"])))
        is_wrong_start = saved.k == 0 and residue != 4
        if is_wrong_start or residue.bit_length() > self.exponent or has_collapsed(residue, saved.k, self.exponent):
            raise DamagedFileError("its residue is not one that the test can reach")
        if not contents.trailer and "hash" not in header:
            log.warning("%s records no shift and no errors: it is another program's, or has lost its end", path)
        return LucasState(**vars(saved), residue=residue, first_shift=contents.trailer.get("shift", 0))

    def adopt_gpuowls(self, *, was_tested: bool) -> None:
        """gpuowl 6 keeps them in the folder of a PRP test. Moved here, they can serve no second assignment."""
        theirs = self.folder.with_name(str(self.exponent))
        for path in (path for name in self.peers_names for path in theirs.glob(name.format(p=self.exponent))):
            if was_tested:
                log.warning("%s is not used, since it may be from the test that already has a result", path)
            else:
                move(path, self.folder / path.name)
                log.info("Moved gpuowl's %s to %s", path, self.folder)
                remove_if_empty(theirs)

    def _gpuowls_hash(self, k: int, residue: mpz) -> int:
        data = struct.pack("<II", self.exponent, k) + checkpoint.checked_words(residue, self.exponent)[1]
        return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")
