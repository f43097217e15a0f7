"""A stand-in model: an OpenAI-compatible server on loopback whose answers come from a function."""

import contextlib
import json
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

_DECOMPRESS = "process.stdin.pipe(zlib.createZstdDecompress()).pipe(process.stdout)"


@dataclass(frozen=True)
class Turn:
    """One answer of the model. Adding turns puts their calls in one answer."""

    text: str = ""
    calls: tuple[tuple[str, dict[str, Any]], ...] = ()
    stall_at: str = ""
    """If given, the answer streams up to this text in a call's arguments, and never ends."""
    status: int = 200
    """With any other, the answer is an HTTP error whose message is `text`."""
    tokens: tuple[int, int] | None = None
    """The input and output tokens that the answer reports."""
    cached_tokens: int = 0

    def __add__(self, other: "Turn") -> "Turn":
        return Turn(self.text + other.text, self.calls + other.calls)


def say(text: str) -> Turn:
    return Turn(text)


def call(tool: str, /, **arguments: Any) -> Turn:
    return Turn(calls=((tool, arguments),))


def stage(code: str, **arguments: Any) -> Turn:
    return call("retype", code=code, **arguments)


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


@dataclass
class Request:
    """What Pi sent, with `time.perf_counter` readings of its arrival and of the answer."""

    body: dict[str, Any]
    received_at: float
    answered_at: float = 0.0

    @property
    def tools(self) -> dict[str, dict[str, Any]]:
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", [])}

    def texts(self, *roles: str) -> list[str]:
        return [text_of(message) for message in self.body["messages"] if message["role"] in roles]

    @property
    def system(self) -> str:
        return "\n".join(self.texts("system", "developer"))

    @property
    def replies(self) -> list[str]:
        """All tool results so far."""
        return self.texts("tool")


Respond = Callable[[Request], Turn]


def script(*turns: Turn | Respond, pause: float = 0.0) -> Respond:
    """Answers with each turn in order, after `pause` seconds, and from then on with "done"."""
    remaining = iter(turns)

    def respond(request: Request) -> Turn:
        time.sleep(pause)
        turn = next(remaining, say("done"))
        return turn if isinstance(turn, Turn) else turn(request)

    return respond


def _event_stream(turn: Turn, number: int) -> bytes:
    calls = [
        {
            "index": index,
            "id": f"call_{number}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments).split(turn.stall_at or "\0")[0]},
        }
        for index, (name, arguments) in enumerate(turn.calls)
    ]
    delta = {"role": "assistant", "content": turn.text or None, "tool_calls": calls or None}
    if turn.stall_at:
        return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}\n\n".encode()
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
    chunk: dict[str, Any] = {"id": f"turn_{number}", "choices": [choice]}
    if turn.tokens:
        chunk["usage"] = {"prompt_tokens": turn.tokens[0], "completion_tokens": turn.tokens[1]}
        chunk["usage"]["prompt_tokens_details"] = {"cached_tokens": turn.cached_tokens}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


def _responses_stream(turn: Turn, number: int) -> bytes:
    """For OpenAI's Responses API. A call whose one argument is `input` is sent as plain text."""
    items: list[dict[str, Any]] = []
    for index, (name, arguments) in enumerate(turn.calls):
        item = {"call_id": f"call_{number}_{index}", "name": name}
        if list(arguments) == ["input"]:
            items.append({**item, "id": f"ctc_{number}_{index}", "type": "custom_tool_call", **arguments})
        else:
            fields = {"type": "function_call", "arguments": json.dumps(arguments)}
            items.append({**item, "id": f"fc_{number}_{index}", **fields})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text}]
        items.append({"id": f"msg_{number}", "type": "message", "role": "assistant", "content": content})
    events: list[dict[str, Any]] = [
        {"type": f"response.output_item.{step}", "output_index": index, "item": item}
        for index, item in enumerate(items)
        for step in ("added", "done")
    ]
    events.append({"type": "response.completed", "response": {"status": "completed", "output": items}})
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


@dataclass
class Model:
    """Serves while it is entered. `respond` may be replaced between prompts."""

    respond: Respond = field(default_factory=script)
    requests: list[Request] = field(default_factory=list)

    def __enter__(self) -> Self:
        model = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                received_at = time.perf_counter()
                if self.headers["Content-Encoding"] == "zstd":  # on Codex's route
                    raw = subprocess.check_output(["node", "-e", _DECOMPRESS], input=raw)
                request = Request(json.loads(raw), received_at)
                model.requests.append(request)
                turn = model.respond(request)
                stream = _responses_stream if self.path.endswith("/responses") else _event_stream
                body = stream(turn, len(model.requests))
                if turn.status != 200:
                    body = json.dumps({"error": {"message": turn.text}}).encode()
                request.answered_at = time.perf_counter()
                self.send_response(turn.status)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Content-Length", str(len(body) + bool(turn.stall_at)))
                self.end_headers()
                self.wfile.write(body)

            def handle(self) -> None:
                with contextlib.suppress(ConnectionError):  # Pi was interrupted or killed
                    super().handle()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}/v1"
