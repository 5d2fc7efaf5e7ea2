"""Progress lines."""

import pytest

from primeowl.runner.progress import format_duration


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "0s"), (59.6, "1m 00s"), (1145, "19m 05s"), (3599.7, "1h 00m"), (86_390, "1d 00h 00m"), (11_100, "3h 05m")],
)
def test_a_duration_names_its_units(seconds, text):
    assert format_duration(seconds) == text
