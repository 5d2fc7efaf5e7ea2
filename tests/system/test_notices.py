"""Notices, sent by Apprise to a web hook on loopback."""

import logging
import sys

import pytest

from primeowl.core.errors import DeviceHungError, SettingError
from primeowl.system.notices import NOTICE, sent_to
from primeowl.system.stop import Stop
from tests.harness import at_step
from tests.primenet.server import Fault, Server, prp, v5
from tests.primenet.volunteer import Volunteer
from tests.system.web_hook import SECRET, WebHook

log = logging.getLogger("primeowl.test")


def test_a_prime_is_told_and_a_composite_is_not_and_no_file_or_screen_gets_the_secret(folder, capsys):
    folder.queue("1277", "1279")
    with WebHook() as hook:
        assert folder.run(f"-notify {hook.url} -verbose") == folder.run(f"-notify {hook.url} -status -json") == 0
    (message,) = hook.messages
    assert "M1279 is a probable prime" in message and SECRET not in "".join(capsys.readouterr())
    assert [path for path in folder.path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_a_device_that_hangs_a_plain_run_is_told_before_the_exit(folder):
    def hang(*_):
        raise DeviceHungError("the device did not answer")

    with WebHook() as hook:
        assert folder.run(f"-prp 1277 -notify {hook.url}", at_step(400, hang)) == 3
    (message,) = hook.messages
    assert "did not answer" in message


def test_a_rejected_result_is_told(tmp_path):
    with Server(prp(1277)) as server, WebHook() as hook:
        (ann := Volunteer(tmp_path, server)).fetch_and_test()
        server.faults.append(Fault("ar", v5(44, "we disagree")))
        assert ann.run(f"-submit -notify {hook.url}") == 1
    (message,) = hook.messages
    assert "M1277" in message and "we disagree" in message


def test_only_marked_lines_are_sent_and_each_text_once():
    with WebHook() as hook:
        with sent_to([hook.url], Stop()):
            log.warning("routine")
            for _ in range(3):
                log.warning('M%d is "prime" <b>', 127, extra=NOTICE)
        log.warning("too late", extra=NOTICE)
    assert hook.messages == ['M127 is "prime" <b>']


def test_a_service_that_fails_costs_a_warning_without_its_secret_and_no_other_service(caplog, capfd):
    with WebHook(status=500) as broken, WebHook() as sound, sent_to([broken.url, sound.url], Stop()):
        log.warning("news", extra=NOTICE)
    own = sorted(record.getMessage() for record in caplog.records if record.name.startswith("primeowl"))  # two threads
    assert (own, sound.messages) == (["-notify's URL number 1 did not take this notice: news", "news"], ["news"])
    assert SECRET not in "".join(capfd.readouterr())


def test_a_service_that_stalls_holds_up_neither_the_work_nor_a_stop():
    stop = Stop()
    with WebHook(stalls=True) as hook:
        with sent_to([hook.url], stop):
            log.warning("news", extra=NOTICE)
            stop.request()
        assert hook.messages == []


@pytest.mark.parametrize("url", [SECRET, f"nosuch://{SECRET}", f"json://[{SECRET}"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(SettingError, match="number 1") as refusal, sent_to([url], Stop()):
        pass
    assert SECRET not in str(refusal.value)


def test_apprise_is_needed_only_for_a_url(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with sent_to([], Stop()), pytest.raises(SettingError, match="extra"), sent_to(["json://127.0.0.1"], Stop()):
        pass
