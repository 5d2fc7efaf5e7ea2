"""Editing a work file beside other programs."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.queue import worktodo
from primeowl.queue.worktodo import WorkFile, workers_with_files
from primeowl.system.stop import Stop
from primeowl.work.prp.assignment import Prp
from tests.harness import AID

OTHER_LINES = st.lists(
    st.tuples(
        st.sampled_from(
            [b"", b"# caf\xe9", b"[Worker #1]", b"Factor=N/A,9941,70,71 ", b"PRP=607", b"Test=521", b"\x0c?"]
        ),
        st.sampled_from([b"\n", b"\r\n"]),
    ).map(b"".join),
    max_size=5,
).map(b"".join)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    st.sampled_from([b"", b"\xef\xbb\xbf"]), OTHER_LINES, st.sampled_from([b"\n", b"\r\n"]), OTHER_LINES, st.booleans()
)
def test_removing_a_line_leaves_every_other_byte(bom, before, ending, after, final_newline):
    rest = ending + after if final_newline else (ending + after).rstrip(b"\r\n")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "worktodo.txt")
        path.write_bytes(bom + before + b"prp = 521" + rest)
        WorkFile(path, Stop()).remove(Prp(521))
        assert path.read_bytes() == bom + before + rest.removeprefix(ending)


def test_a_line_is_found_by_identity(tmp_path):
    path = tmp_path / "worktodo.txt"
    others = f'PRP={"F" * 32},1,2,2699,-1\nPRP=1,2,2699,-1,"5399"\nTest={AID},2699\n'
    path.write_text(f"prp={AID.lower()},1,2,2699,-1,70,0\n{others}PRP={AID},2699\n")
    WorkFile(path, Stop()).remove(Prp(2699, AID))
    assert path.read_text() == others


def test_additions_are_merged_once(tmp_path):
    path = tmp_path / "worktodo-0.txt"
    path.write_bytes(b"# mine\r\nPRP=127")
    (tmp_path / "worktodo-0.add").write_bytes(b"\xef\xbb\xbfPRP=521\nPRP=127\nFactor=1")
    (tmp_path / "worktodo-0.add.txt").write_bytes(b"607\r\n")
    WorkFile(path, Stop()).merge_additions()
    assert path.read_bytes() == b"# mine\r\nPRP=127\r\nPRP=521\r\nFactor=1\r\n607\r\n"
    assert not list(tmp_path.glob("*.add*"))


def test_a_long_file_is_parsed_once_and_its_bad_lines_reported_once(tmp_path, monkeypatch, caplog):
    path = tmp_path / "worktodo.txt"
    path.write_text("".join(f"PRP=N/A,1,2,{p},-1,70,0\n" for p in range(2, 100_001)) + "nonsense\n")
    parsed, parse = [], worktodo.parse_line
    monkeypatch.setattr(worktodo, "parse_line", lambda line: parsed.append(line) or parse(line))
    queue = WorkFile(path, Stop())
    queue.remove(Prp(100_000))
    assert len(queue.read().assignments) == 99_998
    assert len(parsed) == 100_000
    assert caplog.text.count("nonsense") == caplog.text.count("line 100000 ") == 1


def test_utf_16_is_read(tmp_path):
    (tmp_path / "worktodo.txt").write_text("PRP=127\r\n", encoding="utf-16")
    assert WorkFile(tmp_path / "worktodo.txt", Stop()).read().assignments == [Prp(127)]


def test_which_work_files_a_folder_has(tmp_path):
    assert workers_with_files(tmp_path) == [None]
    for name in ("worktodo-10.txt", "worktodo-2.add", "worktodo-3.txt.bak"):
        (tmp_path / name).touch()
    assert workers_with_files(tmp_path) == [2, 10]


def test_a_line_gets_its_id_in_place(tmp_path):
    (path := tmp_path / "worktodo.txt").write_bytes(b"# mine\r\n9941\r\nTest=61\r\n")
    with WorkFile(path, Stop()).editing() as worklist:
        worklist.give_id(Prp(9941), AID)
    assert path.read_bytes() == b"# mine\r\nPRP=%b,1,2,9941,-1,99,0\r\nTest=61\r\n" % AID.encode()
