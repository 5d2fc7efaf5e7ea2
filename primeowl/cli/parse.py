"""Reads the command line and the config.txt files into one Request."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import click

from primeowl.cli.config_txt import split_line
from primeowl.cli.flags import AS_WORKER, FLAGS, IGNORED, JOBS, ONLY_WITH, Flag
from primeowl.cli.fleet.post import Post
from primeowl.cli.values import items
from primeowl.core.config import PRPLL_BLOCKS, Config
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.files.text import NOT_TEXT, is_text, quoted, read_lines
from primeowl.system.restart import has_restarted

_COMMAND = click.Command("primeowl", params=[*FLAGS, AS_WORKER], add_help_option=False)
_BY_SPELLING = {spelling.lower(): flag for flag in (*FLAGS, AS_WORKER) for spelling in flag.spellings}
_IGNORED = {spelling.lower(): reason for spelling, reason in IGNORED.items()}
_FLAG = re.compile(r"-?(-[A-Za-z?][^=]*)(?:=(.*))?", re.DOTALL)
_URL = re.compile(r"(?<=://)[^\s']+")  # -notify's hold secrets, and a slip can put one anywhere


@dataclass(frozen=True)
class Request:
    """What the user asks for."""

    job: str | None = None  # the name of one of JOBS, "help" or "version"
    config: Config = field(default_factory=Config)
    engine: EngineOptions = field(default_factory=EngineOptions)
    exponents: Sequence[int] = ()  # after the job's flag
    factors: str = ""
    verify: Path = Path()
    several_devices: Sequence[int] | None = None  # empty for every GPU
    verbose: bool = False
    watch: bool = False
    json: bool = False
    plot: Path | None = None
    peer: Path | None = None
    post: Post | None = None  # a worker's, from its supervisor
    arguments: Sequence[str] = field(default=(), repr=False)
    notes: Sequence[str] = ()  # to log, once the log is open


def gather(arguments: Sequence[str]) -> Request:
    """The pool's config.txt, then the folder's, then the command line."""
    typed, local, given = _Values(), _Values(), _Values()
    typed.read(arguments)
    for job in ("help", "version"):
        if job in typed:
            return Request(job)
    folder = typed.get("folder", Path()).expanduser()
    local.read_file(folder)
    if pool := typed.get("pool") or local.get("pool"):
        pool = folder / pool.expanduser()
        if not pool.is_dir():
            raise SettingError(f"-pool: {pool} is not a folder")
        if pool.resolve() == folder.resolve():
            raise SettingError("-pool must be another folder than the work folder; choose that with -dir")
        given.read_file(pool)
    given.override(local)
    if "folder" in given:
        given.notes.append("-dir means nothing in config.txt, which is read from the work folder")
    given.override(typed)
    for name, jobs in ONLY_WITH.items():
        if name in given and given.job not in jobs:
            raise SettingError(f"-{name} goes with -{' or -'.join(jobs)}")
    if given.get("block", PRPLL_BLOCKS[0]) not in PRPLL_BLOCKS:
        given.notes.append(f"PRPLL resumes only tests whose block is one of {', '.join(map(str, PRPLL_BLOCKS))}")
    given.update(folder=folder, pool=pool, fft_is_standing="fft" in given and "fft" not in typed, arguments=arguments)
    return _request(given)


def _request(given: "_Values") -> Request:
    if given.get("min_exponent", 0) > given.get("max_exponent", float("inf")):
        raise SettingError("-minExponent is greater than -maxExponent")
    for name in given.keys() & {"results", "residue_folder"}:  # as in gpuowl, which enters -dir first
        given[name] = given["folder"] / given[name].expanduser()
    if has_restarted():  # -from would throw the newer saves away again
        given.update(resume_from=None, inject_at=None)
    listed = given.get("listed")
    pairs = (item.partition("=") for group in given.get("uses", ()) for item in group)
    use = {key.strip().upper(): value.strip() or "1" for key, _, value in pairs}
    after_job = given.get(given.job or "")
    return given.record(
        Request,
        job=given.job,
        config=given.record(Config, clean="noclean" not in given),
        engine=given.record(EngineOptions, use=use, device=listed[0] if listed else None),
        exponents=after_job if isinstance(after_job, tuple) else (),
        several_devices=None if listed is None or len(listed) == 1 else listed,
        notes=[_URL.sub("...", note) for note in given.notes],
    )


Record = TypeVar("Record", Request, Config, EngineOptions)


class _Values(dict[str, Any]):
    """The values of the flags that were given, by name. The last one wins, but a repeatable flag's add up."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    @property
    def job(self) -> str | None:
        return next((flag.name for flag in JOBS if flag.name in self), None)

    def record(self, kind: type[Record], **more: Any) -> Record:
        return kind(**{item.name: self[item.name] for item in fields(kind) if item.name in self} | more)

    def override(self, later: "_Values") -> None:
        if later.job and self.job:
            del self[self.job]
            self.pop("factors", None)
        self._add(later)
        self.notes += later.notes

    def read_file(self, folder: Path) -> None:
        for name in ("config.txt", "worktodo.txt"):
            if (doubled := folder / f"{name}.txt").exists():  # Explorer hides the second ending
                self.notes.append(f"{doubled} is not read; rename it to {name}")
        for number, line in enumerate(read_lines(path := folder / "config.txt"), 1):
            origin = f"{path} line {number}: "
            try:
                words = split_line(line)
            except ValueError:
                raise SettingError(f"{origin}a quote is not closed") from None
            if not is_text("".join(words)):
                self.notes.append(f"{origin}ignoring this line: {NOT_TEXT}")
            elif words and words[0].startswith("!"):
                self.notes.append(f"{origin}PRPLL's settings for one FFT mean nothing here")
            elif words:
                self.read(words, origin)

    def read(self, words: Sequence[str], origin: str = "") -> None:
        """`origin` names a line of config.txt, where an unknown flag is passed over: it may be another program's."""
        try:
            known = [self._for_click(spelling, value, origin) for spelling, value in _pairs(words)]
            parsed = _COMMAND.make_context(None, list(filter(None, known))).params
            self._add({name: value for name, value in parsed.items() if value is not None})
            if len(jobs := [f"-{flag.name}" for flag in JOBS if flag.name in self]) > 1:
                raise click.UsageError(f"{' and '.join(jobs)} are different jobs; give one")
        except click.UsageError as error:
            flag = getattr(error, "param", None)
            where = f"{origin}{flag.spellings[0]}: " if isinstance(flag, Flag) else origin
            raise SettingError(where + _URL.sub("...", error.message)) from None

    def _add(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self[name] = self.get(name, ()) + value if name in ("uses", "notify_urls") else value

    def _for_click(self, spelling: str, value: str, origin: str) -> str | None:
        """The flag as one word, or None where it is passed over with a note."""
        flag = None if spelling in IGNORED else _BY_SPELLING.get(spelling.lower())  # -D is not -d
        if not flag and spelling.lower() in _IGNORED:
            self.notes.append(f"{origin}{spelling} means nothing here: {_IGNORED[spelling.lower()]}")
        elif not flag or (flag.needs_value and not value):
            fault = f"{spelling} needs a value: {flag.usage}" if flag else _unknown(spelling)
            if not origin:
                raise click.UsageError(fault)
            self.notes.append(f"{origin}ignoring {'a flag, as' if flag else 'the'} {fault}")
        elif value in flag.idle:
            self.notes.append(f"{origin}{spelling} {value} means nothing here, and the default holds")
        else:
            if flag.name == "tune" and (words := [item for item in items(value) if re.match("(?i)[a-z]{2}|.*:", item)]):
                self.notes.append(f"{origin}PRPLL's -tune options mean nothing here: {','.join(words)}")
                value = ",".join(item for item in items(value) if item not in words)
            return f"{flag.opts[0]}={value}"
        return None


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag with its value. As for the peers, that is the next word unless that word is a flag."""
    waiting = list(reversed(words))
    while waiting:
        if not (match := _FLAG.fullmatch(word := waiting.pop())):
            raise click.UsageError(_stray(word))
        takes_next = match[2] is None and waiting and not _FLAG.fullmatch(waiting[-1])
        yield match[1], waiting.pop() if takes_next else match[2] or ""


def _unknown(spelling: str) -> str:
    typed = spelling.lower()
    near = [known for known in _BY_SPELLING if sorted(known) == sorted(typed)]
    near += difflib.get_close_matches(typed[:40], _BY_SPELLING, cutoff=0.82)
    # -clean is close to -noclean, and -reserve to -unreserve, but they ask for the opposite.
    near = [known for known in near if known.startswith(("-no", "-un")) == typed.startswith(("-no", "-un"))]
    advice = f"Did you mean {_BY_SPELLING[near[0]].spellings[0]}?" if near else "-h lists the flags."
    return f"unknown flag {quoted(spelling)}. {advice}"


def _stray(word: str) -> str:
    if re.fullmatch("[Mm]?[1-9][0-9]{1,8}", word):
        return f"{quoted(word)} needs a flag before it. Did you mean -prp {word}?"
    if flag := _BY_SPELLING.get(f"-{word.lower().removeprefix('/').replace('?', 'h')}"):
        return f"{quoted(word)} is not a flag. Did you mean {flag.spellings[0]}?"
    return f"{quoted(word)} is not a flag. Flags start with a plain dash, and a value with a space needs quotes."
