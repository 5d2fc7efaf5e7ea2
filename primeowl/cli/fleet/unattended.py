"""A run with a supervisor: which workers it has, and the PrimeNet client beside them."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from primeowl.cli.fleet.post import Post
from primeowl.cli.fleet.supervisor import supervise
from primeowl.cli.parse import Request
from primeowl.core.config import Config
from primeowl.device.choice import distinct_gpus
from primeowl.device.discover import find_devices
from primeowl.engine.api import EngineOptions
from primeowl.engine.select.settings import allowed_devices, check_options
from primeowl.primenet.client import Client, submit
from primeowl.queue.pool import Pool
from primeowl.queue.worker import say_no_work_is_left
from primeowl.queue.worktodo import WorkFile, workers_with_files
from primeowl.system.locks import guarded
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)


def run_unattended(request: Request, stop: Stop) -> bool:
    config, options, online = request.config, request.engine, request.job == "primenet"
    with stop.abruptly():
        devices = choose_devices(options, request.several_devices)
        best = allowed_devices(replace(options, device=devices[0]), find_devices())[:1] if online else []
    if online and config.days and not (best and best[0].target.is_gpu) and "cofactor" not in config.work_type:
        log.warning("Without a GPU such a test takes months or more. -worktype cofactor asks for shorter ones.")
    posts = assign_posts(config, devices, waits=online and config.days > 0)
    queue = WorkFile(config.folder / "worktodo.txt", stop)
    busy = f"another primeowl is running the workers of {config.folder.absolute()}"
    with guarded(config.folder / "supervisor", stop, busy), ExitStack() as stack:
        if config.pool:  # a run without workers may have died while it took a line
            Pool(config.pool, queue, stop).recover()
        client = Client(config, len(posts), best[0].name if best else "") if online else None
        if client:
            client.start()
            stack.callback(client.close)

        def check_client() -> None:
            if client and client.failure:
                raise client.failure

        succeeded = supervise(posts, request.arguments, config.hang_seconds, stop, check_client)
    if online:
        with stop.abruptly():
            succeeded &= submit(config, stop)
    elif succeeded and config.iterations is None:
        say_no_work_is_left(config, queue.path.absolute())
    if not succeeded:
        log.error("Not all of the work was done. The logs in %s say why.", config.folder.absolute())
    return succeeded


def choose_devices(options: EngineOptions, listed: Sequence[int] | None) -> Sequence[int | None]:
    """Their numbers, with None for the best. A setting that cannot work is refused before any work is reserved."""
    devices: Sequence[int | None] = [options.device] if listed is None else listed
    if not devices:
        devices = [device.number for device in distinct_gpus(find_devices())]
    if not devices:
        log.warning("-device all finds no GPU, so the CPU does the work. `primeowl -devices` lists what there is.")
        devices = [None]
    for device in devices:
        check_options(replace(options, device=device))
    return devices


def assign_posts(config: Config, devices: Sequence[int | None], *, waits: bool) -> list[Post]:
    count = len(devices) * (config.workers or 1)
    beyond = [number for number in workers_with_files(config.folder) if number is not None and number >= count]
    listed = [] if devices == [None] else find_devices()
    addresses: dict[int | None, str] = {device.number: device.pci for device in listed if device.pci}
    return [
        Post(number, device, [other for other in beyond if other % count == number], waits, addresses.get(device))
        for number, device in zip(range(count), itertools.cycle(devices))
    ]
