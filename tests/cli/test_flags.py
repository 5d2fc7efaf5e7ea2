"""Flags, from the command line and from config.txt."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import gmpy2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl import __version__
from primeowl.cli import main as cli
from primeowl.cli.flags import FLAGS, IGNORED
from primeowl.cli.parse import gather
from primeowl.core.errors import SettingError
from primeowl.engine.api import EngineOptions
from primeowl.system import restart
from tests.harness import ROOT, prp_res64

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def test_one_dash_two_dashes_and_equals_signs(tmp_path):
    words = "--prp=127 -d 1 --maxalloc 1.5G -use a,B=2 -use no_asm -arith FP64 -fft=4M -user 007 -noclean -tmpDir t"
    found = gather(["-dir", str(tmp_path), *words.split()])
    use = {"A": "1", "B": "2", "NO_ASM": "1"}
    assert found.engine == EngineOptions(1, arithmetic="fp64", fft="4M", use=use, max_alloc=3 << 29)
    config = found.config
    assert (found.job, config.user, config.clean, config.residue_folder) == ("prp", "007", False, tmp_path / "t")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-prpp 127", "Did you mean -prp?"),
        ("-dri x", "Did you mean -dir?"),
        ("--itres 5", "Did you mean -iters?"),
        ("127", "Did you mean -prp 127?"),
        ("status", "Did you mean -status?"),
        ("/?", "Did you mean -help?"),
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
        ("-worktype 3", "double-check"),
        ("-asWorker 1", "supervisor"),
        ("-status -dir /nonexistent/folder", "not a folder"),
        ("-prp 127 -results .", "not a file"),
        ("-noclean=no", "takes no value"),
        ("-clean", "-h lists the flags"),
        ("-reserve 9941", "-h lists the flags"),
        ("-noproof", "-h lists the flags"),
        ("M9941", "Did you mean -prp M9941?"),
        ("-prp 100M", "not a whole number"),
        ("-bench 2G", "range"),
        ("-user -cpu box", "needs a value"),
        ("-prp 29 -factors 7", "7 is not a factor"),
        ("-prp 29 -factors 233,x", "known factor"),
        ("-ll 29 -factors 233", "goes with -prp"),
        ("-watch", "goes with -status"),
        ("-primenet -minExponent 200M -maxExponent 150M", "greater than"),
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
    for spelling in (spelling for flag in FLAGS for spelling in flag.spellings):
        assert re.search(rf" {spelling}\b", printed)
        assert re.search(rf"`{spelling}\b", documented)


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
    assert all(folder.log.count(f"{flag} means nothing") == 1 for flag in ("-carry", "-unsafeMath", "-dir"))
    assert "line 5: ignoring the unknown flag '-novelty'" in folder.log


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n-user Ann Lee", "line 2: 'Lee' is not a flag"),
        (b"-proof many", "line 1: -proof: 'many'"),
        (b'-cpu "rig 2 -user ann', "line 1: a quote is not closed"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(folder, capsys, content, message):
    (folder / "config.txt").write_bytes(content)
    assert folder.run("-prp 127") == 2
    assert message in capsys.readouterr().err


def configured(tmp_path, text: str | bytes, *typed):
    (tmp_path / "config.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return gather(["-dir", str(tmp_path), *typed])


@pytest.mark.parametrize(
    ("words", "computer"),
    [
        ('-cpu "rig #2" -user ann', "rig #2"),
        ("-cpu 'rig #2' -user ann # it's mine", "rig #2"),
        ('-cpu="rig // 2" -user ann // the "big one', "rig // 2"),
        ("-cpu O'Brien -user ann", "O'Brien"),
        ("-cpu //host/share\N{NO-BREAK SPACE}-user ann #-user bob", "//host/share"),
        ('-cpu "D:\\my rig\\" -user ann', "D:\\my rig\\"),
    ],
)
def test_quotes_and_comments_in_config(tmp_path, words, computer):
    config = configured(tmp_path, words).config
    assert (config.computer, config.user) == (computer, "ann")


@pytest.mark.parametrize("name", ["config.txt", "worktodo.txt"])
def test_a_file_that_notepad_gave_a_second_ending_is_named(folder, name):
    (folder / f"{name}.txt").touch()
    assert folder.run() == 0
    assert f"rename it to {name}" in folder.log


def test_bytes_that_are_no_text_spoil_only_their_line_of_config(folder):
    (folder / "config.txt").write_bytes("-tmpDir Données\r\n-user ann # Renée\r\n".encode("cp1252"))
    assert folder.run("-prp 127") == 0
    assert folder.result["user"] == "ann"
    assert folder.names("Donn*") == []
    assert "line 1: ignoring this line" in folder.log


@pytest.mark.parametrize(
    "words",
    [*IGNORED, "-log 0", "-save 0", "-block 1", "-maxAlloc 0", "-user", "-use", "-tune quick=7,noconfig,fp6431"],
)
def test_what_only_the_peers_take_is_passed_over_with_a_note(tmp_path, words):
    request, plain = configured(tmp_path, f"{words} -cpu box"), configured(tmp_path, "-cpu box")
    assert (request.config, request.engine, request.exponents) == (plain.config, plain.engine, ())
    (note,) = request.notes
    assert words.split()[0] in note and "Did you mean" not in note


@pytest.mark.parametrize(
    ("words", "exponents"),
    [
        ("-prp M9941", (9941,)),
        ("-LL 2^9941-1", (9941,)),
        ("-unreserve m9941", (9941,)),
        ("-unreserve ALL", ()),
        ("-bench 100M,M9941,1.5k", (gmpy2.next_prime(10**8), 9941, gmpy2.next_prime(1500))),
        ("-tune ntt,M9941,1K:13:256", (9941,)),
    ],
)
def test_exponents_as_people_write_them(tmp_path, words, exponents):
    assert configured(tmp_path, "", *words.split()).exponents == exponents


def test_a_restarted_process_does_not_go_back_or_inject_again(tmp_path, monkeypatch):
    monkeypatch.setenv(restart.VARIABLE, "1")
    config = configured(tmp_path, "-from 5", "-inject", "7", "-iters", "9").config
    assert (config.resume_from, config.inject_at, config.iterations) == (None, None, 9)


def test_known_factors_on_the_command_line(folder):
    assert folder.run("-prp 29 -factors 233,1103") == 0
    assert gmpy2.is_prime((2**29 - 1) // (233 * 1103))
    assert (folder.result["status"], folder.result["known-factors"]) == ("P", ["233", "1103"])


def test_a_proof_is_found_by_its_exponent(folder):
    assert folder.run("-prp M1277 -proof 2") == folder.run("-verify 1277") == 0
    assert folder.result["res64"] == prp_res64(1277)


@pytest.mark.parametrize("flag", ["-notfy ", "-notfy=", "", "-prp ", "-smallest ", "-arith ", "-", "-tune "])
def test_no_message_quotes_the_secret_of_a_misplaced_url(tmp_path, flag):
    try:
        said = repr(configured(tmp_path, f"-notify json://secret@localhost {flag}json://secret@localhost"))
    except SettingError as error:
        said = str(error)
    assert "json://secret" not in said


@seeded
@given(
    st.permutations(['-user "Ann Lee"', "-PROOF 7", "--smallest", r"-cpu C:\box#1", "-save=9"]),
    st.sampled_from([" ", "\t", "\n", "\r\n", "\r", " \r\n\r\n# note\r\n", "  # note\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_config_however_it_is_saved(flags, separator, encoding):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.txt").write_bytes(separator.join(flags).encode(encoding))
        config = gather(["-dir", folder]).config
    wanted = {"user": "Ann Lee", "proof_power": 7, "smallest_first": True, "computer": r"C:\box#1", "saves_kept": 9}
    assert config == replace(config, **wanted)


@seeded
@given(st.lists(st.sampled_from([flag.spellings[0] for flag in FLAGS]) | st.text(max_size=6), max_size=4))
def test_any_words_are_read_or_refused_cleanly(words):
    try:
        found = gather(["-dir", "/nonexistent", *words])
    except SettingError as error:
        assert "\n" not in str(error)
    else:
        assert found.job is None or f"-{found.job}" in words
