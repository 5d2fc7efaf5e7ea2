"""Cert work on PrimeNet."""

from pathlib import Path

from primeowl.core.config import Config
from primeowl.system.atomic import move, write_atomically
from primeowl.work.cert.assignment import Cert, CertResult
from primeowl.work.cert.start import StartValue, bare_path, own_path
from primeowl.work.primenet import MERSENNE, Offer, Params, Terms, offered_number

_CERT = 200  # as work, and as a result


class CertTerms(Terms[Cert, CertResult]):
    work_types = (_CERT,)

    def line(self, offer: Offer, aid: str) -> str:
        return f"Cert={aid},{offered_number(offer)},{offer.number('ns')}"

    def report(self, result: CertResult) -> Params:
        return MERSENNE | {"r": _CERT, "s3": result.sha3_hash}

    def receive(self, work: Cert, offer: Offer, config: Config) -> None:
        """Until the download, an empty file under its own name keeps it from taking an older one without a name."""
        if not (path := self.download_path(work, config.folder)).exists():
            write_atomically(path, [])

    def release(self, work: Cert, config: Config) -> None:
        """Its start value must not serve the exponent's next assignment."""
        own, bare = self.download_path(work, config.folder), bare_path(config.folder, work.exponent)
        if own.exists():
            StartValue(config, work.exponent, work.aid).remove()
        elif bare.exists():
            move(bare, own)

    def download_path(self, work: Cert, folder: Path) -> Path:
        return own_path(folder, work.exponent, str(work.aid))
