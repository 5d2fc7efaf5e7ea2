"""-bench: the speed of a squaring, on the plan that a whole test would use."""

import json
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from primeowl.cli.bench import chart
from primeowl.cli.bench.peer import PEER_ITERATIONS, Peer
from primeowl.core.errors import SettingError
from primeowl.core.version import __version__
from primeowl.engine.api import EngineOptions, Workload, check_exponent
from primeowl.engine.select.known_answers import time_squaring
from primeowl.engine.select.ladder import Ladder

log = logging.getLogger(__name__)

STANDARD_EXPONENTS = (1_257_787, 19_000_013, 77_936_863, 136_279_841, 150_000_001, 332_192_831)
_RUN_SECONDS = 0.7


def run(
    options: EngineOptions, exponents: Sequence[int], *, as_json: bool, plot: Path | None, peer: Path | None
) -> bool:
    """Print each exponent's speed. False when nothing was timed, or when the peer failed or disagreed."""
    for exponent in exponents:
        check_exponent(exponent)
    if plot:
        chart.check_can_draw(plot)
    rival = Peer(peer, exponents) if peer else None
    ladder = Ladder(options)
    timings = []
    for exponent in exponents or STANDARD_EXPONENTS:
        try:
            timings.append(_time(ladder, exponent, rival))
        except SettingError as refusal:
            if exponents:
                raise
            log.warning("Skipping %d: %s", exponent, refusal)
            continue
        if not as_json:
            click.echo(_line(timings[-1]))
    if as_json:
        click.echo(json.dumps({"version": __version__, "results": timings}, indent=2))
    if plot and timings:
        chart.draw(timings, plot)
    return bool(timings) and all(timing["peer"].get("agrees") for timing in timings if "peer" in timing)


def _time(ladder: Ladder, exponent: int, rival: Peer | None) -> dict[str, Any]:
    """As -json prints it."""
    with closing(ladder.open(Workload(exponent, squarings=exponent))) as engine:
        microseconds = time_squaring(engine, _RUN_SECONDS) * 1e6
        timing = {"exponent": exponent, "us_per_it": round(microseconds, 3), **asdict(engine.info)}
        del timing["retry_at"]
        if rival is None:
            return timing
        engine.square(reg := engine.new(3), PEER_ITERATIONS)
        res64 = f"{engine.res64(reg):016x}"
    if "error" in (peer := rival.time(exponent, ladder.device_of(engine))):
        return timing | {"peer": peer}
    return timing | {"res64": res64, "peer": peer | {"agrees": peer["res64"] == res64}}


def _line(timing: dict[str, Any]) -> str:
    exponent, microseconds = timing["exponent"], timing["us_per_it"]
    days, digits = exponent * microseconds / 86_400e6, 1 if microseconds >= 1 else 3
    line = f"{exponent:>10} {microseconds:9.{digits}f} us/it  {days:8.2f} days a test"
    line += f"  {timing['arithmetic']} {timing['plan']}"
    if not (peer := timing.get("peer")):
        return line
    if "error" in peer:
        return f"{line}; PRPLL FAILED: {peer['error']}"
    line += f"; {peer['us_per_it'] / microseconds:.2f}x PRPLL's speed ({peer['us_per_it']:.1f} us on {peer['device']})"
    if peer["agrees"]:
        return f"{line}; residues agree"
    return f"{line}; RESIDUES DIFFER: {timing['res64']} here, {peer['res64']} there"
