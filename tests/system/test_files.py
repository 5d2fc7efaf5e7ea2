"""Atomic files and locks."""

import pytest

from primeowl.system.atomic import make_folder
from primeowl.system.locks import exclusive, guarded, locked
from primeowl.system.stop import Stop


def enter(manager):
    with manager:
        pass


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: make_folder(folder, "9941", "proof"),
        lambda folder: enter(locked(folder / "worktodo.txt", Stop())),
        lambda folder: enter(guarded(folder / "worker-0", Stop())),
        lambda folder: enter(exclusive(folder / "9941")),
    ],
)
def test_a_folder_that_has_gone_is_not_made_anew(tmp_path, use):
    use(tmp_path)
    with pytest.raises(FileNotFoundError):
        use(tmp_path / "gone")
    assert not (tmp_path / "gone").exists()
