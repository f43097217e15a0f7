"""A client for the simple API of package indexes, since the user's Python may have no pip."""

import base64
import contextlib
import html
import http.client
import netrc
import os
import re
import ssl
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from pi_retype.packages.index_settings import Options

_PYPI = "https://pypi.org/simple"
_SILENCE_SECONDS = 15
_MACOS_CERTIFICATES = "/etc/ssl/cert.pem"  # the Python of python.org comes with none
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Indexes:
    def __init__(self, options: Options) -> None:
        self._handler = _Handler(options)
        indexes = [*(options["index-url"] or [_PYPI]), *options["extra-index-url"]]
        if {value.lower() for value in options["no-index"]} & {"1", "true", "yes", "on"}:
            indexes = []
        self._indexes = [self._handler.take_login(_as_url(index)) for index in indexes]
        self._listings = [self._handler.take_login(_as_url(place)) for place in options["find-links"]]
        proxies = {scheme: proxy for proxy in options["proxy"] for scheme in ("http", "https")}
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler(proxies or None), self._handler
        )

    def pages(self, module: str) -> list[str]:
        """The URLs that may list a module's wheels, without credentials."""
        project = module.replace("_", "-")
        return [*self._listings, *(f"{index.rstrip('/')}/{project}/" for index in self._indexes)]

    def links(self, page: str) -> dict[str, str]:
        """The URL of each file that a page or a local folder lists, by the file's name."""
        if page.startswith("file:") and (folder := Path(unquote(urlsplit(page).path))).is_dir():
            if not (folder / "index.html").exists():
                return {file.name: file.as_uri() for file in folder.iterdir()}
            page = (folder / "index.html").as_uri()
        request = urllib.request.Request(page, headers={"Accept": "text/html"})
        with self._opener.open(request, timeout=_SILENCE_SECONDS) as response:
            targets = re.findall(r"""href=["']([^"']+)""", response.read().decode(errors="replace"))
            urls = [urljoin(response.url, html.unescape(target)) for target in targets]
        return {unquote(urlsplit(url).path.rpartition("/")[2]): url for url in urls}

    def get(self, url: str) -> bytes:
        with self._opener.open(self._handler.take_login(url), timeout=_SILENCE_SECONDS) as response:
            return bytes(response.read())


class _Handler(urllib.request.HTTPSHandler):
    """Gives each request, also after a redirect, the credentials and certificates of its own host."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._logins: dict[str, str] = {}
        self._unverified_hosts = [host.rpartition("://")[2] for host in options["trusted-host"]]
        self._verified, self._unverified = ssl.create_default_context(), ssl.create_default_context()
        self._unverified.check_hostname, self._unverified.verify_mode = False, ssl.CERT_NONE
        named = [os.environ.get(name, "") for name in _CERTIFICATE_VARIABLES]
        for path in map(os.path.expanduser, [*options["cert"], *named, _MACOS_CERTIFICATES]):
            if os.path.isdir(path):
                self._verified.load_verify_locations(capath=path)
            elif os.path.isfile(path):
                self._verified.load_verify_locations(path)
        for path in filter(None, [*options["client-cert"], os.environ.get("SSL_CLIENT_CERT")]):
            for context in (self._verified, self._unverified):
                context.load_cert_chain(os.path.expanduser(path))

    def take_login(self, url: str) -> str:
        """Returns the URL without its credentials, and keeps them for its host."""
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        if not login:
            return url
        self._logins[f"{parts.scheme}://{host}"] = unquote(login if ":" in login else f"{login}:")
        return parts._replace(netloc=host).geturl()

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        parts = urlsplit(request.full_url)
        if login := self._logins.get(f"{parts.scheme}://{parts.netloc}") or _netrc_login(parts.hostname):
            # An ordinary header would follow a redirect to another host.
            request.add_unredirected_header(
                "Authorization", f"Basic {base64.b64encode(login.encode()).decode()}"
            )
        return self.do_request_(request)

    https_request = http_request

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        parts = urlsplit(request.full_url)
        is_exempt = parts.netloc in self._unverified_hosts or parts.hostname in self._unverified_hosts
        context = self._unverified if is_exempt else self._verified
        return self.do_open(http.client.HTTPSConnection, request, context=context)


def _netrc_login(host: str | None) -> str | None:
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        file = os.environ.get("NETRC") or os.path.expanduser("~/.netrc")
        if entry := netrc.netrc(file).authenticators(host or ""):
            return f"{entry[0]}:{entry[2]}"
    return None


def _as_url(place: str) -> str:
    return place if "://" in place else Path(place).expanduser().absolute().as_uri()
