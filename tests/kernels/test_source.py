"""What a program may contain, and that NVIDIA's path compiles."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from primeowl.device.source import program_source
from primeowl.transform.choose import candidates
from primeowl.transform.target import Path
from tests.harness import H100

CLANG = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-w", "-o", "-", "-"]
pytestmark = pytest.mark.skipif(not shutil.which(CLANG[0]), reason="clang-15 is not installed")


def compiled(architecture, arithmetic, path, *options, exponent=1_257_787):
    target = replace(H100, architecture=architecture)
    source = program_source(candidates(target, exponent, arithmetic=arithmetic, path=path)[0])
    return subprocess.run([*CLANG, *options], input=source, text=True, capture_output=True, check=True).stdout


def words_of(arithmetic, path):
    return set(re.findall(r"[A-Za-z_]+", compiled("sm_90", arithmetic, path, "-E", "-P", "-cl-no-stdinc")))


def test_the_integer_arithmetic_has_no_double():
    assert "double" in words_of("fp64", Path.VENDOR)
    assert "double" not in words_of("int", Path.VENDOR)


def test_the_portable_path_has_no_assembly_and_never_waits():
    vendor_only = {"__asm__", "await_boxes", "square_many"}
    assert vendor_only <= words_of("fp64", Path.VENDOR)
    assert not vendor_only & words_of("fp64", Path.PORTABLE)


@pytest.mark.parametrize(
    ("architecture", "arithmetic", "exponent"), [("sm_70", "int", 1_257_787), ("sm_90", "fp64", 136_279_841)]
)
def test_nvidias_path_compiles(architecture, arithmetic, exponent):
    options = ("-S", "-O1", "-target", "nvptx64-nvidia-nvcl")
    assembly = compiled(architecture, arithmetic, Path.VENDOR, *options, exponent=exponent)
    assert ".entry square_many" in assembly
    assert ("bar.sync 1," in assembly) == ("bar.sync 2," in assembly) == (arithmetic == "fp64"), "a barrier a pass"
    assert ("bar.sync 3," in assembly) == ("bar.arrive 3," in assembly) == (arithmetic == "fp64"), "a crew's leaders"
    assert ("evict_last" in assembly) == ("evict_first" in assembly) == (architecture == "sm_90")
