"""Requests to a source: one at a time, at the pace that it asks for, and with credentials for its own server alone."""

import base64
import ipaddress
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import count
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from boxql import limits
from boxql.errors import InvalidInput, SourceBusy, SourceError
from boxql.sources.address import Address, bare

CONNECT_SECONDS = 15.0
# As many as browsers follow.
REDIRECTS = 20
# How often a source may ask for a pause before one request is given up.
PAUSES = 5
# A source that asks for a longer pause is left alone until then, and the old copy serves on.
LONGEST_PAUSE_SECONDS = 120.0
CHUNK = 1 << 16
# Characters of a server's complaint that a message repeats.
QUOTED = 200


class Cut(SourceError):
    """A reply ended early, or says that it is partial."""


class Refused(SourceError):
    """A reply has the status of an error."""

    def __init__(self, message: str, status: int, text: str) -> None:
        super().__init__(message)
        self.status, self.text = status, text

    @property
    def overworked(self) -> bool:
        """Whether a smaller request might pass. These are how stores and their proxies report a time limit."""
        return self.status in (408, 413, 429) or self.status >= 500


class Client:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"boxql/{version('boxql')}"
        self._authorization, secret = _credentials(address)
        values = [value for values in address.parameters.values() for value in values]
        self._secrets = [self._authorization.partition(" ")[2], secret, urlsplit(address.url).query, *values]

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def request(
        self,
        url: str,
        accept: str,
        *,
        form: Mapping[str, str] | None = None,
        conditions: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Iterator[requests.Response]:
        """A GET, or with `form` a POST. `conditions` has further headers for some bare URLs."""
        try:
            response = self._follow(url, accept, form, conditions or {})
        except (requests.RequestException, HTTPError, ValueError) as error:
            kind = Cut if isinstance(error, requests.ReadTimeout) else SourceError
            raise kind(f"there is no reply ({_cause(error)})") from None
        with response:
            # Virtuoso's mark on the 200 of a query that it stopped.
            if "X-SQL-State" in response.headers:
                raise Cut("the reply says that it is partial (X-SQL-State)")
            yield response

    def redacted(self, text: str) -> str:
        """A server may repeat what it was sent."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            text = text.replace(secret, "...")
        return text

    def _follow(
        self, url: str, accept: str, form: Mapping[str, str] | None, conditions: Mapping[str, Mapping[str, str]]
    ) -> requests.Response:
        for _ in range(REDIRECTS):
            response = self._send(url, {"Accept": accept, **conditions.get(bare(url), {})}, form)
            if not (location := self._session.get_redirect_target(response)):
                return response
            response.close()
            url = urljoin(url, location)
            if is_private(url) and not is_private(self.address.url):
                raise SourceError("it redirects into a private network. To read from there, name that address itself")
        raise SourceError(f"it redirects more than {REDIRECTS} times")

    def _send(self, url: str, headers: dict[str, str], form: Mapping[str, str] | None) -> requests.Response:
        for pauses in count():
            response = self._session.request(
                "POST" if form else "GET",
                url,
                data=form,
                headers=headers,
                auth=self._authorize,
                timeout=(CONNECT_SECONDS, limits.SOURCE_SECONDS),
                allow_redirects=False,
                stream=True,
            )
            if response.ok:
                break
            with response:
                refusal, pause = self._refusal(response), _pause(response)
            # QLever's 429 is its time limit. Any other is a call to slow down, even if it names no time.
            if pause is None and refusal.status == 429 and "timed out" not in refusal.text:
                pause = 2.0**pauses
            if pause is None:
                raise refusal
            if pause > LONGEST_PAUSE_SECONDS or pauses == PAUSES:
                until = time.time() + pause
                when = time.strftime("%F %T UTC", time.gmtime(until))
                raise SourceBusy(f"it asks not to be called before {when}", until)
            time.sleep(pause)
        return response

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """In place of requests' own use of .netrc, which would also serve whichever host a redirect names."""
        if self._authorization and _same_server(self.address.url, request.url or ""):
            request.headers["Authorization"] = self._authorization
        return request

    def _refusal(self, response: requests.Response) -> Refused:
        status, text = response.status_code, ""
        with suppress(Cut):
            text = self.redacted(next(body(response), b"").decode(errors="replace"))
        message = f"it answers with status {status}"
        if status in (401, 403):
            message += ". Credentials come from .netrc or BOXQL_SOURCE_TOKEN"
        elif text.strip() and "html" not in media_type(response):
            message += f" ({' '.join(text.split())[:QUOTED]})"
        return Refused(message, status, text)


def body(response: requests.Response) -> Iterator[bytes]:
    """Without the compression of the transfer."""
    try:
        yield from response.iter_content(CHUNK)
    except requests.RequestException:
        raise Cut("the reply broke off") from None


def media_type(response: requests.Response) -> str:
    return response.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def is_private(url: str) -> bool:
    """Whether the host is this machine or in a private network. One that only a proxy can look up is not."""
    try:
        found = socket.getaddrinfo(urlsplit(url).hostname, None)
    except OSError:
        return False
    return not all(ipaddress.ip_address(place[0]).is_global for *_, place in found)


def _credentials(address: Address) -> tuple[str, str]:
    """The Authorization header, and the secret in it."""
    if token := os.environ.get("BOXQL_SOURCE_TOKEN", "").strip():
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("BOXQL_SOURCE_TOKEN may hold only printable ASCII characters.")
        return f"Bearer {token}", token
    if login := requests.utils.get_netrc_auth(address.url):
        return f"Basic {base64.b64encode(':'.join(login).encode()).decode()}", login[1]
    return "", ""


def _same_server(named: str, other: str) -> bool:
    """The same scheme, host and port, or the step from HTTP to HTTPS on their usual ports."""
    first, second = (urlsplit(requests.Request("GET", url).prepare().url or "") for url in (named, other))
    ends = [(part.scheme, part.port or {"http": 80, "https": 443}.get(part.scheme)) for part in (first, second)]
    return first.hostname == second.hostname and (ends[0] == ends[1] or ends == [("http", 80), ("https", 443)])


def _pause(response: requests.Response) -> float | None:
    """The seconds that Retry-After asks for, as a number or a date."""
    try:
        return Retry(retry_after_max=10**7).parse_retry_after(response.headers["Retry-After"])
    except KeyError, InvalidHeader:
        return None


def _cause(error: BaseException) -> str:
    """The system's own words. Those of the library repeat the URL, with any key in it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            return str(cause.strerror)
        cause = cause.__cause__ or cause.__context__
    return "timed out" if isinstance(error, requests.Timeout) else type(error).__name__
