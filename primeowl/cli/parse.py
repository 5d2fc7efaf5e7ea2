"""Reads flags as whole words. Left to click, -dri would be `-d ri`, and -prpp an unknown `-p`."""

import difflib
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import click

from primeowl.cli.config_txt import read_config
from primeowl.cli.flags import AS_WORKER, EXPONENT, FLAGS, IGNORED, JOBS, VALUE_IS_OPTIONAL
from primeowl.core.config import PRPLL_BLOCKS, Config
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.files.text import quoted

_BY_SPELLING = {spelling.lower(): flag for flag in (*FLAGS, AS_WORKER) for spelling in flag.opts}
_IGNORED = {flag.lower(): reason for flag, reason in IGNORED.items()}
_JOB_NAMES = [str(flag.name) for flag in JOBS]
_FLAG = re.compile(r"-(-?)([A-Za-z?][^=]*)(?:=(.*))?", re.DOTALL)


@dataclass
class Given:
    """The values of the flags that were given, by name; the last one wins."""

    values: dict[str, Any] = field(default_factory=dict)
    uses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # to log, once the log is open
    arguments: Sequence[str] = ()  # the command line itself

    @property
    def job(self) -> str | None:
        return next((name for name in _JOB_NAMES if name in self.values), None)

    def read(self, words: Sequence[str], origin: str = "") -> None:
        """`origin` names a line of config.txt, where an unknown flag is passed over: it may be another program's."""
        prefix = f"{origin}: " if origin else ""
        waiting = deque(words)
        while waiting:
            word = waiting.popleft()
            if not (match := _FLAG.fullmatch(word)):
                raise SettingError(prefix + _stray(word, in_file=bool(origin)))
            spelling, value = f"-{match[2]}", match[3]
            flag = None if spelling in IGNORED else _BY_SPELLING.get(spelling.lower())
            if value is None and not (flag and flag.is_flag) and waiting and not _FLAG.fullmatch(waiting[0]):
                value = waiting.popleft()
            if flag:
                self._take(flag, value, prefix)
            elif spelling.lower() in _IGNORED:
                self.notes.append(f"{prefix}{spelling} means nothing here: {_IGNORED[spelling.lower()]}")
            elif origin:
                self.notes.append(f"{prefix}ignoring the {_unknown(spelling)}")
            else:
                raise SettingError(_unknown(spelling))
        if len(jobs := [f"-{name}" for name in _JOB_NAMES if name in self.values]) > 1:
            raise SettingError(f"{prefix}{' and '.join(jobs)} are different jobs; give one")

    def read_file(self, folder: Path) -> None:
        for origin, words in read_config(folder):
            if words[0].startswith("!"):
                self.notes.append(f"{origin}: PRPLL's settings for one FFT mean nothing here")
            else:
                self.read(words, origin)

    def override(self, later: "Given") -> None:
        if later.job and self.job:
            del self.values[self.job]
        self.values |= later.values
        self.uses += later.uses
        self.notes += later.notes

    def _take(self, flag: click.Option, value: str | None, prefix: str) -> None:
        name, spelling = str(flag.name), flag.opts[0]
        if flag.is_flag:
            if value is not None:
                raise SettingError(f"{prefix}{spelling} takes no value")
            self.values[name] = True
        elif not value and name not in VALUE_IS_OPTIONAL:
            raise SettingError(f"{prefix}{spelling} needs a value: {spelling} {flag.metavar}")
        elif flag.multiple:
            self.uses.append(str(value))
        else:
            self.values[name] = _convert(flag.type, value or "", prefix + spelling)


def gather(arguments: Sequence[str]) -> Given:
    """The pool's config.txt, then the folder's, then the command line."""
    typed, local, given = Given(), Given(), Given(arguments=arguments)
    typed.read(arguments)
    if typed.values.keys() & {"help", "version"}:
        return typed
    folder = typed.values.setdefault("folder", Path()).expanduser()
    local.read_file(folder)
    if pool := typed.values.get("pool") or local.values.get("pool"):
        pool = folder / pool.expanduser()
        if not pool.is_dir():
            raise SettingError(f"-pool: {pool} is not a folder")
        if pool.resolve() == folder.resolve():
            raise SettingError("-pool must be another folder than the work folder; choose that with -dir")
        given.read_file(pool)
    given.override(local)
    if "folder" in given.values:
        given.notes.append("-dir means nothing in config.txt, which is read from the work folder")
    if "fft" in given.values and "fft" not in typed.values:
        given.values["fft_is_standing"] = True
    given.override(typed)
    given.values |= {"folder": folder, "pool": pool}
    if given.values.get("block", PRPLL_BLOCKS[0]) not in PRPLL_BLOCKS:
        given.notes.append(f"PRPLL resumes only tests whose block is one of {', '.join(map(str, PRPLL_BLOCKS))}")
    return given


def config_of(given: Given) -> Config:
    settings = _fields_of(Config, given)
    for name in settings.keys() & {"results", "residue_folder"}:  # as in gpuowl, which enters -dir first
        settings[name] = settings["folder"] / settings[name].expanduser()
    return Config(**settings, clean="noclean" not in given.values)


def engine_options_of(given: Given) -> EngineOptions:
    pairs = (item.partition("=") for items in given.uses for item in items.split(",") if item.strip())
    use = {key.strip().upper(): value.strip() or "1" for key, _, value in pairs}
    settings = _fields_of(EngineOptions, given)
    if (several := devices_of(given)) is not None:  # a job that runs on one device takes the first, or the best
        settings["device"] = several[0] if several else None
    return EngineOptions(**settings, use=use)


def devices_of(given: Given) -> tuple[int, ...] | None:
    """The list after -device, which is empty for `all`; None if there is no list."""
    devices = given.values.get("device")
    return devices if isinstance(devices, tuple) else None


def exponents_of(items: Sequence[str], flag: str) -> list[int]:
    return [_convert(EXPONENT, item.strip(), flag) for item in items if item.strip()]


def _fields_of(record: type[Config | EngineOptions], given: Given) -> dict[str, Any]:
    return {item.name: given.values[item.name] for item in fields(record) if item.name in given.values}


def _convert(kind: Any, text: str, where: str) -> Any:
    try:
        return kind.convert(text, None, None)
    except click.BadParameter as error:
        raise SettingError(f"{where}: {error.message}") from None


def _unknown(spelling: str) -> str:
    lowered = spelling.lower()
    near = [known for known in _BY_SPELLING if sorted(known) == sorted(lowered)]
    near += difflib.get_close_matches(lowered[:40], _BY_SPELLING, cutoff=0.65)
    advice = f"Did you mean {_BY_SPELLING[near[0]].opts[0]}?" if near else "-h lists the flags."
    return f"unknown flag {quoted(spelling)}. {advice}"


def _stray(word: str, in_file: bool) -> str:
    if word.isdigit() and not in_file:
        return f"{quoted(word)} needs a flag before it. Did you mean -prp {word[:20]}?"
    return f"{quoted(word)} is not a flag. Flags start with a plain dash, and a value with a space needs quotes."
