"""What a program may contain, that its constants are described, and that NVIDIA's path compiles."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from primeowl.device import source
from primeowl.device.source import program_source
from primeowl.transform.arithmetic import ARITHMETICS
from primeowl.transform.choose import candidates
from primeowl.transform.convolution import convolutions
from primeowl.transform.target import CodePath
from tests.harness import H100, require
from tests.kernels.plans import PLANS

CLANG = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-w", "-o", "-", "-"]
PERSISTENT = candidates(H100, 82_683_647, arithmetic="fp64", path=CodePath.VENDOR)[0]


def clang(text, *options):
    require(shutil.which(CLANG[0]), CLANG[0])
    return subprocess.run([*CLANG, *options], input=text, text=True, capture_output=True, check=True).stdout


def compiled(architecture, arithmetic, path, *options, exponent=1_000_003):
    target = replace(H100, architecture=architecture)
    return clang(program_source(candidates(target, exponent, arithmetic=arithmetic, path=path)[0]), *options)


def words_of(arithmetic, path):
    return set(re.findall(r"[A-Za-z_]+", compiled("sm_90", arithmetic, path, "-E", "-P", "-cl-no-stdinc")))


@pytest.mark.parametrize(("arithmetic", "traits"), ARITHMETICS.items())
def test_an_arithmetic_has_only_the_floats_that_it_declares(arithmetic, traits):
    words = words_of(arithmetic, CodePath.VENDOR)
    assert ("double" in words) == traits.uses_fp64
    assert bool({"double", "float"} & words) == traits.uses_floats


def test_the_portable_path_has_no_assembly_and_never_waits():
    vendor_only = {"__asm__", "await_boxes", "square_many"}
    assert vendor_only <= words_of("fp64", CodePath.VENDOR)
    assert not vendor_only & words_of("fp64", CodePath.PORTABLE)


@pytest.mark.parametrize(
    ("architecture", "arithmetic", "exponent"), [("sm_70", "int", 1_257_787), ("sm_90", "fp64", 136_279_841)]
)
def test_nvidias_path_compiles(architecture, arithmetic, exponent):
    options = ("-S", "-O1", "-target", "nvptx64-nvidia-nvcl")
    assembly = compiled(architecture, arithmetic, CodePath.VENDOR, *options, exponent=exponent)
    assert ".entry square_many" in assembly
    assert ("bar.sync 1," in assembly) == ("bar.sync 2," in assembly) == (arithmetic == "fp64"), "a barrier a pass"
    assert ("bar.sync 3," in assembly) == ("bar.arrive 3," in assembly) == (arithmetic == "fp64"), "the leaders"
    assert ("evict_last" in assembly) == ("evict_first" in assembly) == (architecture == "sm_90")


def test_the_programs_of_factoring_compile_for_nvidia():
    shape = convolutions(PERSISTENT, H100)[1024]
    for program in (
        source.multiplier_program(PERSISTENT),
        source.spectra_program(PERSISTENT),
        source.convolution_program(PERSISTENT, shape),
    ):
        clang(program.text, "-fsyntax-only", "-target", "nvptx64-nvidia-nvcl")


@pytest.mark.parametrize("path", CodePath)
def test_a_plain_plan_builds_without_the_persistent_layer(path, tmp_path, monkeypatch):
    shutil.copytree(source.CL_DIR, tmp_path / "cl", ignore=shutil.ignore_patterns("persistent"))
    monkeypatch.setattr(source, "CL_DIR", tmp_path / "cl")
    plans = candidates(H100, 77_936_863, arithmetic="fp64", path=path, wide=True)
    text = program_source(next(plan for plan in plans if not plan.carry.producers + plan.schedule.persistent_groups))
    clang(text, "-fsyntax-only", "-target", "nvptx64-nvidia-nvcl")
    assert not re.findall("(?i)producer|consumer|partition|Writer", text)
    with pytest.raises(FileNotFoundError):
        program_source(PERSISTENT)


def test_the_readme_describes_exactly_the_constants_that_python_defines(monkeypatch):
    monkeypatch.setattr(source, "_file", lambda name: "")
    texts = "".join(map(program_source, [*PLANS, PERSISTENT]))
    texts += source.convolution_program(PERSISTENT, convolutions(PERSISTENT, H100)[1024]).text
    defined = set(re.findall(r"#define (\w+)", texts)) | set(re.findall(r"constant \w+ ([A-Z]+)", texts))
    constants = (source.CL_DIR / "README.md").read_text().partition("## Constants")[2]
    described = {name for cell in re.findall(r"(?m)^\|(.*?)\|", constants) for name in re.findall(r"`(\w+)", cell)}
    assert defined == described
    kernels = "".join(path.read_text() for path in source.CL_DIR.rglob("*.cl"))
    assert not defined - set(re.findall(r"\w+", kernels)), "no kernel uses these"


def test_each_register_limit_builds_only_its_own_kernels():
    plan = replace(PLANS[0], carry=replace(PLANS[0].carry, registers=128))
    assert len(source.programs(PLANS[0])) == 1
    programs = [source.programs(PLANS[0])[0], *source.programs(plan)]
    whole, carry, square = (
        set(re.findall(r"\)\)\) void (\w+)\(global", clang(program.text, "-E", "-P", "-cl-no-stdinc")))
        for program in programs
    )
    assert "multiply_pass" in square and "carry_pass" in carry
    assert carry | square == whole and not carry & square
    assert ["-cl-nv-maxrregcount=128" in program.options for program in programs] == [False, True, False]
