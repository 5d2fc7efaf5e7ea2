"""A conversation with the server: it registers when need be, and keeps count of what fails."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from primeowl.core.config import Config
from primeowl.core.errors import ServerError
from primeowl.primenet import machine, protocol
from primeowl.primenet.protocol import Code, Reply, UnheardError
from primeowl.primenet.state import MOST_FAILURES, PRIMENET, Account, Attempts, Store, is_delivery
from primeowl.primenet.transport import Addresses, Transport
from primeowl.primenet.wishes import user_of
from primeowl.system.locks import guarded
from primeowl.system.notices import NOTICE
from primeowl.system.stop import Stop
from primeowl.work.primenet import Params

log = logging.getLogger(__name__)


class OutageError(UnheardError):
    """No request can succeed for now, so the one that failed is not to blame."""


class DeniedError(OutageError):
    """The server will not register this computer until the user acts."""


class HopelessError(ServerError):
    """The same request would fail in the same way."""


class RejectedError(HopelessError):
    """The server's last word, which not even -submit questions."""


class Link:
    def __init__(self, config: Config, stop: Stop, options: Params | None = None, device: str = "") -> None:
        """`options` is the request that sets this computer's preferences, for a run that fetches work."""
        self.config, self.stop = config, stop
        self.store = Store(config.folder)
        self.store.load()
        # A folder stays with its server, so that a trial's results do not reach PrimeNet by a forgotten flag.
        self.transport = Transport(Addresses(config.server or self.account.server or PRIMENET), stop)
        self._server = str(self.transport.addresses.site)
        self._user = user_of(config, self.store.account_at(self._server).user or self.account.user)
        self._options, self._device = options, device
        self._is_introduced = False

    @property
    def account(self) -> Account:
        return self.store.account

    @contextmanager
    def conversation(self) -> Iterator[None]:
        """One process at a time speaks for a folder. Workers never take this lock."""
        with guarded(self.store.path, self.stop), closing(self.transport):
            self.store.load()
            self.store.switch_to(self._server)
            has_news = self._options is not None or self.account.user != self._user
            self._is_introduced = self.account.is_registered and (self._is_introduced or not has_news)
            yield

    def owns(self, aid: str | None) -> bool:
        """Whether the work is for this server."""
        return self.store.owner(aid) is self.account

    def may_hear_of(self, aid: str | None) -> bool:
        """A server on trial may be shown anything, but PrimeNet is spared what such a server has assigned."""
        return self._server != PRIMENET or self.owns(aid)

    def call(self, params: Params) -> Reply:
        self.introduce()
        reply = self._exchange(params)
        if reply.code in protocol.REGISTER_AGAIN:
            log.info("%s; registering again", reply)
            self._note_refusal(reply)
            self.introduce()
            reply = self._exchange(params)
        return reply

    def introduce(self) -> None:
        if self._is_introduced:
            return
        try:
            self._register()
        except OutageError:
            raise
        except ServerError as error:
            raise OutageError(f"cannot register: {error}") from None
        self._is_introduced = True

    def repeat_options(self) -> None:
        if self._options:
            self._exchange_options(self._options, counter=0)

    def attempt(self, key: str, subject: str, action: Callable[[], None], *, insist: bool = False) -> bool:
        """Do `action` if it is due, and say whether it is done. Its failures thin out, and at last end, its tries."""
        record = self.account.attempts.get(key, Attempts())
        if record.rejected or not (insist or record.is_due):
            return False
        self.introduce()
        self.account.attempts[key] = record
        self.store.save()
        try:
            action()
        except OutageError:
            raise
        except (ServerError, OSError) as error:
            record.reason = str(error)
            if not (isinstance(error, HopelessError | OSError) or self._is_up()):
                self.store.save()
                raise OutageError(str(error)) from None
            record.rejected = isinstance(error, RejectedError)
            record.failures = MOST_FAILURES if isinstance(error, HopelessError) else record.failures + 1
            record.failed_at = time.time()
            is_stuck = record.is_given_up and is_delivery(key)
            then = " It stays on the disk." if is_stuck else "" if record.is_given_up else " It will be tried again."
            log.warning("%s failed: %s.%s", subject, error, then, extra=NOTICE if is_stuck else None)
        else:
            del self.account.attempts[key]
        self.store.save()
        return key not in self.account.attempts

    def drop_attempts(self, start: str, keep: set[str]) -> None:
        """Those whose keys start so, for lines that have gone."""
        attempts = self.account.attempts
        for key in [key for key in attempts if key.startswith(start) and key not in keep]:
            del attempts[key]
            self.store.save()

    def _is_up(self) -> bool:
        try:
            return self._exchange(protocol.ping()).code not in protocol.BUSY
        except ServerError:
            return False

    def _exchange(self, params: Params) -> Reply:
        answer = self.transport.get(self.transport.addresses.v5, protocol.signed(params, self.account.guid))
        return protocol.parse_reply(answer.content())

    def _note_refusal(self, reply: Reply) -> None:
        self._is_introduced = False
        if reply.code == Code.COMPUTER_NOT_REGISTERED:
            self.account.guid = ""

    def _register(self) -> None:
        account = self.account
        if not account.guid:
            account.guid, account.is_registered = uuid.uuid4().hex, False
        account.device = self._device or account.device
        account.hardware_id = account.hardware_id or uuid.uuid4().hex
        self.store.save()  # first, so that a lost reply does not make a second computer
        reply = self._setup(machine.registration(account, self._user, self.config.computer or account.computer))
        account.guid, account.is_registered = reply.identifier("g"), True
        account.user = protocol.plain(reply.fields.get("u") or self._user)
        account.computer = protocol.plain(reply.fields.get("cn", ""))
        self.store.save()
        log.info("Registered with %s as user %s", self._server, account.user)
        if account.user.lower() != self._user.lower():
            log.warning("The server does not know the user %s, so the credit goes to %s", self._user, account.user)
        if self._options:
            self._exchange_options(self._options, reply.number("od", 0))

    def _exchange_options(self, options: Params, counter: int) -> None:
        self._setup(options)
        self.account.options_counter += 1
        if counter > self.account.options_counter:  # someone has changed them on the web site
            reply = self._setup(protocol.read_options())
            self.account.options_counter = reply.number("od", counter)
            if (kept := reply.number("w", int(options["w"]))) != options["w"]:
                log.warning("The server keeps work preference %d, not %s", kept, options["w"])
        self.store.save()

    def _setup(self, params: Params) -> Reply:
        reply = self._exchange(params)
        if reply.code in protocol.DENIALS | protocol.CLIENT_FAULTS:
            raise DeniedError(f"cannot register: {reply}")
        if reply.code == Code.COMPUTER_NOT_REGISTERED:
            self._note_refusal(reply)
            self.store.save()
        return reply.require()
