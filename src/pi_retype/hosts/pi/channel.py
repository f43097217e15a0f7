"""Requests and events between the core and the extension, in both directions."""

import asyncio
import itertools
import logging
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pi_retype.limits import MIB, VALUE_BYTES
from pi_retype.tools import OnOutput, ToolError, Unchecked
from pi_retype.worker.wire import Frame, FrameReader, encode_frame

_STOP_SECONDS = 0.5
_log = logging.getLogger("pi_retype")


class Channel(asyncio.Protocol):
    """`handle` gets each of the extension's requests, in the order in which they were sent."""

    def __init__(self, handle: Callable[[str, dict[str, Any]], Awaitable[Any]]) -> None:
        self.closed = asyncio.Event()
        self._handle = handle
        self._reader = FrameReader(2 * VALUE_BYTES)  # the extension refuses to send a larger frame
        self._ids = itertools.count(1)
        self._asked: dict[int, tuple[asyncio.Future[Any], OnOutput | None]] = {}
        self._answering: set[asyncio.Task[None]] = set()

    async def connect(self) -> None:
        loop = asyncio.get_running_loop()
        self._output, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
        sys.stdout = sys.stderr
        reading, _ = await loop.connect_read_pipe(lambda: self, sys.stdin)
        vars(reading)["max_size"] = MIB // 16  # the default buffer is mapped and unmapped for every read
        self._send({"type": "ready"})

    @property
    def is_congested(self) -> bool:
        return self._output.get_write_buffer_size() > MIB // 16

    def emit(self, name: str, params: Mapping[str, Any]) -> None:
        self._send({"type": "event", "method": name, "params": params})

    async def ask(self, method: str, params: Mapping[str, Any], on_output: OnOutput | None = None) -> Any:
        """Sends the extension a request. Cancelling the wait for its answer cancels the work in Pi."""
        id, answer = next(self._ids), asyncio.get_running_loop().create_future()
        self._send({"type": "request", "id": id, "method": method, "params": params})
        self._asked[id] = answer, on_output
        try:
            frame = await answer
        except asyncio.CancelledError:
            self._send({"type": "cancel", "id": id})
            if on_output:
                # Replace the streamed output by Pi's final result, which has passed the redaction hooks.
                answer = asyncio.get_running_loop().create_future()
                self._asked[id] = answer, None
                on_output("")
                await asyncio.wait([answer], timeout=_STOP_SECONDS)
                if answer.done():
                    on_output("\n".join(answer.result().get("result", {}).get("texts", ())))
            raise
        finally:
            del self._asked[id]
        if "error" in frame:
            raise ToolError(frame["error"])
        return frame["result"]

    def data_received(self, data: bytes) -> None:
        for frame in self._reader.feed(data):
            if frame["type"] == "request":
                task = asyncio.create_task(self._answer(frame))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
            elif asked := self._asked.get(frame["id"]):
                answer, on_output = asked
                if frame["type"] == "output" and on_output:
                    on_output(Unchecked(frame["text"]) if frame["isUnchecked"] else frame["text"])
                elif frame["type"] == "answer" and not answer.done():
                    answer.set_result(frame)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    async def _answer(self, frame: Frame) -> None:
        try:
            result = await self._handle(frame["method"], frame["params"])
            self._send({"type": "answer", "id": frame["id"], "result": result})
        except ToolError as refusal:
            self._send({"type": "answer", "id": frame["id"], "error": str(refusal)})
        except Exception as error:
            _log.exception("The request %s failed", frame["method"])
            self._send({"type": "answer", "id": frame["id"], "error": f"Retype itself failed: {error!r}"})

    def _send(self, frame: Frame) -> None:
        if not self._output.is_closing():
            self._output.write(encode_frame(frame))
