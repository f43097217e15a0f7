"""A package index on the loopback, which serves the real wheels that scripts/setup has downloaded."""

import base64
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.driver import ROOT

WHEELS = ROOT / ".tools/wheels"


def isolated(environment):
    """The environment, less all that could lead to another index."""
    kept = {
        name: value
        for name, value in environment.items()
        if not (name.startswith(("PIP_", "UV_", "RETYPE_PACKAGES", "PI_OFFLINE")) or "proxy" in name.lower())
    }
    return kept | {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1", "NETRC": os.devnull}


class Index(ThreadingHTTPServer):
    """It also answers as a proxy would. Wheels are held back while `open` is clear."""

    request_queue_size = 32

    def __init__(self, login=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' if tls else ''}://{self.host}/simple"
        self.login, self.padding, self.files_at = login, b"", None
        self.downloads, self.logins = [], set()
        self.asked, self.open = threading.Event(), threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Some tests kill the client."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        index.logins.add(login)
        folder, name = urlsplit(self.path).path.strip("/").split("/")
        if index.login and login != index.login:
            self.send_error(401)
        elif folder == "simple":
            wheels = WHEELS.glob(f"{name.replace('-', '_')}-*")
            self._send("".join(f'<a href="../../files/{wheel.name}#x">.</a>' for wheel in wheels).encode())
        elif index.files_at:
            self.send_response(302)
            self.send_header("Location", f"http://{index.files_at}/files/{name}")
            self.end_headers()
        else:
            index.downloads.append(name)
            index.asked.set()
            index.open.wait()
            self._send((WHEELS / name).read_bytes() + index.padding)

    def _send(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
