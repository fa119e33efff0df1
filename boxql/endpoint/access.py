"""Who may read and write. A browser sends requests for any page that it shows, so pages are checked as well."""

import hmac
import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from werkzeug.datastructures import Authorization

from boxql.endpoint.replies import Headers, Refusal, Reply
from boxql.endpoint.settings import Settings, is_loopback
from boxql.errors import BoxqlError, Forbidden

EXPOSED = ("Access-Control-Expose-Headers", "BoxQL-Notice, BoxQL-Model, BoxQL-Cache, Location, Retry-After")
PROXY_HEADER = re.compile(r"HTTP_(.*FORWARDED|VIA$|.*_IP$|X_ORIGINAL_|X_ENVOY_)")
PREFLIGHT = Reply(
    204,
    [
        ("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE"),
        ("Access-Control-Allow-Headers", "Accept, Authorization, Cache-Control, Content-Encoding, Content-Type"),
        ("Access-Control-Max-Age", "3600"),
    ],
)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._origins = {origin.lower().rstrip("/") for origin in settings.cors}
        self._hosts = frozenset(host.lower() for host in (settings.host, *settings.allow_host))

    def admit(self, environ: WSGIEnvironment) -> Headers:
        """Refuses foreign host names and foreign pages. Returns the CORS headers for the response."""
        if not _is_ours(environ.get("HTTP_HOST", ""), self._hosts):
            raise Forbidden(f"This server does not go by the name {environ['HTTP_HOST']}. Add it with --allow-host.")
        origin = _foreign_origin(environ)
        if origin is None:
            return [("Vary", "Origin")] if self._origins else []
        if origin not in self._origins and "*" not in self._origins:
            raise Forbidden(f"Pages from the origin {origin} may not use this server. Allow one with --cors.")
        return [("Access-Control-Allow-Origin", origin), EXPOSED, ("Vary", "Origin")]

    def may_write(self, environ: WSGIEnvironment) -> bool:
        try:
            self.admit_write(environ)
        except BoxqlError:
            return False
        return True

    def admit_write(self, environ: WSGIEnvironment) -> None:
        token = self._settings.token
        if not self._settings.writable and not self._settings.review:
            raise Forbidden("This server is read-only. Start it with --writable, or with --review for verdicts alone.")
        if token:
            if not hmac.compare_digest(_presented(environ).encode(), token.encode()):
                # A page that sends this header asks for the token itself. Basic would bring up the browser's prompt.
                basic = "" if "HTTP_X_REQUESTED_WITH" in environ else 'Basic realm="boxql", '
                challenge = ("WWW-Authenticate", f'{basic}Bearer realm="boxql"')
                raise Refusal(401, "Writes need BOXQL_TOKEN, as a Bearer token or as a Basic password.", challenge)
        elif not is_loopback(environ.get("REMOTE_ADDR", "")):
            raise Forbidden("Writes from another machine need a token: set BOXQL_TOKEN on the server.")
        elif _is_proxied(environ):
            raise Forbidden("Writes through a proxy need a token: set BOXQL_TOKEN on the server.")
        elif _foreign_origin(environ) not in (None, *self._origins):
            raise Forbidden("--cors '*' lets any page read. To write, name its origin in --cors, or set BOXQL_TOKEN.")


@lru_cache(maxsize=64)
def _is_ours(authority: str, hosts: frozenset[str]) -> bool:
    """DNS rebinding needs a name in the attacker's own domain. Addresses and names without a dot are never that."""
    try:
        name = urlsplit(f"//{authority}").hostname or ""
        if "." in name and not name.endswith(".localhost") and hosts.isdisjoint({name, "*"}):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_proxied(environ: WSGIEnvironment) -> bool:
    """A proxy on this machine connects from loopback, whoever its client is. Any sign of one counts.

    One that is not set up to add a header still passes on its public name, or speaks HTTP/1.0 as nginx does.
    """
    name = urlsplit(f"//{environ.get('HTTP_HOST', '')}").hostname or "localhost"
    is_local = is_loopback(name) or name.endswith(".localhost") or name in ("0.0.0.0", "::")
    is_old = environ.get("SERVER_PROTOCOL") in ("HTTP/1", "HTTP/1.0")
    return is_old or not is_local or any(map(PROXY_HEADER.match, environ))


def _foreign_origin(environ: WSGIEnvironment) -> str | None:
    """The origin of the page behind a request, unless the page is ours, or there is none."""
    site, origin = environ.get("HTTP_SEC_FETCH_SITE"), environ.get("HTTP_ORIGIN")
    if origin is None:
        # Following a link is harmless. An image, script or frame hides its origin.
        embedded = site in ("cross-site", "same-site") and environ.get("HTTP_SEC_FETCH_DEST") != "document"
        return "null" if embedded else None
    if site == "same-origin" or origin.partition("://")[2] == environ.get("HTTP_HOST"):
        return None
    return str(origin)


def _presented(environ: WSGIEnvironment) -> str:
    credentials = Authorization.from_header(environ.get("HTTP_AUTHORIZATION"))
    if credentials is not None and credentials.type == "basic":
        return credentials.password or ""
    return str(environ.get("HTTP_AUTHORIZATION", "").partition(" ")[2].strip())
