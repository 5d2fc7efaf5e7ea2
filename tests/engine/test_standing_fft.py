"""An -fft in config.txt must not strand the work that it does not suit."""

import pytest

from primeowl.cli.parse import engine_options_of, gather
from primeowl.core.errors import SettingError
from primeowl.engine.select.ladder import Ladder


@pytest.fixture
def words_for(tmp_path, device):
    (tmp_path / "config.txt").write_text("-fft 4K")

    def words(exponent, *typed):
        options = engine_options_of(gather(["-dir", str(tmp_path), *typed]))
        return Ladder(options, [device]).open(exponent, squarings=1).info.words

    return words


def test_it_holds_where_it_suits_and_gives_way_elsewhere(words_for):
    assert words_for(44_497) == 4096
    assert words_for(216_091) > 4096
    assert words_for(127) == 0


def test_a_typed_one_is_refused(words_for):
    with pytest.raises(SettingError, match="does not suit"):
        words_for(127, "-fft", "4K")
