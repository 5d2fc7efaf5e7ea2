"""The kernels on the other runtimes, under Oclgrind, and through AMD's compiler."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from primeowl.device.source import program_source
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select.ladder import Ladder
from primeowl.engine.select.rungs import offers
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath, Target
from tests.engine.rigging import squares_rightly
from tests.harness import require

OCLGRIND_ICD = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
AMD_BUILT_INS = Path("/usr/lib/clc/amdgcn--amdhsa.bc")


@pytest.mark.parametrize(("runtime", "arithmetic"), [("pocl", "fp64"), ("pocl", "int"), ("rusticl", "int")])
def test_the_first_rung_works(request, runtime, arithmetic):
    device = request.getfixturevalue(runtime)
    engine = Ladder(EngineOptions(arithmetic=arithmetic), [device]).open(Workload(44_497, squarings=1))
    assert engine.plan.path is CodePath.PORTABLE and squares_rightly(engine)


@pytest.mark.parametrize(("runtime", "uses_floats"), [("pocl", True), ("rusticl", False)])
def test_integers_go_first_where_fp32s_fma_is_done_in_software(request, runtime, uses_floats):
    offered = offers([request.getfixturevalue(runtime)], EngineOptions(arithmetic="nofp64"), Workload(77_936_867, 1))
    assert next(iter(offered.values()))[0].traits.uses_floats == uses_floats


UNDER_OCLGRIND = """
import sys
from dataclasses import replace
from primeowl.device.discover import find_devices
from primeowl.engine.select.known_answers import check_operations
from primeowl.engine.opencl import OpenCLEngine
from primeowl.transform.choose import candidates
from primeowl.transform.target import CodePath

arithmetic, path, lanes = sys.argv[1:]
(device,) = find_devices()
target = replace(device.target, vector_doubles=int(lanes))
plan = candidates(target, 44_497, arithmetic=arithmetic, path=CodePath(path))[0]
assert device.platform == "Oclgrind" and plan.layout.lanes == int(lanes)
check_operations(OpenCLEngine(device, plan, 44_497))
"""


@pytest.mark.parametrize("case", ["fp64 NO_ASM 1", "fp64 NO_ASM 4", "fp64 conservative 1", "int NO_ASM 1"])
def test_oclgrind_finds_no_race_and_no_stray_access(case, tmp_path):
    require(OCLGRIND_ICD.exists(), "Oclgrind")
    log = tmp_path / "oclgrind.log"
    variables = {"OCL_ICD_VENDORS": str(OCLGRIND_ICD), "OCLGRIND_LOG": str(log)}
    # Oclgrind 21.10 cannot run all that LLVM's inliner emits, and its check for uninitialised values crashes.
    variables |= {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_BUILD_OPTIONS": "-Dalways_inline=optnone"}
    subprocess.run([sys.executable, "-c", UNDER_OCLGRIND, *case.split()], env=os.environ | variables, check=True)
    assert not log.stat().st_size, log.read_text()[:2000]


@pytest.mark.parametrize(
    ("arithmetic", "exponent"), [("fp64", 150_000_001), ("int", 77_936_867), ("fp32+m31", 150_000_001)]
)
@pytest.mark.parametrize("architecture", ["gfx906", "gfx1030", "gfx1100"])
def test_the_amd_path_compiles_without_spills(architecture, arithmetic, exponent):
    require(shutil.which("clang-15") and AMD_BUILT_INS.exists(), "clang-15 with libclc-15")
    target = Target("amd", True, architecture, 60, 256, 64 << 10, 16 << 30, 12 << 30, True, 1)
    plan = candidates(target, exponent, arithmetic=arithmetic, path=CodePath.VENDOR)[0]
    command = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-Rpass-analysis=kernel-resource-usage"]
    command += ["-target", "amdgcn-amd-amdhsa", f"-mcpu={architecture}", "-nogpulib"]
    command += ["-mllvm", "-amdgpu-limit-to-128-vgprs=false"]  # a stopgap of LLVM 15 for gfx11, not the chip's limit
    command += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", AMD_BUILT_INS]
    command += ["-c", "-", "-o", os.devnull]  # -S would let bad inline assembly through
    compiled = subprocess.run(command, input=program_source(plan), text=True, capture_output=True)
    assert compiled.returncode == 0, compiled.stderr
    scratch = re.findall(r"Function Name: (\w+).*?ScratchSize \[bytes/lane\]: (\d+)", compiled.stderr, re.DOTALL)
    assert len(scratch) > 2
    assert {kernel: size for kernel, size in scratch if size != "0"} == {}
