from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from primeowl.device import cache
from primeowl.device.program import BuildError, build, program_key

SOURCE = "#warning harmless\nkernel void answer(global int *out) { *out = 2 * HALF; }"


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path / "cache")


def answer(device, half):
    context = cl.Context([device.handle])
    queue, out = cl.CommandQueue(context), np.zeros(1, np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4)
    cl.Kernel(build(context, device, SOURCE, [f"-DHALF={half}"]), "answer")(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, out, buffer)
    return out[0]


def key(device, half):
    return program_key(device, SOURCE, [f"-DHALF={half}"])


@pytest.mark.parametrize("runtime", ["intel", "pocl", "rusticl"])
def test_programs_build_quietly_and_options_are_kept_apart(request, runtime, capfd, recwarn):
    device = request.getfixturevalue(runtime)
    assert [answer(device, half) for half in (21, 4, 21)] == [42, 8, 42]
    assert capfd.readouterr() == ("", "")
    assert not [warning for warning in recwarn if warning.category is cl.CompilerWarning]


def test_a_stored_binary_is_what_runs(intel):
    answer(intel, 21)
    cache.store("binaries", key(intel, 4), cache.load("binaries", key(intel, 21)))
    assert answer(intel, 4) == 42


def test_another_driver_version_has_its_own_binaries(intel):
    assert key(intel, 1) != key(replace(intel, version="next"), 1)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + data[:98:-1]])
def test_a_damaged_binary_is_rebuilt(intel, damage):
    answer(intel, 21)
    entry = cache.folder() / "binaries" / key(intel, 21)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load("binaries", entry.name) is None
    assert answer(intel, 21) == 42
    assert cache.load("binaries", entry.name)


def test_a_binary_that_the_driver_rejects_is_rebuilt(intel):
    cache.store("binaries", key(intel, 21), b"from another driver")
    assert answer(intel, 21) == 42


def test_a_cache_that_cannot_be_written_stops_nothing(intel):
    cache.folder().touch()
    assert answer(intel, 21) == 42


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "_ENTRIES_KEPT", 3)
    for number in range(6):
        cache.store("things", str(number), b"")
    assert len(list((cache.folder() / "things").iterdir())) == 3


def test_a_build_error_carries_the_log(device):
    with pytest.raises(BuildError, match=r"do not build.*no_such_name") as failure:
        build(cl.Context([device.handle]), device, "kernel void k() { no_such_name; nor_this; }", [])
    assert "nor_this" in failure.value.log
