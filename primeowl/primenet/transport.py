"""HTTP to one server, with limits on where a request goes and on how long and how large its reply is."""

import functools
import ssl
import time
from dataclasses import dataclass
from typing import Any

import httpx

from primeowl.core.errors import ServerError, SettingError
from primeowl.core.version import __version__
from primeowl.primenet.protocol import UnheardError, plain
from primeowl.primenet.state import PRIMENET
from primeowl.system.stop import Stop
from primeowl.work.primenet import Params

MOST_TEXT_BYTES = 64 << 10

_PRIMENET_V5 = "https://v5.mersenne.org/v5server/"
_PRIMENET_DOMAIN = ".mersenne.org"
_UNAVAILABLE = httpx.codes.SERVICE_UNAVAILABLE
_NOT_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ValueError, ImportError)
_SILENCE_SECONDS = 180.0
_SLOWEST_BYTES_PER_SECOND = 10_000


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes

    def content(self) -> bytes:
        if self.status != httpx.codes.OK:
            turned_away = self.status < httpx.codes.INTERNAL_SERVER_ERROR or self.status == _UNAVAILABLE
            raise (UnheardError if turned_away else ServerError)(f"the server answered with HTTP status {self.status}")
        return self.body


class Addresses:
    def __init__(self, server: str) -> None:
        """`server` is PRIMENET, or a URL that has all of its paths."""
        try:
            site = httpx.URL(server.rstrip("/") + "/")
            is_valid = site.scheme in ("http", "https") and site.host and 0 <= (site.port or 0) < 2**16
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        if not is_valid or site.query or site.fragment or site.userinfo:
            raise SettingError(f"-server takes an address such as https://host:port/, not {plain(server)!r}")
        self.site = site
        self.v5 = httpx.URL(_PRIMENET_V5) if site == PRIMENET else site.join("v5server/")
        self.upload, self.cert_start = site.join("proof_upload/"), site.join("proof_get_data/")

    def checked(self, named: object) -> httpx.URL:
        """An address that the server names for an upload: it must be the server's own, and keep TLS."""
        try:
            url = httpx.URL(str(named))
            if url.scheme == "http":
                url = url.copy_with(scheme=self.site.scheme)
            is_primenets = self.site == PRIMENET and f".{url.host}".endswith(_PRIMENET_DOMAIN)
            same_port = (url.scheme, url.port) == (self.site.scheme, self.site.port)
            if same_port and not url.userinfo and (url.host == self.site.host or is_primenets):
                return url
        except (httpx.InvalidURL, ValueError):
            pass
        raise ServerError(f"the server names an address that is not its own: {plain(named)!r}")


@functools.cache
def _trust() -> ssl.SSLContext:
    """Verifies certificates against certifi's authorities, or those of SSL_CERT_FILE. It is slow to load."""
    return httpx.create_ssl_context()


class Transport:
    def __init__(self, addresses: Addresses, stop: Stop) -> None:
        self.addresses = addresses
        self._stop = stop
        self._client: httpx.Client | None = None

    def get(self, url: httpx.URL, params: Params, most_bytes: int = MOST_TEXT_BYTES) -> Answer:
        return self._request("GET", url.copy_merge_params(params), most_bytes)

    def post(self, url: httpx.URL, params: Params, data: bytes) -> Answer:
        return self._request("POST", url.copy_merge_params(params), MOST_TEXT_BYTES, files={"Data": (None, data)})

    def close(self) -> None:
        """Requests come in bursts that are hours apart, so no connection is kept between them."""
        client, self._client = self._client, None
        if client:
            client.close()

    def _request(self, method: str, url: httpx.URL, most_bytes: int, **content: Any) -> Answer:
        self._stop.poll()
        body = bytearray()
        try:
            # httpx follows no redirect. Without compression, the size limit is exact.
            headers = {"User-Agent": f"primeowl/{__version__}", "Accept-Encoding": "identity"}
            self._client = self._client or httpx.Client(headers=headers, timeout=_SILENCE_SECONDS, verify=_trust())
            with self._client.stream(method, url, **content) as response:
                started = time.monotonic()
                for piece in response.iter_raw():
                    self._stop.poll()
                    body += piece
                    if len(body) > most_bytes:
                        raise ServerError(f"the reply is longer than {most_bytes} bytes")
                    if time.monotonic() - started > _SILENCE_SECONDS + len(body) / _SLOWEST_BYTES_PER_SECOND:
                        raise ServerError("the reply comes too slowly")
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:  # the last two: a bad proxy
            failure = UnheardError if isinstance(error, _NOT_CONNECTED) else ServerError
            raise failure(f"no answer from {url.host}: {plain(error) or type(error).__name__}") from None
        return Answer(response.status_code, bytes(body))
