"""Every rung, reached by real failures in real children."""

import logging
import re
from dataclasses import replace
from pathlib import Path as FilePath

import pytest

from primeowl.core.errors import DeviceError, SettingError
from primeowl.device import cache
from primeowl.engine.api import MAX_EXPONENT, EngineOptions
from primeowl.engine.select import probe, search, verdicts
from primeowl.engine.select.ladder import Ladder
from primeowl.engine.select.rungs import Job, offers
from primeowl.transform.target import Path
from tests.engine.rigging import EXPONENT, LONG_JOB, posing, squares_rightly

KERNELS = EngineOptions(max_alloc=1 << 30)  # any setting turns off the shortcut to gmpy2


def opened(devices, options=KERNELS, squarings=1, exponent=EXPONENT, **more):
    return Ladder(options, devices).open(exponent, squarings=squarings, **more)


def steps(caplog):
    return [line for line in caplog.messages if line.startswith("Not using")]


def test_a_sound_device_is_probed_once_and_announced(intel, probed, caplog):
    caplog.set_level(logging.INFO)
    engine = opened([intel])
    assert (engine.plan.arithmetic, engine.plan.path) == ("fp64", Path.PORTABLE) and squares_rightly(engine)
    for fact in (intel.name, intel.driver, f"{EXPONENT / engine.plan.words:.2f} bits per word", "not on a GPU"):
        assert fact in caplog.text
    assert opened([intel], exponent=EXPONENT - 2).plan == engine.plan
    assert probed == [engine.plan]


def test_a_verdict_lasts_only_while_it_is_whole_and_the_source_is_the_same(intel, probed, monkeypatch):
    opened([intel])
    (entry,) = (cache.folder() / verdicts._VERDICTS).iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"seconds", b"secondz"))
    opened([intel])
    monkeypatch.setattr(verdicts, "program_source", lambda plan: "a newer kernel")
    opened([intel])
    assert len(probed) == 3


