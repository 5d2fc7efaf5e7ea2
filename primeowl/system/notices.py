"""-notify: sends the log's lines that are marked with `extra=NOTICE` to the user, through Apprise."""

import logging
import math
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from primeowl.core.errors import SettingError
from primeowl.system.logs import attached
from primeowl.system.stop import Stop, Stopped

if TYPE_CHECKING:
    from apprise import Apprise

log = logging.getLogger(__name__)

NOTICE = {"is_notice": True}

_REPEAT_SECONDS = 3600.0  # before the same text is sent again
_EXIT_SECONDS = 30.0


@contextmanager
def sent_to(urls: Sequence[str], stop: Stop, *, with_errors: bool = False) -> Iterator[None]:
    """A URL holds a password or a token, so no message here quotes one, or repeats Apprise's words.

    `with_errors` is for a process that nothing restarts, whose error ends the work.
    """
    if not urls:
        yield
        return
    sender = _Sender([_service(url, number) for number, url in enumerate(urls, 1)])
    sender.addFilter(lambda record: hasattr(record, "is_notice") or (with_errors and record.levelno >= logging.ERROR))
    try:
        with attached(sender):
            yield
    finally:
        end = time.monotonic() + _EXIT_SECONDS
        with suppress(Stopped):
            while any(thread.is_alive() for thread in sender.threads) and time.monotonic() < end:
                stop.sleep(0.05)


def _service(url: str, number: int) -> "Apprise":
    try:
        import apprise
    except ImportError:
        raise SettingError("-notify needs Apprise: install primeowl's `notify` extra, or pip install apprise") from None
    service = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))  # its own threads would delay the exit
    with suppress(Exception):
        if service.add(url):
            return service
    raise SettingError(f"-notify: Apprise cannot use URL number {number}. They look like ntfys://host/topic.")


class _Sender(logging.Handler):
    """Each notice has a thread of its own, so that the work waits for none, and no service for another."""

    def __init__(self, services: Sequence["Apprise"]) -> None:
        super().__init__()
        self.threads: list[threading.Thread] = []
        self._services = services
        self._sent_at: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text, now = record.getMessage(), time.monotonic()
        if now - self._sent_at.get(text, -math.inf) < _REPEAT_SECONDS:
            return
        self._sent_at[text] = now
        self.threads = [thread for thread in self.threads if thread.is_alive()]
        for number, service in enumerate(self._services, 1):
            self.threads.append(threading.Thread(target=_send, args=(service, number, text), daemon=True))
            with suppress(RuntimeError):  # the system has no thread to spare
                self.threads[-1].start()


def _send(service: "Apprise", number: int, text: str) -> None:
    with suppress(Exception):
        if service.notify(text, f"primeowl on {socket.gethostname()}", body_format="text"):
            return
    log.warning("-notify's URL number %d did not take this notice: %s", number, text)
