"""A conversation with the server: it registers when need be, and keeps count of what fails."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from primeowl.core.config import Config
from primeowl.core.errors import SettingError
from primeowl.core.version import __version__
from primeowl.primenet import machine, protocol
from primeowl.primenet.protocol import Code, Params, Reply, ServerError
from primeowl.primenet.state import MOST_FAILURES, Attempts, State, Store
from primeowl.primenet.transport import PRIMENET, Addresses, Transport
from primeowl.system.locks import guarded
from primeowl.system.stop import Stop

log = logging.getLogger(__name__)


class OutageError(ServerError):
    """No request can succeed for now, so the one that failed is not to blame."""


class DeniedError(OutageError):
    """The server will not register this computer until the user acts."""


class HopelessError(ServerError):
    """The same request would fail in the same way."""


class Link:
    def __init__(self, config: Config, stop: Stop, options: Params | None = None, device: str = "") -> None:
        """`options` is the request that sets this computer's preferences, for a run that fetches work."""
        self.config, self.stop = config, stop
        self.store = Store(config.folder)
        self._user = config.user or self.state.user
        if not self._user:
            raise SettingError(
                "PrimeNet needs -user NAME: the login name of your account at mersenne.org, or ANONYMOUS"
            )
        # A folder stays with its server, so that a trial's results do not reach PrimeNet by a forgotten flag.
        self.transport = Transport(Addresses(config.server or self.state.server or PRIMENET), stop)
        self._server = str(self.transport.addresses.site)
        self._options, self._device = options, device
        known = self.state.is_registered and (self.state.server, self.state.user) == (self._server, self._user)
        self._is_introduced = known and options is None

    @property
    def state(self) -> State:
        return self.store.state

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One process at a time speaks for a folder. Workers never take this lock."""
        with guarded(self.store.path, self.stop), closing(self.transport):
            self.store.load()
            yield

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

    def introduce_again(self) -> None:
        """Before the next request."""
        self._is_introduced = False

    def attempt(self, key: str, subject: str, action: Callable[[], None], *, insist: bool = False) -> bool:
        """Do `action` if it is due, and say whether it is done. Its failures thin out, and at last end, its tries."""
        record = self.state.attempts.get(key, Attempts())
        if record.rejected or not (insist or record.is_due):
            return False
        self.introduce()
        self.state.attempts[key] = record
        self.store.save()
        try:
            action()
        except OutageError:
            raise
        except ServerError as error:
            if not (isinstance(error, HopelessError) or self._is_up()):
                raise OutageError(str(error)) from None
            record.failures = MOST_FAILURES if isinstance(error, HopelessError) else record.failures + 1
            record.failed_at, record.reason = time.time(), str(error)
            then = "It stays on the disk" if record.is_given_up else "It will be tried again"
            log.warning("%s failed: %s. %s.", subject, error, then)
        else:
            del self.state.attempts[key]
        self.store.save()
        return key not in self.state.attempts

    def _is_up(self) -> bool:
        try:
            return self._exchange(protocol.ping()).code not in protocol.BUSY
        except ServerError:
            return False

    def _exchange(self, params: Params) -> Reply:
        answer = self.transport.get(self.transport.addresses.v5, protocol.signed(params, self.state.guid))
        return protocol.parse_reply(answer.content())

    def _note_refusal(self, reply: Reply) -> None:
        self._is_introduced = False
        if reply.code == Code.COMPUTER_NOT_REGISTERED:
            self.state.guid = ""

    def _register(self) -> None:
        state = self.state
        if not state.guid or state.server != self._server:
            state.guid, state.is_registered = state.guid or uuid.uuid4().hex, False
        state.server, state.device = self._server, self._device or state.device
        state.hardware_id = state.hardware_id or uuid.uuid4().hex
        self.store.save()  # first, so that a lost reply does not make a second computer
        computer = self.config.computer or state.computer
        reply = self._setup(
            protocol.register(machine.describe(state.device), __version__, state.hardware_id, self._user, computer)
        )
        state.guid, state.is_registered = reply.identifier("g"), True
        state.user = protocol.plain(reply.fields.get("u") or self._user)
        state.computer = protocol.plain(reply.fields.get("cn", ""))
        self.store.save()
        log.info("Registered with %s as user %s", self._server, state.user)
        if state.user.lower() != self._user.lower():
            log.warning("The server does not know the user %s, so the credit goes to %s", self._user, state.user)
        if self._options:
            self._exchange_options(self._options, reply.number("od", 0))

    def _exchange_options(self, options: Params, counter: int) -> None:
        self._setup(options)
        self.state.options_counter += 1
        if counter > self.state.options_counter:  # someone has changed them on the web site
            reply = self._setup(protocol.read_options())
            self.state.options_counter = reply.number("od", counter)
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
