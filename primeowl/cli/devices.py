"""-devices: each OpenCL device, and whether it gives right answers."""

from dataclasses import replace

import click

from primeowl.core.errors import SettingError
from primeowl.device.choice import cards, named_card
from primeowl.device.discover import Device, find_devices
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.records import Records
from primeowl.engine.select.rungs import offers
from primeowl.engine.select.search import Search
from primeowl.engine.select.settings import HOW_TO_GET_A_RUNTIME

_SAMPLE = Workload(exponent=1_257_787, squarings=0)


def show(options: EngineOptions) -> bool:
    """List the devices, and try the kernels on each, or on the one that the user named. True when one is usable."""
    devices = find_devices()
    named = named_card(devices, options.device, options.pci, options.uid)
    card_of = {device: card for card in cards(devices) for device in card}
    usable = []
    for device in named[:1] if named else devices:
        click.echo(_describe(device, card_of.get(device, [device])[0]))
        works, status = (False, device.problem) if device.problem else _try_kernels(device, options)
        click.echo(f"   {'usable' if works else 'NOT usable'}: {status}")
        if works:
            usable.append(device)
    if not usable:
        click.echo(f"No usable OpenCL device. {HOW_TO_GET_A_RUNTIME}")
        return False
    if not named:
        default = next(device for device in card_of if device in usable)
        click.echo(f"The default is device {default.number}; -device, -pci and -uid choose another.")
    return True


def _describe(device: Device, best_view: Device) -> str:
    target = device.target
    facts = [
        ("discrete GPU" if device.is_discrete else "integrated GPU") if target.is_gpu else "CPU",
        f"architecture {target.architecture or 'not reported'}",
        f"{target.compute_units} compute units",
        f"{target.memory_bytes / 2**30:.1f} GiB",
        ("slow FP64" if target.has_slow_fp64 else "FP64") if target.has_fp64 else "no FP64",
    ]
    origin = [f"driver {device.driver}"]
    if device.pci:
        origin.append(f"-pci {device.pci}")
    if device.uid and target.is_gpu:
        origin.append(f"-uid {device.uid}")
    if device != best_view:
        origin.append(f"the same processor as device {best_view.number}")
    return f"{device.number}: {device.name}\n   {', '.join(facts)}\n   {', '.join(origin)}"


def _try_kernels(device: Device, options: EngineOptions) -> tuple[bool, str]:
    options = replace(options, fft=None)  # the user's size is not meant for the sample's exponent
    try:
        rungs = offers([device], options, _SAMPLE)
    except SettingError as refusal:
        return False, str(refusal)
    if not rungs:
        return False, "none of the allowed kernels suit it"
    search = Search(rungs, options, _SAMPLE, Records(forgiving=True))
    if choice := search.fastest():
        return True, f"its {choice.rung.name} kernels pass the known-answer test"
    return False, "; ".join(dict.fromkeys(search.failures().values()))
