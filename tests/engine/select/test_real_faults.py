"""Real failures in real children."""

import logging
import math
import re
import time
from dataclasses import replace
from pathlib import Path

import psutil

from primeowl.device import cache
from primeowl.engine.api import EngineOptions, Workload
from primeowl.engine.select import probe, records
from primeowl.engine.select.ladder import Ladder
from primeowl.engine.select.rungs import offers
from primeowl.transform.target import CodePath
from tests.engine.rigging import EXPONENT, posing, squares_rightly

KERNELS = EngineOptions(max_alloc=1 << 30)  # any setting turns off the shortcut to gmpy2


def opened(devices, options=KERNELS, squarings=1, exponent=EXPONENT, **more):
    return Ladder(options, devices).open(Workload(exponent, squarings=squarings, **more))


def steps(caplog):
    return [line for line in caplog.messages if line.startswith("Not using")]


def test_a_sound_device_is_probed_once_and_announced(intel, probed, caplog):
    caplog.set_level(logging.INFO)
    engine = opened([intel])
    assert (engine.info.arithmetic, engine.plan.path) == ("FP64", CodePath.PORTABLE) and squares_rightly(engine)
    for fact in (intel.name, intel.driver, f"{EXPONENT / engine.plan.words:.2f} bits per word", "not on a GPU"):
        assert fact in caplog.text
    assert opened([intel], exponent=EXPONENT - 2).plan == engine.plan
    assert probed == [engine.plan]


def test_a_trial_lasts_only_while_it_is_whole_and_the_source_is_the_same(intel, probed, monkeypatch):
    opened([intel])
    (entry,) = (cache.folder() / records._TRIALS).iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"seconds", b"secondz"))
    opened([intel])
    monkeypatch.setattr(records, "program_source", lambda plan: "a newer kernel")
    opened([intel])
    assert len(probed) == 3


def test_a_run_needs_no_cache_folder(intel, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    engine = opened([intel])
    assert engine.plan.path is CodePath.PORTABLE and squares_rightly(engine)


def test_assembly_that_does_not_compile_leads_to_no_asm(intel, probed, caplog):
    impostor = posing(intel, vendor="amd", architecture="gfx906", is_gpu=True)
    engine = opened([impostor])
    assert engine.plan.path is CodePath.PORTABLE and squares_rightly(engine)
    (step,) = steps(caplog)
    assert "vendor" in step and "do not build" in step and "\n" not in step
    assert "error" in Path(re.search(r"log is in (.*)\.$", step)[1]).read_text()

    probed.clear()
    assert opened([impostor]).plan == engine.plan
    assert probed == []


def test_an_abort_and_a_wrong_value_lead_to_the_other_arithmetic(intel, sabotage, caplog):
    sabotage(("fp64 NO_ASM", "abort"), ("fp64 conservative", "wrong"))
    engine = opened([intel])
    assert engine.info.arithmetic != "FP64" and squares_rightly(engine)
    aborted, wrong = steps(caplog)
    assert "ended its process" in aborted and "gives a wrong value" in wrong


def test_a_hang_leads_to_the_conservative_kernels(intel, sabotage, caplog, monkeypatch):
    sabotage(("NO_ASM", "hang"))
    real_limit = probe._Probe._limit

    def limit(child, step):
        hangs = child._request[1].path is CodePath.PORTABLE and step is probe.Step.CHECK
        return 1 if hangs else real_limit(child, step)

    monkeypatch.setattr(probe._Probe, "_limit", limit)
    engine = opened([intel])
    assert engine.plan.path is CodePath.CONSERVATIVE and squares_rightly(engine)
    assert "did not finish" in steps(caplog)[0]


def test_gmpy2_is_last(intel, caplog):
    ladder = Ladder(KERNELS, [replace(intel, name="a card that fell off the bus")])
    engine = ladder.open(Workload(EXPONENT, squarings=1))
    assert engine.info.arithmetic == "GMP" and squares_rightly(engine)
    (step,) = steps(caplog)
    assert "its driver no longer lists it" in step


def test_a_probe_that_misses_its_deadline_has_no_trial_and_holds_up_no_other(intel, sabotage):
    sound, *others = (plans[0] for plans in offers([intel], KERNELS, Workload(EXPONENT, 1)).values())
    sabotage((others[0].path.value, "hang"))
    trials = probe.probe(intel, {others[0]: time.monotonic() + 0.2, sound: math.inf}, EXPONENT)
    assert list(trials) == [sound] and trials[sound].seconds > 0
    assert [child for child in psutil.Process().children() if probe.__name__ in child.cmdline()] == []
