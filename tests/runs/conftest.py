"""The tests in this folder run whole commands."""

from pathlib import Path

import pytest

from tests.harness import Folder


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    return Folder(tmp_path / "work")
