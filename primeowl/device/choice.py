"""Rank devices, tell one card seen twice from two cards, and find the one that the user named."""

from collections.abc import Sequence

from primeowl.core.errors import SettingError
from primeowl.device import identity
from primeowl.device.discover import AMD, INTEL, NVIDIA, Device

Card = list[Device]  # one processor through each of its drivers, best driver first

# Any other driver, above all the maker's own, comes before these.
_LAST_DRIVERS = ("pocl", "rusticl", "Clover", "OpenCLOn12", "Intel(R) FPGA", "Oclgrind")

_LANES_PER_UNIT = {NVIDIA: 128, AMD: 64, INTEL: 8}
_OTHER_LANES_PER_UNIT = 16


def cards(devices: Sequence[Device]) -> list[Card]:
    """The usable processors: discrete GPUs by strength, then integrated ones, then the CPU."""
    found: list[Card] = []
    for device in sorted((device for device in devices if not device.problem), key=_driver_rank):
        card = next((card for card in found if _shows_card(device, card)), None)
        if card is None:
            found.append([device])
        else:
            card.append(device)
    return sorted(found, key=lambda card: _strength(card[0]), reverse=True)


def best_first(devices: Sequence[Device]) -> list[Device]:
    return [device for card in cards(devices) for device in card]


def distinct_gpus(devices: Sequence[Device]) -> list[Device]:
    """Each usable GPU once, through its best driver, strongest first."""
    return [card[0] for card in cards(devices) if card[0].target.is_gpu]


def named_card(devices: Sequence[Device], number: int | None, pci: str | None, uid: str | None) -> Card | None:
    """The card that -device, -pci and -uid name, with the named driver first; None when they name nothing."""
    matches, flags = list(devices), []
    if number is not None:
        matches = [device for device in matches if device.number == number]
        flags.append(f"-device {number}")
    if pci is not None:
        address = identity.parse_pci(pci)
        if address is None:
            raise SettingError(f"-pci takes an address such as 0c:00.0, not {pci!r}. `primeowl -devices` lists them.")
        matches = [device for device in matches if device.pci == address]
        flags.append(f"-pci {pci}")
    if uid is not None:
        matches = [device for device in matches if device.uid and device.uid == identity.parse_uid(uid)]
        flags.append(f"-uid {uid}")
    if not flags:
        return None
    if not matches:
        known = ", ".join(f"{device.number} ({device.name})" for device in devices) or "none"
        raise SettingError(f"No device matches {' '.join(flags)}. Devices here: {known}. See `primeowl -devices`.")
    for card in cards(devices):
        if any(device in matches for device in card):
            return sorted(card, key=lambda device: device not in matches)
    raise SettingError(f"Cannot use {matches[0]}: {matches[0].problem}. Choose another from `primeowl -devices`.")


def _driver_rank(device: Device) -> tuple[int, bool]:
    place = next((place for place, name in enumerate(_LAST_DRIVERS) if device.platform.startswith(name)), -1)
    return place, not device.target.has_fp64


def _shows_card(device: Device, card: Card) -> bool:
    first = card[0]
    if not device.target.is_gpu or not first.target.is_gpu:
        return device.target.is_gpu == first.target.is_gpu
    if any(device.driver == other.driver for other in card):  # a driver lists each card once
        return False
    if device.pci and first.pci:
        return device.pci == first.pci
    # Without addresses, two drivers' lists of one maker's cards are paired in order.
    return (device.maker, device.is_discrete) == (first.maker, first.is_discrete)


def _strength(device: Device) -> tuple[bool, bool, int, int]:
    lanes = _LANES_PER_UNIT.get(device.maker, _OTHER_LANES_PER_UNIT)
    target = device.target
    if target.vendor == "amd" and len(target.architecture) > len("gfx90a"):
        lanes *= 2  # from gfx1010 on, AMD's driver counts pairs of compute units
    return (
        target.is_gpu,
        device.is_discrete,
        target.compute_units * lanes * max(device.clock_mhz, 1),
        target.memory_bytes,
    )