def test_a_run_needs_no_cache_folder(intel, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    engine = opened([intel])
    assert engine.plan.path is Path.PORTABLE and squares_rightly(engine)


def test_assembly_that_does_not_compile_leads_to_no_asm(intel, probed, caplog):
    impostor = posing(intel, vendor="amd", architecture="gfx906", is_gpu=True)
    engine = opened([impostor])
    assert engine.plan.path is Path.PORTABLE and squares_rightly(engine)
    (step,) = steps(caplog)
    assert "vendor" in step and "do not build" in step and "\n" not in step
    assert "cl/vendor.cl" in FilePath(re.search(r"log is in (.*)\.$", step)[1]).read_text()

    probed.clear()
    assert opened([impostor]).plan == engine.plan
    assert probed == []


def test_no_asm_skips_the_vendor_path(intel, probed):
    opened([posing(intel, vendor="amd", architecture="gfx906", is_gpu=True)], EngineOptions(use={"NO_ASM": "1"}))
    assert [plan.path for plan in probed] == [Path.PORTABLE]


def test_an_abort_and_a_wrong_value_lead_to_the_other_arithmetic(intel, sabotage, caplog):
    sabotage(("fp64 NO_ASM", "abort"), ("fp64 conservative", "wrong"))
    engine = opened([intel])
    assert engine.plan.arithmetic == "int" and squares_rightly(engine)
    aborted, wrong = steps(caplog)
    assert "ended its process" in aborted and "gives a wrong value" in wrong


def test_a_hang_leads_to_the_conservative_kernels(intel, sabotage, caplog, monkeypatch):
    sabotage(("NO_ASM", "hang"))
    real_limit = probe._Child._limit

    def limit(child, stage):
        hangs = child._request.plan.path is Path.PORTABLE and stage is probe.Stage.CHECK
        return 1 if hangs else real_limit(child, stage)

    monkeypatch.setattr(probe._Child, "_limit", limit)
    engine = opened([intel])
    assert engine.plan.path is Path.CONSERVATIVE and squares_rightly(engine)
    assert "did not finish" in steps(caplog)[0]


def test_a_named_card_is_tried_through_its_other_driver(intel, pocl, sabotage):
    sabotage(("Intel", "asm"))
    engine = opened([intel, pocl], EngineOptions(device=intel.number, arithmetic="fp64"))
    assert engine.info.driver == pocl.driver and squares_rightly(engine)


def test_a_failed_gpu_gives_way_loudly_and_is_tried_afresh(intel, pocl, sabotage, caplog):
    devices = [pocl, posing(intel, is_gpu=True)]
    sabotage(("Intel", "asm"))
    assert opened(devices, EngineOptions(arithmetic="fp64")).info.driver == pocl.driver
    assert caplog.text.count("FALLING BACK TO THE CPU") == 1
    sabotage()
    assert opened(devices).info.is_gpu


def test_a_named_gpu_that_fails_is_an_error(intel, pocl, sabotage):
    sabotage(("Intel", "asm"))
    with pytest.raises(DeviceError, match="No kernels give right answers"):
        opened([pocl, posing(intel, is_gpu=True)], EngineOptions(device=intel.number, arithmetic="fp64"))


def test_gmpy2_is_last(intel, sabotage, caplog):
    sabotage(("", "asm"))
    engine = opened([intel])
    assert engine.info.arithmetic == "GMP" and squares_rightly(engine)
    assert len(steps(caplog)) == 4


def test_a_test_that_keeps_failing_moves_down_the_same_ladder(intel, caplog):
    ladder, paths = Ladder(EngineOptions(arithmetic="fp64"), [intel]), []
    while True:
        engine = ladder.open(EXPONENT, squarings=1)
        paths.append(engine.plan.path)
        if not ladder.demote(engine, "three checks failed"):
            break
    assert paths == [Path.PORTABLE, Path.CONSERVATIVE]
    assert all("three checks failed" in step for step in steps(caplog))
    assert opened([intel]).plan.path is Path.PORTABLE


def test_a_long_job_is_tuned_once_over_both_arithmetics(intel, probed, monkeypatch):
    monkeypatch.setattr(search, "TUNING_SECONDS", 1000)
    options = EngineOptions(device=intel.number)
    engine = opened([intel], options, LONG_JOB)
    seconds = {plan: verdicts.Verdicts().get(intel, plan).seconds for plan in probed}
    assert {plan.arithmetic for plan in seconds} == {"fp64", "int"} and len(seconds) > 2
    assert engine.plan == min(seconds, key=seconds.get) and squares_rightly(engine)

    probed.clear()
    assert opened([intel], options, LONG_JOB).plan == opened([intel], options).plan == engine.plan
    assert probed == []


def test_a_time_taken_under_another_load_decides_nothing(intel, probed, monkeypatch):
    monkeypatch.setattr(search, "TUNING_SECONDS", 1000)
    options = EngineOptions(device=intel.number, arithmetic="fp64")
    leader, other, *_ = next(iter(offers([intel], options, Job(EXPONENT, 1)).values()))
    verdicts.Verdicts().put(intel, leader, probe.Verdict(seconds=1.0))
    verdicts.Verdicts().put(intel, other, probe.Verdict(seconds=1e-9))
    assert opened([intel], options).plan == leader and probed == []
    opened([intel], options, LONG_JOB)
    assert {leader, other} <= set(probed)
    assert 0.05 < verdicts.Verdicts().ratio(intel, leader, other) < 20


def test_tuning_that_runs_out_of_time_is_not_started_again(intel, probed, monkeypatch):
    options = EngineOptions(device=intel.number)
    monkeypatch.setattr(search, "TUNING_SECONDS", 0)
    opened([intel], options, LONG_JOB)
    monkeypatch.setattr(search, "TUNING_SECONDS", 1000)
    opened([intel], options, LONG_JOB)
    assert len(probed) == 1


def test_gmpy2_takes_over_from_kernels_that_are_slower_unless_they_were_asked_for(intel, monkeypatch):
    monkeypatch.setattr(search, "SHORTEST_TUNED_JOB_SECONDS", float("inf"))
    verdicts.Verdicts().put(intel, opened([intel]).plan, probe.Verdict(seconds=100.0))
    assert opened([intel], EngineOptions(), LONG_JOB).info.arithmetic == "GMP"
    assert opened([intel], EngineOptions(arithmetic="fp64"), LONG_JOB).info.arithmetic == "FP64"


@pytest.mark.parametrize(
    ("options", "exponent", "squarings"),
    [(EngineOptions(), EXPONENT, 100), (EngineOptions(), 127, LONG_JOB), (EngineOptions(arithmetic="int"), 2, 1)],
)
def test_short_jobs_and_tiny_exponents_use_gmpy2_without_a_probe(intel, probed, options, exponent, squarings):
    assert opened([intel], options, squarings, exponent).info.arithmetic == "GMP"
    assert probed == []


def test_without_a_device_the_user_is_told_how_to_get_one(caplog):
    assert opened([], EngineOptions(), LONG_JOB).info.arithmetic == "GMP"
    assert "`cpu` extra" in caplog.text


@pytest.mark.parametrize(
    ("options", "job", "message"),
    [
        (EngineOptions(), {"exponent": MAX_EXPONENT + 1}, "must be from 2 to"),
        (EngineOptions(), {"exponent": 1}, "must be from 2 to"),
        (EngineOptions(), {"exponent": 1_200_000_007}, r"needs \d+ MiB.*has 1024 MiB"),
        (EngineOptions(max_alloc=1 << 20), {"exponent": 77_936_867}, "-maxAlloc allows 1 MiB"),
        (EngineOptions(fft="1M"), {"exponent": 77_936_867}, "-fft 1M does not suit"),
        (KERNELS, {"min_words": 1 << 30}, "no size"),
    ],
)
def test_what_cannot_work_is_refused_before_any_probe(intel, pocl, probed, options, job, message):
    small_gpu = replace(posing(intel, is_gpu=True, memory_bytes=1 << 30), is_discrete=True)
    with pytest.raises(SettingError, match=message):
        opened([pocl, small_gpu], options, **job)
    assert probed == []
