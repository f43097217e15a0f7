"""The benchmark's end of the relay: a seat holds each request until its player has replied."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from bench.paired import BenchError
from bench.paired.notation import parse_turn, show_request
from bench.paired.player import finished_mark, socket_path
from tests.driver import Request, Turn
from tests.driver.model import Respond

_MAX_REPLY_BYTES = 2**25


@dataclass
class _Pending:
    request: Request
    previous: Request | None
    number: int
    turn: asyncio.Future[Turn]
    seen: bool = False


class Seat:
    """Serves attempts one after another. Its player learns only what the requests show."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._tasks = 0
        self._pending: _Pending | None = None
        self._has_news = asyncio.Event()  # a request is pending, or the seat has closed
        self._visits: set[asyncio.Task[object] | None] = set()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        path = socket_path(self.name)
        finished_mark(self.name).unlink(missing_ok=True)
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
    def attempt(self) -> Iterator[Respond]:
        """The player as a stand-in model, for the length of one attempt."""
        loop = asyncio.get_running_loop()
        asked: list[Request] = []
        self._tasks += 1

        async def ask(request: Request) -> Turn:
            self._pending = _Pending(
                request, asked[-1] if asked else None, len(asked) + 1, loop.create_future()
            )
            asked.append(request)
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
        if not self._pending or not self._pending.seen:
            raise BenchError("You have not seen the next request yet. Run the command without a reply first.")
        self._settle(parse_turn(reply, self._pending.request.tools))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visits.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, ValueError):
            visit = json.loads(await reader.readline())
            try:
                if visit["reply"] is not None:
                    self._accept(visit["reply"])
            except BenchError as error:
                writer.write(json.dumps({"refused": str(error)}).encode())
            else:
                await self._has_news.wait()
                if self._pending and not reader.at_eof():  # the player's command may have been stopped
                    writer.write(json.dumps(self._show(self._pending, whole=visit["whole"])).encode())
            await writer.drain()
        self._visits.discard(asyncio.current_task())

    def _show(self, pending: _Pending, *, whole: bool) -> dict[str, str | int]:
        pending.seen = True
        text = show_request(pending.request, None if whole else pending.previous)
        return {"task": self._tasks, "request": pending.number, "text": text}
