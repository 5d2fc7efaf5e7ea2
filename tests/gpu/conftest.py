"""These tests are skipped without a GPU."""

import pytest

from primeowl.device.choice import best_first
from primeowl.device.discover import find_devices


@pytest.fixture(scope="module")
def gpu():
    for device in best_first(find_devices()):
        if device.target.is_gpu:
            return device
    pytest.skip("there is no GPU")
