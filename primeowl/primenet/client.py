"""The client's round of duties, once or for as long as the workers run."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from primeowl.core.config import Config
from primeowl.core.errors import PrimeowlError, ServerError
from primeowl.primenet import owed, protocol, reservations
from primeowl.primenet.delivery import send_proofs, send_results
from primeowl.primenet.intake import Intake
from primeowl.primenet.link import DeniedError, Link, OutageError
from primeowl.primenet.state import pause_after
from primeowl.primenet.supply import Supply
from primeowl.primenet.wishes import wishes_of
from primeowl.queue.outbox import Outbox
from primeowl.queue.outlook import Outlook
from primeowl.queue.watch import Watch
from primeowl.system.stop import Stop, Stopped

log = logging.getLogger(__name__)

_ROUND_SECONDS = 30.0  # a round with nothing due makes no request
_LONGEST_PAUSE_SECONDS = 3600.0
_EXIT_SECONDS = 1.0


@dataclass
class _Duty:
    """Each rests by itself after a failure, so that one cannot hold up the others."""

    name: str
    do: Callable[[], object]
    failures: int = 0
    failed_at: float = 0.0

    @property
    def is_due(self) -> bool:
        return abs(time.time() - self.failed_at) >= pause_after(self.failures, _LONGEST_PAUSE_SECONDS)

    def attempt(self) -> None:
        try:
            if self.is_due:
                self.do()
                self.failures = 0
        except OutageError:
            raise
        except (PrimeowlError, OSError) as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        self.failures, self.failed_at = self.failures + 1, time.time()
        minutes = pause_after(self.failures, _LONGEST_PAUSE_SECONDS) / 60
        log.warning("Cannot %s: %s. Trying again in %.0f min.", self.name, str(error).rstrip("."), minutes)


class Client:
    def __init__(self, config: Config, workers: int, device: str = "") -> None:
        self.failure: DeniedError | None = None  # set when there is no work, and none can come
        self._config, self._stop = config, Stop()
        wishes = wishes_of(config)
        options = protocol.set_options(wishes.preference, workers, config.days)
        self._link = link = Link(config, self._stop, options, device)
        supply = Supply(link, workers, wishes)
        self._contact = _Duty("reach PrimeNet", link.introduce)
        self._duties = [
            _Duty("send results", partial(send_results, link)),
            _Duty("get work", supply.restock),
            _Duty("get Cert work", supply.ask_for_cert),
            _Duty("get a Cert's start value", supply.download_cert_starts),
            _Duty("give work back", partial(reservations.send_returns, link)),
            _Duty("report progress", reservations.CheckIns(link, workers).report),
            _Duty("upload proofs", partial(send_proofs, link)),
        ]
        self._thread = threading.Thread(target=self._serve, name="PrimeNet", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """A request on its way is abandoned, which is as safe as a crash."""
        self._stop.request()
        self._thread.join(_EXIT_SECONDS)

    def do_round(self) -> None:
        if not self._contact.is_due:
            return
        try:
            with self._link.conversation():
                self._contact.do()
                for duty in self._duties:
                    duty.attempt()
            self._contact.failures = 0
        except (PrimeowlError, OSError) as error:
            if isinstance(error, DeniedError) and not Outlook(self._config).queued:
                self.failure = error
            else:
                self._contact.fail(error)

    def _serve(self) -> None:
        watch = Watch([self._config.folder], self._stop)
        with suppress(Stopped):
            while not self.failure:
                try:
                    self.do_round()
                except Exception as error:  # nobody is watching, and results must go on being sent
                    self._contact.fail(error)
                watch.wait(_ROUND_SECONDS)


def submit(config: Config, stop: Stop) -> bool:
    """Send what is pending, once. False if anything is left that a later try could send, or was rejected now."""
    link = Link(config, stop)
    with link.conversation():
        outcomes = [send(link, insist=True) for send in (send_results, reservations.send_returns, send_proofs)]
    outbox = Outbox(config)
    if local := len(outbox.own) - len(outbox.wanted):
        log.info("Results without an assignment ID that are of no use to PrimeNet, and stay here: %d", local)
    proofs = [proof for proof in owed.owed_proofs(outbox, link.store) if proof.state != owed.KEPT]
    left = [*owed.owed_results(outbox, link.store), *proofs, *outbox.problems, *owed.out_of_reach(config)]
    for item in left:
        log.warning("Not sent: %s", item)
    if not all(outcomes) or outbox.unreadable:
        log.error("Not everything was taken. It stays on the disk, and -status shows why.")
        return False
    if not left:
        log.info("Nothing is left to send.")
    return True


def unreserve(config: Config, stop: Stop, exponent: int | None) -> bool:
    """Give back the exponent's assignments; or with None all of the folder's, and any that a lost reply hid."""
    link = Link(config, stop)
    with link.conversation():
        all_gone = reservations.withdraw(link, exponent)
        try:
            if exponent is None and link.account.unanswered:
                Intake(link, workers=1).recover()
                all_gone = reservations.withdraw(link, None)
            if reservations.send_returns(link, insist=True):
                return all_gone
        except ServerError as error:
            log.warning("%s", error)
    log.error("The work has left the queue, but the server does not know yet. -submit or -primenet will tell it.")
    return False
