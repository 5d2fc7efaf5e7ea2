"""Time a PRPLL binary that the user supplies."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gmpy2

from primeowl.core.errors import SettingError
from primeowl.device.discover import Device, find_devices
from primeowl.device.drivers import loader_variables

PEER_ITERATIONS = 10_000  # the fewest that PRPLL's -iters takes
LIMIT_SECONDS = 3600.0

_SETTINGS_FILES = ("config.txt", "tune.txt")
_FOLDER_FLAGS = re.compile(rb"(?<!\S)-(?:dir|pool)[ \t]+\S+")  # they would lead it into the user's own work
_LAST_CHECK = re.compile(rf"\bOK +{PEER_ITERATIONS} ([0-9a-f]{{16}}) +(\d+(?:\.\d+)?)")
_DEVICE_LINE = re.compile(r"device \d+, OpenCL [^,]*, (.*), unique id")


@dataclass(frozen=True)
class PeerTiming:
    microseconds: float = 0.0  # per squaring, as it reports
    res64: int = 0
    device: str = ""
    fault: str = ""


class Peer:
    def __init__(self, binary: Path, exponents: Sequence[int]) -> None:
        self._binary = binary.absolute()
        if not (os.access(binary, os.X_OK) and binary.is_file()):
            raise SettingError(f"-peer takes the path of a PRPLL binary, and {binary} is not an executable file.")
        for exponent in exponents:
            if not gmpy2.is_prime(exponent):
                raise SettingError(
                    f"-peer needs prime exponents, since PRPLL replaces any other: try {gmpy2.next_prime(exponent)}"
                    f" for {exponent}."
                )

    def time(self, exponent: int, device: Device | None) -> PeerTiming:
        """Run it in an empty folder, with the settings that lie beside it. Its exit status tells nothing."""
        command = [str(self._binary), "-prp", str(exponent), "-iters", str(PEER_ITERATIONS), "-block", "200"]
        if device:
            same_driver = [other.number for other in find_devices() if other.driver == device.driver]
            command += ["-device", str(same_driver.index(device.number))]
        try:
            with tempfile.TemporaryDirectory(prefix="primeowl-peer-") as folder, loader_variables() as variables:
                for name in _SETTINGS_FILES:
                    if (source := self._binary.with_name(name)).is_file():
                        Path(folder, name).write_bytes(_FOLDER_FLAGS.sub(b"", source.read_bytes()))
                finished = subprocess.run(
                    command,
                    cwd=folder,
                    env={**os.environ, **variables},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    timeout=LIMIT_SECONDS,
                )
        except (OSError, subprocess.TimeoutExpired) as error:
            return PeerTiming(fault=str(error))
        return _read_log(finished.stdout.decode(errors="replace"))


def _read_log(text: str) -> PeerTiming:
    check, device = _LAST_CHECK.search(text), _DEVICE_LINE.search(text)
    if check is None:
        ending = " / ".join(line.strip() for line in text.strip().splitlines()[-2:])
        return PeerTiming(fault=f"it logged no good check at {PEER_ITERATIONS}, and ended with {ending[-300:]!r}")
    return PeerTiming(float(check[2]), int(check[1], 16), device[1] if device else "a device that it did not name")
