"""The ICD loader is set up once in a process, so most of these run in a fresh one."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pyopencl as cl
import pytest

from primeowl.device import discover, drivers

UNSET = ("OCL_ICD_", "RUSTICL_", "POCL_")


def platforms_seen(setup="", **variables):
    script = f"""
import json, pathlib
from primeowl.device import discover, drivers
{setup}
print(json.dumps([device.platform for device in discover.find_devices()]))
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)} | variables
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))


def test_every_runtime_is_found_once_with_no_variable_set(pocl, intel, rusticl):
    seen = platforms_seen()
    assert [seen.count(device.platform) for device in (pocl, intel, rusticl)] == [1, 1, 1]


@pytest.mark.parametrize("registered", [False, True])
def test_a_library_without_an_icd_file_is_found(pocl, tmp_path, registered):
    """pocl's library plays NVIDIA's."""
    setup = "drivers.NVIDIA_LIBRARY = 'libpocl.so.2'"
    if not registered:
        hidden = f"drivers.SYSTEM_VENDORS = pathlib.Path({str(tmp_path)!r})"
        assert "pocl" not in platforms_seen(hidden)
        setup += "\n" + hidden
    assert platforms_seen(setup).count("pocl") == 1


def test_the_users_variables_are_obeyed(rusticl, tmp_path):
    assert "rusticl" not in platforms_seen(RUSTICL_ENABLE="none")
    assert platforms_seen(OCL_ICD_VENDORS=str(tmp_path)) == []


def test_pocl_works_without_a_cache_folder(pocl, tmp_path):
    (tmp_path / "file").touch()
    assert "pocl" in platforms_seen(XDG_CACHE_HOME=str(tmp_path / "file" / "cache"))


@pytest.mark.parametrize(("version", "method"), [("OpenCL 3.0 PoCL 3.1+debian", None), ("OpenCL 3.0 PoCL 7.1", "cbs")])
def test_pocl_7_is_kept_from_miscompiling_barriers(monkeypatch, version, method):
    monkeypatch.setattr(os, "environ", {"POCL_CACHE_DIR": "unused"})
    drivers._prepare_pocl(version)
    assert os.environ.get("POCL_WORK_GROUP_METHOD") == method


def test_a_khronos_query_that_pyopencl_lacks_is_answered(intel):
    assert len(bytes.fromhex(intel.uid)) == 16


def gpu_handle(name, extensions, **facts):
    common = {
        "platform": SimpleNamespace(name="Some driver"),
        "driver_version": "1.0",
        "opencl_c_version": "OpenCL C 1.2",
        "type": cl.device_type.GPU,
        "profile": "FULL_PROFILE",
        "max_work_item_sizes": [1024, 1024, 64],
        "host_unified_memory": 0,
    }
    for number in ("vendor_id", "max_clock_frequency", "max_compute_units", "max_work_group_size", "local_mem_size"):
        common[number] = 256
    for number in ("global_mem_size", "max_mem_alloc_size", "native_vector_width_double"):
        common[number] = 1
    flags = {"available": 1, "compiler_available": 1, "endian_little": 1}
    return SimpleNamespace(name=name, extensions=extensions, **common | flags | facts)


def test_an_nvidia_card_is_described():
    facts = {
        "compute_capability_major_nv": 9,
        "compute_capability_minor_nv": 0,
        "pci_bus_id_nv": 26,
        "pci_slot_id_nv": 8,
    }
    card = discover._describe(gpu_handle("H100", "cl_khr_fp64 cl_nv_device_attribute_query", **facts), 0)
    assert (card.target.vendor, card.target.architecture, card.pci) == ("nvidia", "sm_90", "1a:01.0")
    assert card.is_discrete and card.target.has_fp64 and not card.problem


def test_an_amd_card_gets_its_vendor_path_only_from_its_vendors_driver():
    facts = {"board_name_amd": "Radeon VII", "topology_amd": SimpleNamespace(bus=-125, device=0, function=0)}
    card = discover._describe(gpu_handle("gfx906:sramecc+:xnack-", "cl_amd_device_attribute_query", **facts), 0)
    assert (card.name, card.target.vendor, card.target.architecture, card.pci) == (
        "Radeon VII",
        "amd",
        "gfx906",
        "83:00.0",
    )
    assert discover._describe(gpu_handle("AMD Radeon VII (radeonsi, gfx906)", ""), 0).target.vendor == "other"


@pytest.mark.parametrize(
    ("name", "capability", "is_slow"),
    [
        ("NVIDIA GeForce RTX 4090", 89, True),
        ("NVIDIA GeForce GTX 1080", 61, True),
        ("NVIDIA A100", 80, False),
        ("NVIDIA H100", 90, False),
        ("gfx1100", 0, True),
        ("gfx900:xnack-", 0, True),
        ("gfx90a:sramecc+:xnack-", 0, False),
        ("AMD Radeon VII (radeonsi, vega20, LLVM 19.1.7)", 0, False),
        ("Intel(R) Arc(TM) B580 Graphics", 0, True),
        ("Intel(R) Data Center GPU Max 1550", 0, False),
    ],
)
def test_slow_fp64_is_told_from_the_description(name, capability, is_slow):
    facts = {"compute_capability_major_nv": capability // 10, "compute_capability_minor_nv": capability % 10}
    handle = gpu_handle(name, "cl_khr_fp64" + " cl_nv_device_attribute_query" * bool(capability), **facts)
    assert discover._target(handle).has_slow_fp64 == is_slow


def test_a_driver_older_than_the_kernels_is_named_as_the_problem():
    assert "OpenCL C 1.1" in discover._describe(gpu_handle("Tahiti", "", opencl_c_version="OpenCL C 1.1 "), 0).problem
