"""Every flag: its spellings, its value and its help."""

import re
from pathlib import Path
from typing import Any

import click

from primeowl.core.config import MAX_BLOCK, MAX_DAYS, MAX_PROOF_POWER, MAX_WORKERS, WORK_TYPES, Config
from primeowl.engine.api import MAX_EXPONENT

_DEFAULTS = Config()


class Whole(click.IntRange):
    name = "whole number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not re.fullmatch(r"-?[0-9_]{1,30}", str(value)):
            self.fail(f"{str(value)[:40]!r} is not a whole number", param, ctx)
        return super().convert(value, param, ctx)


class Size(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        size = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)(?:([KMGT])I?B?)?", str(value).upper())
        if not size:
            self.fail(f"{value!r} is not a size such as 500M or 20G", param, ctx)
        return int(float(size[1]) * 1024 ** (1 + "KMGT".index(size[2] or "M")))  # gpuowl's bare numbers are in M


class Name(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not str(value).isprintable():
            self.fail(f"{value!r} is not plain UTF-8 text", param, ctx)
        return str(value)


class Days(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "days"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", str(value)[:30]) or len(value) > 30 or float(value) > MAX_DAYS:
            self.fail(f"{str(value)[:40]!r} is not a number from 0 to {MAX_DAYS}", param, ctx)
        return float(value)


class Devices(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """One number; or a tuple of several, which is empty for every GPU."""

    name = "devices"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | tuple[int, ...]:
        if value.lower() == "all":
            return ()
        numbers = tuple(Whole(0).convert(item.strip(), param, ctx) for item in value.split(","))
        if len(set(numbers)) < len(numbers):
            self.fail("a device is named twice; -workers runs several tests on each", param, ctx)
        return numbers if len(numbers) > 1 else int(numbers[0])


class WorkType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "work type"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        for name, number in WORK_TYPES.items():
            if value.lower() in (name, str(number)):
                return name
        self.fail(f"{value[:40]!r} is not one of {', '.join(WORK_TYPES)}", param, ctx)


EXPONENT = Whole(2, MAX_EXPONENT)
_PATH = click.Path(path_type=Path, readable=False)


def _switch(flag: str, name: str, text: str, *aliases: str) -> click.Option:
    return click.Option([flag, *aliases, name], is_flag=True, help=text)


def _value(flag: str, name: str, metavar: str, kind: Any, text: str, *aliases: str, **more: Any) -> click.Option:
    return click.Option([flag, *aliases, name], metavar=metavar, type=kind, help=text, **more)


JOBS = [
    _value("-prp", "prp", "P", EXPONENT, "Run the PRP test of 2^P - 1."),
    _value("-ll", "ll", "P", EXPONENT, "Run the Lucas-Lehmer test of 2^P - 1."),
    _switch("-primenet", "primenet", "Get work from PrimeNet, do it and report it, until stopped. Needs -user."),
    _switch("-submit", "submit", "Send pending results and proofs to PrimeNet once."),
    _value("-unreserve", "unreserve", "P", EXPONENT, "Give the assignment of 2^P - 1 back to PrimeNet."),
    _switch("-status", "status", "Show the tests, the queue and what is unsent, without touching a GPU."),
    _value("-verify", "verify", "FILE", _PATH, "Verify a proof file; exit 0 only if it is valid."),
    _switch("-selftest", "selftest", "Check known residues; exit non-zero on a mismatch."),
    _value("-bench", "bench", "[P,...]", str, "Time these exponents, or a standard ladder."),
    _value("-tune", "tune", "[P,...]", str, "Search widely for the fastest plans, and remember them."),
    _switch("-devices", "devices", "List the OpenCL devices."),
]

GROUPS = {
    "Jobs (without one, primeowl works through worktodo.txt)": JOBS,
    "Work": [
        _value("-dir", "folder", "DIR", _PATH, "The work folder (default: the current one)."),
        _value("-pool", "pool", "DIR", _PATH, "A shared folder to take work from and put proofs in."),
        _switch("-smallest", "smallest_first", "Take the lowest exponent first."),
        _value("-results", "results", "FILE", _PATH, "Append results to this file."),
        _value("-user", "user", "NAME", Name(), "The PrimeNet user."),
        _value("-cpu", "computer", "NAME", Name(), "The computer's name, for results and PrimeNet."),
        _value("-iters", "iterations", "N", Whole(1), "Stop after exactly N more iterations."),
        _value("-shift", "shift", "N", Whole(0), "The first shift of a new LL test (default: random)."),
    ],
    "PrimeNet": [
        _value(
            "-worktype", "work_type", "TYPE", WorkType(), f"{', '.join(WORK_TYPES)} (default {_DEFAULTS.work_type})."
        ),
        _value(
            "-days", "days", "D", Days(), f"Days of work to queue (default {_DEFAULTS.days:g}); 0 finishes and exits."
        ),
        _value(
            "-cert",
            "cert_percent",
            "PERCENT",
            Whole(0, 100),
            f"The most time for Cert work (default {_DEFAULTS.cert_percent}); 0 for none.",
        ),
        _value("-server", "server", "URL", str, "Talk to this server instead."),
    ],
    "Checks and saves": [
        _value(
            "-block", "block", "L", Whole(2, MAX_BLOCK), f"The Gerbicz block of a new test (default {_DEFAULTS.block})."
        ),
        _value("-save", "saves_kept", "N", Whole(1), f"Savefiles to keep (default {_DEFAULTS.saves_kept})."),
        _value(
            "-saveEvery",
            "save_seconds",
            "SECONDS",
            Whole(1),
            f"Time between saves (default {_DEFAULTS.save_seconds:.0f}).",
        ),
        _value("-from", "resume_from", "K", Whole(0), "Resume from the last save at or before iteration K."),
        _switch("-noclean", "noclean", "Keep a finished test's files."),
        _value("-inject", "inject_at", "K", Whole(1), "Flip a bit at iteration K, to watch the recovery."),
    ],
    "Proofs": [
        _value(
            "-proof", "proof_power", "POWER", Whole(0, MAX_PROOF_POWER), "0 for none (default: the best that fits)."
        ),
        _value("-proofDisk", "proof_disk", "SIZE", Size(), "The most disk for one test's proof residues, such as 20G."),
        _value("-tmpDir", "residue_folder", "DIR", _PATH, "Keep proof residues under this folder."),
    ],
    "Device": [
        _value("-device", "device", "N[,...]|all", Devices(), "The devices, by their numbers in -devices.", "-d"),
        _value("-workers", "workers", "N", Whole(1, MAX_WORKERS), "Run N tests at once on each device."),
        _value(
            "-hangAfter",
            "hang_seconds",
            "SECONDS",
            Whole(1),
            f"Restart a worker that is silent this long (default {_DEFAULTS.hang_seconds:.0f}).",
        ),
        _value("-pci", "pci", "ADDRESS", str, "The device, by its PCI address."),
        _value("-uid", "uid", "ID", str, "The device, by its unique ID."),
        _value(
            "-arith", "arithmetic", "auto|fp64|int", click.Choice(["auto", "fp64", "int"], False), "The arithmetic."
        ),
        _value("-fft", "fft", "SIZE", str, "The transform's size or plan, such as 4M."),
        _value("-use", "use", "KEY[=V],...", str, "Kernel options; NO_ASM forces the portable path.", multiple=True),
        _value("-maxAlloc", "max_alloc", "SIZE", Size(), "The most device memory to use, such as 3G."),
    ],
    "Output": [
        _value("-log", "log_step", "N", Whole(1), "Log every N iterations (default: by time)."),
        _value("-verbose", "verbose", "", str, "Log more.", "-v"),
        _switch("-json", "json", "With -status or -bench: print JSON."),
        _value("-plot", "plot", "FILE", _PATH, "With -bench: draw speed against exponent."),
        _value("-peer", "peer", "PATH", _PATH, "With -bench: time this PRPLL binary too."),
        _switch("-version", "version", "Print the version."),
        _switch("-help", "help", "Print this help.", "-h"),
    ],
}

FLAGS = [flag for group in GROUPS.values() for flag in group]
AS_WORKER = _value("-asWorker", "post", "POST", str, "Added by the supervisor to the flags of each worker.")
VALUE_IS_OPTIONAL = ("bench", "tune", "verbose")  # PRPLL's -verbose may have a level

# PRPLL's and gpuowl's flags that mean nothing here, with what primeowl does instead.
IGNORED = {
    flag: reason
    for flags, reason in {
        "-carry -unsafeMath -safeMath -od -ztune -carryTune -ctune": "primeowl chooses and tunes its own kernels",
        "-time -info": "-bench shows sizes and times",
        "-roe": "round-off is logged with each check",
        "-cache -binary -dump": "kernels are always cached",
        "-yield -cudaYield -nospin": "primeowl never spins while it waits",
        "-B1 -B2 -rB2 -D -mprimeDir": "primeowl does no P-1 factoring",
        "-autoverify": "every proof is verified",
        "-keep": "-noclean keeps a test's files",
        "-jacobi": "Jacobi checks are due by time",
    }.items()
    for flag in flags.split()
}


def help_text() -> str:
    page = click.HelpFormatter(max_width=110)
    page.write_usage("primeowl", "[FLAGS]")
    page.write_paragraph()
    page.write_text(
        "Tests Mersenne numbers 2^P - 1 for GIMPS. Run the same command again to resume. "
        "Flags take one dash or two, and may also stand in config.txt in the work folder."
    )
    for title, flags in GROUPS.items():
        with page.section(title):
            page.write_dl([(f"{', '.join(flag.opts)} {flag.metavar or ''}", flag.help or "") for flag in flags])
    return page.getvalue()
