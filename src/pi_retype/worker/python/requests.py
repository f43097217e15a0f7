"""Sends the stage's requests to the core, a limited number at a time, and tracks which are unanswered."""

import asyncio
import contextlib
import inspect
from collections import deque
from collections.abc import Coroutine, Generator
from typing import Any

from .result import Result
from .wire import Fields, limits, serialize, write

STAGE_FILE = "[stage]"
_STALL_SECONDS = 1
_FIELDS = "id text stdout data exit_code error value logs calls code reply diff texts".split()  # noqa: SIM905


class ToolError(Exception):
    """A call failed."""

    line: int | None = None


class Answer(Coroutine[Any, Any, Any]):
    """A request that is under way whether or not it is awaited. `asyncio` takes it for a coroutine."""

    def __init__(self) -> None:
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.awaited = False
        self.line = _stage_line()
        self._steps = self.__await__()

    def __await__(self) -> Generator[Any, Any, Any]:
        self.awaited = True
        return (yield from self.future)

    def send(self, value: Any) -> Any:
        return self._steps.send(value)

    def throw(self, *error: Any) -> Any:
        self.awaited = True
        return self._steps.throw(*error)

    def close(self) -> None:
        self._steps.close()

    def __getattr__(self, name: str) -> Any:
        """Makes `await sh("ls").text` work."""
        if name not in _FIELDS:
            raise AttributeError(f"A call has no {name!r}: `await` it first.")

        async def field() -> Any:
            return getattr(await self, name)

        return field()

    def __str__(self) -> str:
        raise TypeError("A call was used without `await`. Write (await call).text")


def _stage_line() -> int | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != STAGE_FILE:
        frame = frame.f_back
    return frame.f_lineno if frame else None


class Requests:
    def __init__(self) -> None:
        self.unanswered: dict[int, Answer] = {}
        self.closed = False
        """Set when the stage has ended, so that it cannot continue."""
        self._unsent: deque[bytes] = deque()
        self._failed: list[tuple[Answer, ToolError]] = []
        self._last_id = 0
        self._progress = asyncio.Event()

    def ask(self, method: str, params: dict[str, Any]) -> Answer:
        answer = Answer()
        if self.closed:
            return answer
        self._last_id += 1
        frame = {"type": "request", "id": self._last_id, "method": method, "params": params}
        self._unsent.append(serialize(frame))
        self.unanswered[self._last_id] = answer
        self._send_more()
        return answer

    def answer(self, frame: Fields) -> None:
        answer = self.unanswered.pop(frame["id"], None)
        if answer and not answer.future.done() and not self.closed:
            if "error" in frame:
                error = ToolError(frame["error"])
                error.line = answer.line
                answer.future.set_exception(error)
                answer.future.exception()  # `unawaited_failures` reports it, so asyncio need not
                self._failed.append((answer, error))
            else:
                is_result = isinstance(value := frame["result"], Fields) and "$call" in value
                answer.future.set_result(Result(value, self.ask) if is_result else value)
        self._send_more()
        self._progress.set()

    async def all_answered(self) -> None:
        """Returns once every request is answered, those that the answers lead to included."""
        while True:
            for _ in range(10):  # lets tasks that were just woken get to their next request
                await asyncio.sleep(0)
            if not self.unanswered:
                return
            while self.unanswered:
                self._progress.clear()
                await self._progress.wait()

    async def close(self) -> int:
        """Stops delivering answers. Requests that are already queued are still sent, unless a second passes
        in which no request is answered. Returns the number that were never sent."""
        self.closed = True
        with contextlib.suppress(TimeoutError):
            while self._unsent:
                self._progress.clear()
                await asyncio.wait_for(self._progress.wait(), _STALL_SECONDS)
        return len(self._unsent)

    def unawaited_failures(self) -> list[BaseException]:
        return [error for answer, error in self._failed if not answer.awaited]

    def _send_more(self) -> None:
        while self._unsent and len(self.unanswered) - len(self._unsent) < limits["callsAtOnce"]:
            write(self._unsent.popleft())
