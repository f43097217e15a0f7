"""A stand-in model for Claude Code and Codex: Anthropic's Messages and OpenAI's Responses, on loopback."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Model:
    url: str = ""
    requests: list = field(default_factory=list)
    other_traffic: list = field(default_factory=list)
    """What a client asked of this server as its proxy. All of it is refused."""


def _messages_events(block):
    """`block` is a whole content block: text, or the use of a tool."""
    is_call = block["type"] == "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    if is_call:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {**block, **empty}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if is_call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _responses_events(item):
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


@contextmanager
def scripted(*answers):
    """Gives each answer in turn, as the API that is asked writes one, and from then on says "done"."""
    model, remaining = Model(), iter(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if not self.path.startswith("/"):
                self.do_CONNECT()
                return
            model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if "/messages" in self.path:
                events = _messages_events(next(remaining, {"type": "text", "text": "done"}))
            else:
                done = {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": "done"}],
                }
                events = _responses_events(next(remaining, done))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(
                "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
            )

        def do_CONNECT(self):
            if not self.path.startswith("/"):
                model.other_traffic.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD = do_CONNECT

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
