"""A Cert's line, course and result."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.mersenne import packed
from primeowl.engine.api import MAX_EXPONENT
from primeowl.files.home import Home
from primeowl.runner.workspace import Workspace
from primeowl.system.atomic import move, write_atomically
from primeowl.work.assignment import Assignment, Kind, Result
from primeowl.work.cert.saves import CertSaves
from primeowl.work.cert.start import StartValue, bare_path, own_path
from primeowl.work.gerbicz.loop import GerbiczLoop
from primeowl.work.line import mersenne_exponent, whole
from primeowl.work.primenet import MERSENNE, Fields, Params

log = logging.getLogger(__name__)

_CERT = 200  # PrimeNet's type of work, and of result


@dataclass(frozen=True)
class CertResult(Result):
    sha3_hash: str = ""

    @property
    def fields(self) -> dict[str, Any]:
        errors = {"gerbicz": self.errors.gerbicz}
        return {"sha3-hash": self.sha3_hash, "squarings": self.assignment.iterations, "errors": errors}

    @property
    def verdict(self) -> str:
        return f"The Cert of {self.assignment.number} is done: hash {self.sha3_hash}."

    def report(self) -> Params:
        return MERSENNE | {"r": _CERT, "s3": self.sha3_hash}


@dataclass(frozen=True, kw_only=True)
class Cert(Assignment):
    squarings: int = 0

    kind = Kind("Cert")
    keywords = ("Cert",)
    worktype = "Cert"
    work_types = (_CERT,)
    folder_prefix = "cert-"
    is_urgent = True  # it is short, and another volunteer's result waits for it
    needs_id = True

    @classmethod
    def parse(cls, keyword: str, fields: list[str]) -> Self:
        if len(fields) != 5:
            raise SettingError("expected Cert=[AID,]1,2,p,-1,squarings")
        exponent = mersenne_exponent(fields)
        if not 1 <= (squarings := whole(fields[4], "number of squarings")) <= MAX_EXPONENT:
            raise SettingError(f"the number of squarings must be from 1 to {MAX_EXPONENT:,}")
        return cls(exponent, squarings=squarings)

    @property
    def line(self) -> str:
        return self.spell("Cert", 1, 2, self.exponent, -1, self.squarings)

    @property
    def iterations(self) -> int:
        return self.squarings

    def saves(self, folder: Path) -> CertSaves:
        return CertSaves(folder, self.exponent, self.squarings)

    def missing_input(self, config: Config) -> str | None:
        return StartValue(config, self.exponent, self.aid).obstacle()

    def compute(self, space: Workspace, earlier: Sequence[Result]) -> Result | None:
        log.info("Cert of %s", self.number)
        config, saves = space.session.config, self.saves(space.home.path)
        start = StartValue(config, self.exponent, self.aid)
        saves.start_from(start.take(), start.path.stat().st_mtime, config.block)
        if not (finish := GerbiczLoop(space, saves).run()):
            return None
        digest = hashlib.sha3_256(packed(finish.residue, self.exponent)).digest()
        return CertResult(self, sha3_hash=digest[::-1].hex()).after(finish)  # PrimeNet reads it as little-endian

    def clean(self, config: Config, home: Home) -> None:
        super().clean(config, home)
        StartValue(config, self.exponent, self.aid).remove()

    @classmethod
    def offered_line(cls, offer: Fields, aid: str) -> str:
        return f"Cert={aid},{offer.mersenne()},{offer.number('ns')}"

    def receive(self, offer: Fields, config: Config) -> None:
        """Until the download, an empty file under its own name keeps it from taking an older one without a name."""
        if not (path := self.download_path(config.folder)).exists():
            write_atomically(path, [])

    def release(self, config: Config) -> None:
        """Its start value must not serve the exponent's next assignment."""
        own, bare = self.download_path(config.folder), bare_path(config.folder, self.exponent)
        if own.exists():
            StartValue(config, self.exponent, self.aid).remove()
        elif bare.exists():
            move(bare, own)

    def download_path(self, folder: Path) -> Path:
        return own_path(folder, self.exponent, str(self.aid))

    def read_result(self, fields: Mapping[str, Any], **shared: Any) -> Result:
        work = replace(self, squarings=int(fields.get("squarings", 0)))
        return CertResult(work, sha3_hash=str(fields["sha3-hash"]), **shared)
