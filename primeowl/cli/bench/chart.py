"""Draw speed against exponent. matplotlib is optional, so it is imported only here, and late."""

from collections.abc import Sequence
from pathlib import Path

from primeowl.cli.bench.timing import Timing
from primeowl.core.errors import SettingError


def check_can_draw(path: Path) -> None:
    """Refuse before the benchmark, not after it."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError:
        raise SettingError("-plot needs matplotlib: install primeowl's `plot` extra.") from None
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise SettingError(f"-plot takes a file name that ends in .svg, .png or .pdf, not {path}.")
    if not path.parent.is_dir():
        raise SettingError(f"-plot cannot write {path}: there is no folder {path.parent}.")


def draw(timings: Sequence[Timing], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    timings = sorted(timings, key=lambda timing: timing.exponent)
    curves = {
        "primeowl": [(timing.exponent, timing.microseconds) for timing in timings],
        "PRPLL": [(each.exponent, each.peer.microseconds) for each in timings if each.peer and not each.peer.fault],
    }
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        if points:
            axes.loglog([p / 1e6 for p, _ in points], [time for _, time in points], marker="o", label=name)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="exponent, millions", ylabel="µs per squaring (lower is faster)", title=timings[-1].engine.device)
    axes.grid(alpha=0.3)
    axes.legend()
    try:
        figure.savefig(path)
    except OSError as error:
        raise SettingError(f"-plot cannot write {path}: {error.strerror}.") from error
