"""Who asks for work, and for what: the flags, or else what the user chose for AutoPrimeNet or Prime95 in prime.ini."""

import configparser
import logging
from contextlib import suppress
from dataclasses import dataclass

from primeowl.core.config import WORK_TYPES, Config
from primeowl.core.errors import SettingError
from primeowl.files.text import is_text, read_lines
from primeowl.primenet.protocol import LONGEST_NAME

log = logging.getLogger(__name__)

_TOP = "top"  # Prime95 starts the file without a section
_SECTIONS = (_TOP, "primenet", "worker #1")  # the last one wins; [Email] has a user name too
_LEAST_CERT_EXPONENT = 50_000_000  # smaller Certs are of cofactors
_COFACTOR_WORK = (WORK_TYPES["cofactor"], WORK_TYPES["cofactor-double-check"])
# What to ask for under each preference. First LL tests have given way to PRP tests, and 0 leaves the choice open.
_PREFERENCES = {number: number for number in (*WORK_TYPES.values(), 151)} | {0: 150, 100: 150, 102: 152, 104: 153}


@dataclass(frozen=True)
class Wishes:
    preference: int
    least: int | None = None  # exponent
    greatest: int | None = None

    @property
    def least_cert(self) -> int | None:
        only_small = self.greatest is not None and self.greatest < _LEAST_CERT_EXPONENT
        return None if only_small or self.preference in _COFACTOR_WORK else _LEAST_CERT_EXPONENT


def user_of(config: Config, remembered: str) -> str:
    user = config.user or remembered
    if not config.user:
        ini = _read_prime_ini(config)
        if (named := ini.get("username") or ini.get("v5userid")) and remembered.lower() in ("", named.lower()):
            log.info("Carrying on as prime.ini's user, %s. -user names another.", user := user or named)
    if not user:
        raise SettingError("PrimeNet needs -user NAME: the login name of your account at mersenne.org, or ANONYMOUS")
    if len(user) > LONGEST_NAME:
        log.warning("PrimeNet's user names end after %d characters: %s", LONGEST_NAME, user[:LONGEST_NAME])
    return user[:LONGEST_NAME]


def wishes_of(config: Config) -> Wishes:
    """prime.ini's range of exponents goes with its work, and would not suit another."""
    flagged = Wishes(config.work_preference, config.min_exponent, config.max_exponent)
    ini = {} if config.work_type else _read_prime_ini(config)
    if "workpreference" not in ini:
        return flagged
    preference = _PREFERENCES.get(_whole(ini["workpreference"]))
    if preference is None:
        log.warning(
            "primeowl cannot do prime.ini's work preference %s, and asks for first tests", ini["workpreference"]
        )
        return flagged
    log.info("Carrying on with prime.ini's work preference, %d. -worktype chooses another.", preference)
    if flagged.least or flagged.greatest:
        return Wishes(preference, flagged.least, flagged.greatest)
    least, greatest = (max(0, _whole(ini.get(key, ""))) or None for key in ("getminexponent", "getmaxexponent"))
    if least or greatest:
        log.info("Its exponents are from %s to %s", least or "the least", greatest or "the greatest")
    return Wishes(preference, least, greatest)


def _read_prime_ini(config: Config) -> dict[str, str]:
    """The work folder's, or else the pool's, with its keys in lower case."""
    path = config.folder / "prime.ini"
    lines = read_lines(path if path.exists() else config.shared_folder / path.name)
    parser = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
    with suppress(configparser.ParsingError):  # the other lines are read, and this one may hold a password
        parser.read_file([f"[{_TOP}]", *map(str.strip, lines)])
    sections = {name.strip().lower(): dict(parser[name]) for name in parser.sections()}
    pairs = (pair for name in _SECTIONS for pair in sections.get(name, {}).items())
    return {key: value for key, value in pairs if value and value.isprintable() and is_text(value)}


def _whole(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 12 else -1
