"""-bench: the speed of a squaring, on the plan that a whole test would use."""

import json
import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from primeowl.cli.bench import chart
from primeowl.cli.bench.peer import PEER_ITERATIONS, Peer
from primeowl.cli.bench.timing import Timing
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
            click.echo(timings[-1].line())
    if as_json:
        click.echo(json.dumps({"version": __version__, "results": [timing.data() for timing in timings]}, indent=2))
    if plot and timings:
        chart.draw(timings, plot)
    return bool(timings) and all(timing.agrees for timing in timings if timing.peer)


def _time(ladder: Ladder, exponent: int, rival: Peer | None) -> Timing:
    with closing(ladder.open(Workload(exponent, squarings=exponent))) as engine:
        microseconds = time_squaring(engine, _RUN_SECONDS) * 1e6
        if rival is None:
            return Timing(exponent, engine.info, microseconds)
        reg = engine.new(3)
        engine.square(reg, PEER_ITERATIONS)
        res64 = engine.res64(reg)
    return Timing(exponent, engine.info, microseconds, res64, rival.time(exponent, ladder.device_of(engine)))
