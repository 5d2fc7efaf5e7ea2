from dataclasses import replace
from itertools import permutations

import pytest

from primeowl.core.errors import SettingError
from primeowl.device.choice import best_first, distinct_gpus, named_card
from tests.device.described import (
    CPU_ON_INTEL,
    CPU_ON_POCL,
    CPU_ON_RUSTICL,
    GTX_1050,
    IRIS,
    OLD_CARD,
    RADEON_VII,
    RADEON_VII_ON_RUSTICL,
    RTX_4090,
    RX_7900,
    machine,
)


def names(devices):
    return [device.name for device in devices]


def numbers(devices):
    return [device.number for device in devices]


@pytest.mark.parametrize(
    "ranking",
    [
        (RTX_4090, GTX_1050, IRIS, CPU_ON_POCL),
        (RADEON_VII, RADEON_VII_ON_RUSTICL, GTX_1050, IRIS),
        (RX_7900, RADEON_VII, CPU_ON_INTEL),
        (CPU_ON_INTEL, CPU_ON_POCL, CPU_ON_RUSTICL),
    ],
    ids=["discrete before integrated", "a card's other driver before the next card", "paired units", "CPU runtimes"],
)
def test_the_ranking_does_not_depend_on_the_slots(ranking):
    for slots in permutations(ranking):
        assert names(best_first(machine(*slots))) == names(ranking)


def test_an_unusable_device_is_never_ranked():
    assert names(best_first(machine(OLD_CARD, IRIS))) == [IRIS.name]


@pytest.mark.parametrize("addresses", [("", ""), ("0e:00.0", "0c:00.0")], ids=["no addresses", "addresses"])
def test_two_like_cards_seen_through_two_drivers_are_two_gpus(addresses):
    seen_again = [replace(RADEON_VII_ON_RUSTICL, pci=address) for address in addresses]
    devices = machine(*seen_again, RADEON_VII, replace(RADEON_VII, pci="0e:00.0"), CPU_ON_POCL)
    assert numbers(distinct_gpus(devices)) == [2, 3]
    assert numbers(named_card(devices, None, "0c:00.0", None)) == [2, 1 if addresses[0] else 0]


def test_cards_at_different_addresses_stay_apart():
    assert len(distinct_gpus(machine(RADEON_VII, replace(RADEON_VII_ON_RUSTICL, pci="0f:00.0")))) == 2


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((0, None, None), [0]),
        ((3, None, None), [3, 2]),
        ((None, "0C:00.0", None), [2, 3]),
        ((None, "0000:01:00.0", None), [1]),
        ((None, None, "GPU-0123ABCD-0123-abcd-0123-abcd0123abcd"), [1]),
    ],
)
def test_the_user_names_a_card(flags, expected):
    devices = machine(IRIS, RTX_4090, RADEON_VII, RADEON_VII_ON_RUSTICL, CPU_ON_POCL)
    assert numbers(named_card(devices, *flags)) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((7, None, None), r"No device matches -device 7.*1 \(RTX 4090\)"),
        ((-1, None, None), "No device matches"),
        ((0, "01:00.0", None), "No device matches -device 0 -pci 01:00.0"),
        ((None, None, ""), "No device matches"),
        ((None, "left slot", None), "such as 0c:00.0"),
        ((2, None, None), "Cannot use device 2.*OpenCL C 1.1"),
    ],
)
def test_a_name_that_cannot_work_is_refused(flags, message):
    with pytest.raises(SettingError, match=message):
        named_card(machine(IRIS, RTX_4090, OLD_CARD), *flags)
