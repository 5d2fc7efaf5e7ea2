"""Flags, from the command line and from config.txt."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl import __version__
from primeowl.cli import main as cli
from primeowl.cli.flags import FLAGS, IGNORED
from primeowl.cli.parse import Given, config_of, engine_options_of, gather
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from tests.harness import ROOT

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def test_one_dash_two_dashes_and_equals_signs(tmp_path):
    words = "--prp=127 -d 1 --maxalloc 1.5G -use a,B=2 -use no_asm -arith FP64 -fft=4M -user 007 -noclean -tmpDir t"
    found = gather(["-dir", str(tmp_path), *words.split()])
    use = {"A": "1", "B": "2", "NO_ASM": "1"}
    assert engine_options_of(found) == EngineOptions(1, arithmetic="fp64", fft="4M", use=use, max_alloc=3 << 29)
    config = config_of(found)
    assert (found.job, config.user, config.clean, config.residue_folder) == ("prp", "007", False, tmp_path / "t")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-prpp 127", "Did you mean -prp?"),
        ("-dri x", "Did you mean -dir?"),
        ("--itres 5", "Did you mean -iters?"),
        ("127", "Did you mean -prp 127?"),
        ("-prp", "needs a value"),
        ("-prp -iters 5", "needs a value"),
        ("-prp 1", "range"),
        ("-prp -5", "range"),
        ("-prp 99999999999", "range"),
        ("-prp 1e6", "not a whole number"),
        ("-prp 77,936,867", "not a whole number"),
        ("-prp 127 -iters 0", "-iters"),
        ("-prp 127 -ll 127", "different jobs"),
        ("-prp 127 -proof 13", "-proof"),
        ("-prp 127 -maxAlloc lots", "not a size"),
        ("-prp 127 -arith fp32", "fp64"),
        ("-prp 127 -json", "goes with -bench"),
        ("-status -plot x", "goes with -bench"),
        ("-device 0,x", "not a whole number"),
        ("-device 0,0", "named twice"),
        ("-workers 0", "range"),
        ("-days nan", "from 0 to 90"),
        ("-days 91", "from 0 to 90"),
        ("-worktype 4", "double-check"),
        ("-asWorker 1", "supervisor"),
        ("-status -dir /nonexistent/folder", "not a folder"),
        ("-prp 127 -results .", "not a file"),
        ("-noclean=1", "takes no value"),
        ("\u2013prp 127", "plain dash"),
        ("-pool missing", "not a folder"),
        ("-pool .", "another folder"),
        ("-dir /nonexistent/folder", "not a folder"),
        ("-bench 127,x", "not a whole number"),
        ("-verify missing.proof", "No such file"),
    ],
)
def test_bad_input_gets_one_clear_line(folder, capsys, flags, message):
    assert folder.run(flags) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not folder.results()


def test_help_version_and_docs_cover_every_flag(capsys):
    assert cli.run(["--version"]) == cli.run(["-h"]) == 0
    printed, documented = capsys.readouterr().out, (ROOT / "docs/usage.md").read_text()
    assert printed.startswith(f"primeowl {__version__}\n")
    for spelling in (spelling for flag in FLAGS for spelling in flag.opts):
        assert re.search(rf" {spelling}\b", printed)
        assert re.search(rf"`{spelling}\b", documented)
    assert [spelling for spelling in IGNORED if f"`{spelling}`" not in documented] == []


def test_an_existing_config_does_not_stop_the_program(folder):
    lines = [
        "# from PRPLL",
        "-user ann -cpu box -block 200 -workers 2 -carry long -unsafeMath -keep proof -verbose 2",
        "",
        "! 1K:13:256 IN_WG=64,OUT_WG=64",
        "-B1 1000000 -yield -novelty 3 -dir elsewhere -ll 61",
    ]
    (folder / "config.txt").write_text("\n".join(lines))
    assert folder.run("-prp 127 -user bob") == 0
    result = folder.result
    assert (result["worktype"], result["user"], result["computer"]) == ("PRP-3", "bob", "box")
    assert "blockSize 200" in folder.log
    assert all(folder.log.count(f"{flag} means nothing") == 1 for flag in ("-carry", "-unsafeMath", "-B1", "-dir"))
    assert "line 5: ignoring the unknown flag '-novelty'" in folder.log


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n-user Ann Lee", "line 2: 'Lee' is not a flag"),
        (b"-proof many", "line 1: -proof: 'many'"),
        (b"-user Ren\xe9", "not plain UTF-8"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(folder, capsys, content, message):
    (folder / "config.txt").write_bytes(content)
    assert folder.run("-prp 127") == 2
    assert message in capsys.readouterr().err


@seeded
@given(
    st.permutations(['-user "Ann Lee"', "-PROOF 7", "--smallest", r"-cpu C:\box#1", "-save=9"]),
    st.sampled_from([" ", "\t", "\n", "\r\n", "\r", " \r\n\r\n# note\r\n", "  # note\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_config_however_it_is_saved(flags, separator, encoding):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.txt").write_bytes(separator.join(flags).encode(encoding))
        config = config_of(gather(["-dir", folder]))
    wanted = {"user": "Ann Lee", "proof_power": 7, "smallest_first": True, "computer": r"C:\box#1", "saves_kept": 9}
    assert config == replace(config, **wanted)


@seeded
@given(st.lists(st.sampled_from([flag.opts[0] for flag in FLAGS]) | st.text(max_size=6), max_size=4))
def test_any_words_are_read_or_refused_cleanly(words):
    found = Given()
    try:
        found.read(words)
    except SettingError as error:
        assert "\n" not in str(error)
    else:
        assert len(found.values) <= len(words)
