"""The benchmark's end of the relay: a seat holds each request until its player has replied."""

import asyncio
import contextlib
import json
import shlex
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.paired import BenchError
from bench.paired.notation import is_aside, parse_turn, rewrites, show_request
from bench.paired.player import finished_mark, socket_path
from bench.paired.screen import HOW, pages_of, show_page
from tests.driver import ROOT, Request, Turn
from tests.driver.model import Respond

_MAX_REPLY_BYTES = 2**25


@dataclass
class _Pending:
    request: Request
    previous: Request | None
    number: int
    turn: asyncio.Future[Turn]
    is_whole: bool = False
    pages_read: set[int] = field(default_factory=set)
    unread: list[int] = field(default_factory=lambda: [1])


class Seat:
    """Serves attempts one after another. Its player learns only what the requests show.

    A player would remember what an archiving took out, so after one the seat waits for a new player.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._tasks = 0
        self._pending: _Pending | None = None
        self._is_vacant = False
        self._has_news = asyncio.Event()  # a request is pending, or the seat has closed
        self._visits: set[asyncio.Task[object] | None] = set()

    @property
    def command(self) -> Path:
        """A script that plays this seat from any folder and any shell."""
        return socket_path(self.name).with_suffix(".sh")

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        path = socket_path(self.name)
        finished_mark(self.name).unlink(missing_ok=True)
        relay = shlex.join([sys.executable, "-m", "bench.paired", "relay", self.name])
        self.command.write_text(f'#!/bin/sh\ncd {shlex.quote(str(ROOT))} && exec {relay} "$@"\n')
        self.command.chmod(0o700)
        server = await asyncio.start_unix_server(self._serve, path, limit=_MAX_REPLY_BYTES)
        try:
            yield
            finished_mark(self.name).touch()
        finally:
            server.close()
            path.unlink(missing_ok=True)
            self._has_news.set()
            if visits := list(filter(None, self._visits)):
                await asyncio.wait(visits, timeout=1)

    @contextlib.contextmanager
    def attempt(self, on_vacant: Callable[[], None]) -> Iterator[Respond]:
        """The player as a stand-in model, for the length of one attempt."""
        loop = asyncio.get_running_loop()
        asked: list[Request] = []
        self._tasks += 1

        async def ask(request: Request) -> Turn:
            previous = asked[-1] if asked and not is_aside(request) else None
            self._pending = _Pending(request, previous, len(asked) + 1, loop.create_future())
            if not is_aside(request):
                asked.append(request)
            if rewrites(request, previous):
                self._is_vacant = True
                on_vacant()
            self._has_news.set()
            return await self._pending.turn

        try:
            yield lambda request: asyncio.run_coroutine_threadsafe(ask(request), loop).result()
        finally:
            self._settle(Turn())  # frees the model's thread, if Pi went away while it waited

    def _settle(self, turn: Turn) -> None:
        if self._pending:
            self._pending.turn.set_result(turn)
        self._pending = None
        self._has_news.clear()

    def _accept(self, reply: str) -> None:
        if not self._pending or not self._pending.pages_read:
            raise BenchError("You have not seen the next request yet. Run the command without a reply first.")
        if self._pending.unread:
            flags = ", ".join(f"--page {number}" for number in self._pending.unread)
            raise BenchError(f"Read the rest of the request first, with {flags}.")
        self._settle(parse_turn(reply, self._pending.request.tools))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visits.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, ValueError):
            visit = json.loads(await reader.readline())
            try:
                if visit["reply"] is not None and not self._is_vacant:
                    self._accept(visit["reply"])
                await self._has_news.wait()
                if self._pending and not reader.at_eof():  # the player's command may have been stopped
                    writer.write(json.dumps(self._show(self._pending, visit)).encode())
            except BenchError as error:
                writer.write(json.dumps({"refused": str(error)}).encode())
            await writer.drain()
        self._visits.discard(asyncio.current_task())

    def _show(self, pending: _Pending, visit: dict[str, Any]) -> dict[str, str | bool]:
        if self._is_vacant and not visit["join"]:
            return {"dismissed": True}
        self._is_vacant = False
        if (visit["whole"] or visit["join"]) and not pending.is_whole:
            pending.is_whole, pending.pages_read = True, set()
        text = f"{self._title(pending)}\n"
        text += show_request(pending.request, None if pending.is_whole else pending.previous)
        pages = pages_of(text)
        numbers = range(1, len(pages) + 1)
        shown = show_page(pages, visit["page"]) if visit["page"] else "".join(pages)
        pending.pages_read.update([visit["page"]] if visit["page"] else numbers)
        pending.unread = [number for number in numbers if number not in pending.pages_read]
        return {"text": shown}

    def _title(self, pending: _Pending) -> str:
        if is_aside(pending.request):
            return "════ A separate call, outside the conversation. Reply with text only ════"
        lines = [f"════ Task {self._tasks}, request {pending.number} ════"]
        if pending.number == 1 and self._tasks > 1:
            lines.append("A new task starts, in a new conversation and a new folder.")
        if pending.number == 1 or pending.is_whole:
            lines.append(HOW)
        return "\n".join(lines)
