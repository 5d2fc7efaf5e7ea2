"""Text files as Windows' editors and shells leave them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.files.text import append_line, content, is_text, read_lines, write_lines

MARKED = ["utf-8", "utf-16-le", "utf-16-be"]
LINES = ["PRP=1,2,9941,-1\r\n", "# Données\r\n", "Test=127\r\n"]


def saved(tmp_path, data: bytes):
    (path := tmp_path / "file.txt").write_bytes(data)
    return path


@pytest.mark.parametrize("encoding", MARKED)
def test_a_marked_file_reads_as_a_plain_one_and_keeps_its_encoding(tmp_path, encoding):
    path = saved(tmp_path, "".join(["\ufeff", *LINES]).encode(encoding))
    assert read_lines(path) == LINES
    write_lines(path, LINES[1:])
    append_line(path, "é")
    assert path.read_bytes() == "".join(["\ufeff", *LINES[1:], "é\n"]).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16", "cp1252"])
def test_bytes_of_another_encoding_spoil_only_their_line(tmp_path, encoding):
    rest = "PRP=é\r\n".encode(encoding) + b"Test=607\n"
    path = saved(tmp_path, b"Test=127\n" + rest)
    texts = [text for text in map(content, read_lines(path)) if text]
    assert [text if is_text(text) else None for text in texts] == ["Test=127", None, "Test=607"]
    write_lines(path, read_lines(path)[1:])
    assert path.read_bytes().endswith(rest)
    assert content(read_lines(path)[-1]) == "Test=607"


def test_a_line_appended_after_half_a_character_is_whole(tmp_path):
    path = saved(tmp_path, "one\n".encode("utf-16") + b"odd")
    append_line(path, "two")
    assert read_lines(path)[::2] == ["one\n", "two\n"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.binary())
def test_any_bytes_after_the_first_line_are_written_back_unchanged(tmp_path_factory, rest):
    path = saved(tmp_path_factory.mktemp("text"), b"first\n" + rest)
    write_lines(path, read_lines(path))
    assert path.read_bytes() == b"first\n" + rest


@pytest.mark.parametrize("line", ["Test=127 // mine", " Test=127\t# mine\r\n", "\ufeffTest=127\x1a"])
def test_comments_and_marks_are_no_content(line):
    assert content(line) == "Test=127"
