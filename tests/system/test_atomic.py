"""Changes to files that are whole or not made."""

from primeowl.system.atomic import append_line


def test_a_result_never_joins_an_unfinished_line(tmp_path):
    (path := tmp_path / "results.txt").write_text("old")
    append_line(path, "new")
    append_line(path, "newer")
    assert path.read_text() == "old\nnew\nnewer\n"
