"""Every flag: its spellings, its value and its help."""

import re
from pathlib import Path
from typing import Any

import click

from primeowl.config import MAX_BLOCK, MAX_PROOF_POWER, Config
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


EXPONENT = Whole(2, MAX_EXPONENT)
_PATH = click.Path(path_type=Path, readable=False)


def _switch(flag: str, name: str, text: str, *aliases: str) -> click.Option:
    return click.Option([flag, *aliases, name], is_flag=True, help=text)


def _value(flag: str, name: str, metavar: str, kind: Any, text: str, *aliases: str, **more: Any) -> click.Option:
    return click.Option([flag, *aliases, name], metavar=metavar, type=kind, help=text, **more)


JOBS = [
    _value("-prp", "prp", "P", EXPONENT, "Run the PRP test of 2^P - 1."),
    _value("-ll", "ll", "P", EXPONENT, "Run the Lucas-Lehmer test of 2^P - 1."),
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
        _value("-user", "user", "NAME", Name(), "The PrimeNet user, for results."),
        _value("-cpu", "computer", "NAME", Name(), "The computer's name, for results."),
        _value("-iters", "iterations", "N", Whole(1), "Stop after exactly N more iterations."),
        _value("-shift", "shift", "N", Whole(0), "The first shift of a new LL test (default: random)."),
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
        _value("-device", "device", "N", Whole(0), "The device, by its number in -devices.", "-d"),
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
        _switch("-json", "json", "With -bench: print JSON."),
        _value("-plot", "plot", "FILE", _PATH, "With -bench: draw speed against exponent."),
        _value("-peer", "peer", "PATH", _PATH, "With -bench: time this PRPLL binary too."),
        _switch("-version", "version", "Print the version."),
        _switch("-help", "help", "Print this help.", "-h"),
    ],
}

FLAGS = [flag for group in GROUPS.values() for flag in group]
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
        "-workers": "one process runs one test at a time",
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
