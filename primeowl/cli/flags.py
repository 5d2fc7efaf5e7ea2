"""Every flag: its spellings, its value and its help. One named as a field of Config or EngineOptions sets that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from primeowl.cli import values
from primeowl.cli.fleet.post import Post
from primeowl.cli.values import whole
from primeowl.core.config import MAX_B1, MAX_B2, MAX_BLOCK, MAX_PROOF_POWER, MAX_WORKERS, WORK_TYPES, Config
from primeowl.engine.api import ARITHMETIC_CHOICES


class Flag(click.Option):
    """`usage` is as the help shows it, and a value in brackets is optional.

    Click gets each flag as --name=value: with one dash, it would read the slip -dri as `-d ri`.
    `idle` are values that the peers take and that mean nothing here.
    """

    def __init__(self, usage: str, name: str, kind: Any, text: str, idle: Sequence[str] = (), **more: Any) -> None:
        self.usage, self.idle = usage, idle
        self.spellings = [word.rstrip(",") for word in usage.split() if word.startswith("-")]
        self.needs_value = not usage.split()[-1].startswith(("-", "["))
        super().__init__([*(f"-{spelling}" for spelling in self.spellings), name], type=kind, help=text, **more)


_DEFAULT = Config()
_ARITHMETICS = click.Choice(ARITHMETIC_CHOICES, case_sensitive=False)
_SWITCH = values.switch

JOBS = [
    Flag("-prp P", "prp", values.one_exponent, "Run the PRP test of 2^P - 1."),
    Flag("-ll P", "ll", values.one_exponent, "Run the Lucas-Lehmer test of 2^P - 1."),
    Flag("-pm1 P", "pm1", values.one_exponent, "Look for a factor of 2^P - 1 by the P-1 method."),
    Flag("-primenet", "primenet", _SWITCH, "Get work from PrimeNet, do it and report it, until stopped."),
    Flag("-submit", "submit", _SWITCH, "Send pending results and proofs to PrimeNet once."),
    Flag("-unreserve P|all", "unreserve", values.exponent_or_all, "Give assignments back to PrimeNet."),
    Flag("-status", "status", _SWITCH, "Show the tests, the queue and what is unsent, without touching a GPU."),
    Flag("-verify FILE|P", "verify", Path, "Verify a proof file; exit 0 only if it is valid."),
    Flag("-selftest", "selftest", _SWITCH, "Check known residues; exit non-zero on a mismatch."),
    Flag("-bench [P,...]", "bench", values.sample_exponents, "Time these exponents, or a standard ladder."),
    Flag("-tune [P,...]", "tune", values.sample_exponents, "Search widely for the fastest plans, and remember them."),
    Flag("-devices", "devices", _SWITCH, "List the OpenCL devices."),
]

GROUPS = {
    "Jobs (without one, primeowl works through worktodo.txt)": JOBS,
    "Work": [
        Flag("-dir DIR", "folder", Path, "The work folder (default: the current one)."),
        Flag("-pool DIR", "pool", Path, "A shared folder to take work from and put proofs in."),
        Flag("-smallest", "smallest_first", _SWITCH, "Take the lowest exponent first."),
        Flag("-results FILE", "results", Path, "Append results to this file."),
        Flag("-user NAME", "user", values.name, "The PrimeNet user."),
        Flag("-cpu NAME", "computer", values.name, "The computer's name, for results and PrimeNet."),
        Flag("-factors F,...", "factors", str, "With -prp or -pm1: known factors, which are divided out."),
        Flag("-B1 N", "b1", values.bound(MAX_B1), "P-1's first bound, such as 1M (default: the best).", ["0"]),
        Flag("-B2 N", "b2", values.bound(MAX_B2), "P-1's second bound; up to B1 for no stage 2.", ["0"]),
        Flag("-iters N", "iterations", whole(1), "Stop after exactly N more iterations."),
        Flag("-shift N", "shift", whole(0), "The first shift of a new LL test (default: random)."),
    ],
    "PrimeNet": [
        Flag("-worktype TYPE", "work_type", values.work_type, f"{', '.join(WORK_TYPES)} (default first)."),
        Flag("-days D", "days", values.days, f"Days of work to queue (default {_DEFAULT.days:g}); 0 finishes up."),
        Flag("-minExponent P", "min_exponent", values.round_exponent, "The least exponent to ask for, such as 150M."),
        Flag("-maxExponent P", "max_exponent", values.round_exponent, "The greatest exponent to ask for."),
        Flag("-cert PERCENT", "cert_percent", whole(0, 100), f"Time for Cert work (default {_DEFAULT.cert_percent})."),
        Flag("-server URL", "server", str, "Talk to this server instead."),
    ],
    "Checks and saves": [
        Flag("-block L", "block", whole(2, MAX_BLOCK), f"The Gerbicz block (default {_DEFAULT.block}).", ["1"]),
        Flag("-save N", "saves_kept", whole(1), f"Savefiles to keep (default {_DEFAULT.saves_kept}).", ["0"]),
        Flag("-saveEvery SECONDS", "save_seconds", whole(1), f"Between saves (default {_DEFAULT.save_seconds:g})."),
        Flag("-from K", "resume_from", whole(0), "Resume from the last save at or before iteration K."),
        Flag("-noclean", "noclean", _SWITCH, "Keep a finished test's files."),
        Flag("-inject K", "inject_at", whole(1), "Flip a bit at iteration K, to watch the recovery."),
    ],
    "Proofs": [
        Flag("-proof POWER", "proof_power", whole(0, MAX_PROOF_POWER), "0 for none (default: the best that fits)."),
        Flag("-proofDisk SIZE", "proof_disk", values.size, "The most disk for one test's proof residues, such as 20G."),
        Flag("-tmpDir DIR", "residue_folder", Path, "Keep proof residues under this folder."),
    ],
    "Device": [
        Flag("-device, -d N[,...]|all", "listed", values.devices, "The devices, by their numbers in -devices."),
        Flag("-workers N", "workers", whole(1, MAX_WORKERS), "Run N tests at once on each device."),
        Flag("-hangAfter SECONDS", "hang_seconds", whole(1), "Restart a worker that is silent this long."),
        Flag("-pci ADDRESS", "pci", str, "The device, by its PCI address."),
        Flag("-uid ID", "uid", str, "The device, by its unique ID."),
        Flag(f"-arith {'|'.join(ARITHMETIC_CHOICES)}", "arithmetic", _ARITHMETICS, "The arithmetic."),
        Flag("-fft SIZE", "fft", str, "The transform's size or plan, such as 4M."),
        Flag("-use KEY[=V],...", "uses", values.items, "Kernel options, such as NO_ASM.", multiple=True),
        Flag("-maxAlloc SIZE", "max_alloc", values.size, "The most device memory, such as 3G.", ["0", "0M", "0G"]),
    ],
    "Output": [
        Flag("-log N", "log_step", whole(1), "Log every N iterations (default: by time).", ["0"]),
        Flag("-verbose, -v [LEVEL]", "verbose", lambda level: whole(0)(level or "1") > 0, "Log more."),
        Flag("-notify URL", "notify_urls", str, "Tell this Apprise URL of a find or a failure.", multiple=True),
        Flag("-watch", "watch", _SWITCH, "With -status: keep the view live."),
        Flag("-json", "json", _SWITCH, "With -status or -bench: print JSON."),
        Flag("-plot FILE", "plot", Path, "With -bench: draw speed against exponent."),
        Flag("-peer PATH", "peer", Path, "With -bench: time this PRPLL binary too."),
        Flag("-version", "version", _SWITCH, "Print the version."),
        Flag("-help, -h", "help", _SWITCH, "Print this help."),
    ],
}

FLAGS = [flag for group in GROUPS.values() for flag in group]
AS_WORKER = Flag("-asWorker POST", "post", Post.parse, "Added by the supervisor to the flags of each worker.")
ONLY_WITH = {
    "factors": ("prp", "pm1"),
    "watch": ("status",),
    "json": ("bench", "status"),
    "plot": ("bench",),
    "peer": ("bench",),
}

# PRPLL's and gpuowl's flags that mean nothing here, with what primeowl does instead.
IGNORED = {
    flag: reason
    for flags, reason in {
        "-carry -unsafeMath -safeMath -od -flush -ztune -carryTune -ctune -qtune -roeTune -qroeTune": (
            "primeowl chooses and tunes its own kernels"
        ),
        "-time -profile -info": "-bench shows sizes and times",
        "-roe": "round-off is logged with each check",
        "-cache -binary -dump": "kernels are always cached",
        "-yield -cudaYield -nospin": "primeowl never spins while it waits",
        "-rB2 -D -mprimeDir": "primeowl plans and runs stage 2 of P-1 itself, and -B2 sets its bound",
        "-autoverify": "every proof is verified",
        "-keep -cleanup": "a finished test's files are removed, unless -noclean keeps them",
        "-jacobi": "Jacobi checks are due by time",
        "-checkstep -cl -debug -defaults -kind -kset -legacy -list -logstep -longCarry -longTail -masterDir -maxBufs"
        " -notime -offset -poolDir -precompiled -prt -savestep -size -step -supersafe -tail -tf -verbosity": (
            "it is an old gpuowl's, and -h lists today's flags"
        ),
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
            page.write_dl([(flag.usage, flag.help or "") for flag in flags])
    return page.getvalue()
