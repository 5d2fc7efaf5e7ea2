"""The log file."""

import logging
from pathlib import Path

import pytest

from primeowl.system import logs

log = logging.getLogger("primeowl.test")


@pytest.mark.parametrize("held", ["x.log", "x.log.1", "x.log.2"])
def test_a_held_log_file_drops_no_line(tmp_path, monkeypatch, held):
    def refusing(method):
        def call(*paths, **more):
            if tmp_path / held in paths:
                raise PermissionError
            return method(*paths, **more)

        return call

    monkeypatch.setattr(logs, "_FILE_BYTES", 100)
    with logs.to_file(tmp_path / "x.log"):
        for number in range(15):
            with monkeypatch.context() as patch:
                if 7 <= number < 13:
                    patch.setattr(Path, "open", refusing(Path.open))
                    patch.setattr(Path, "replace", refusing(Path.replace))
                log.warning("%d", number)
    lines = [line for path in sorted(tmp_path.iterdir(), reverse=True) for line in path.read_text().splitlines()]
    assert [int(line.split()[-1]) for line in lines] == list(range(15))
