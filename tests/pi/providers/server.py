"""What the stand-ins share: the server, the script of answers, and Pi's configuration."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.driver import say


class Refusal(Exception):
    """Becomes a 400."""


def require(condition, message):
    if not condition:
        raise Refusal(message)


def signature(*signed):
    return base64.b64encode(hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).digest()).decode()


class Provider:
    """Serves while it is entered. A subclass has `api`, `check(body)` and `events(turn, body)`."""

    path = ""

    def __init__(self, model, **settings):
        self.model = {"id": model, "reasoning": True, "contextWindow": 1_000_000, **settings}
        self.turns = []
        self.accepted = []
        self.refusals = []

    def connect(self, pi):
        url = f"http://127.0.0.1:{self._server.server_port}{self.path}"
        provider = {"baseUrl": url, "api": self.api, "apiKey": "-", "models": [self.model]}
        pi.configure("models.json", providers={"stand-in": provider})
        pi.configure("settings.json", defaultModel=self.model["id"], defaultThinkingLevel="medium")

    def answer(self, body):
        try:
            self.check(body)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            error = {"type": "invalid_request_error", "code": 400, "message": str(refusal)}
            return 400, "application/json", json.dumps({"error": error})
        self.accepted.append(body)
        events = self.events(self.turns.pop(0) if self.turns else say("done"), body)
        named = [(f"event: {event['type']}\n" if "type" in event else "", event) for event in events]
        return (
            200,
            "text/event-stream",
            "".join(f"{name}data: {json.dumps(data)}\n\n" for name, data in named),
        )

    def __enter__(self):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, kind, text = provider.answer(body)
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
