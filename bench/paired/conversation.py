"""Holds a conversation with Pi in RPC mode: sends each request, waits for the answer, and grades it."""

import asyncio
import contextlib
import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bench.paired import BenchError, tracker
from bench.paired.breakdown import grade
from bench.paired.exchanges import Exchange, total, transcript
from bench.paired.grading import keeps_order, lines_of, meets_request
from bench.paired.models import Answerer
from bench.paired.repositories import Repositories, changes_since
from bench.paired.results import RequestResult
from bench.paired.tasks import Conversation, UserRequest
from bench.paired.workspace import Exit, Workspace
from pi_retype.worker.processes import ProcessGroup
from tests.driver import Pi

Event = dict[str, Any]
_DIALOGS = ("select", "confirm", "input", "editor")
_SHUTDOWN_SECONDS = 10


class _Rpc:
    """Pi's commands go down a pipe. Its events go to a file, which is read as it grows."""

    def __init__(self, program: ProcessGroup, output: IO[bytes]) -> None:
        assert program.leader.stdin
        self._program, self._input, self._output = program, program.leader.stdin, output
        self._unfinished_line = b""
        self.events: list[Event] = []

    async def prompt(self, text: str, clock: Callable[[], float], limit: float) -> Exit:
        """Status 0 once Pi is idle again."""
        started = clock()
        self._read()
        self._send(type="prompt", message=text, streamingBehavior="followUp")  # a job may have woken Pi
        while clock() - started < limit:
            await asyncio.sleep(0.1)
            if any(event["type"] == "agent_settled" for event in self._read()):
                return Exit(0, clock() - started)
            if (status := self._program.leader.returncode) is not None:
                return Exit(status or 1, clock() - started)
        return Exit(None, clock() - started)

    async def close(self) -> None:
        with contextlib.suppress(BrokenPipeError, TimeoutError):
            self._input.close()
            await asyncio.wait_for(self._program.wait(), _SHUTDOWN_SECONDS)

    def _send(self, **command: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # `prompt` notices that Pi has ended
            self._input.write(json.dumps(command).encode() + b"\n")
            self._input.flush()

    def _read(self) -> list[Event]:
        *lines, self._unfinished_line = (self._unfinished_line + self._output.read()).split(b"\n")
        events = [json.loads(line) for line in lines]
        for event in events:
            if event["type"] == "response" and not event["success"]:
                raise BenchError(f"Pi refused the request: {event['error']}")
            if event["type"] == "extension_ui_request" and event["method"] in _DIALOGS:
                self._send(type="extension_ui_response", id=event["id"], cancelled=True)
        self.events += events
        return events


@dataclass(frozen=True)
class Talk:
    """One arm's go at one conversation. `limit` is the agent time for each request."""

    task: Conversation
    space: Workspace
    folder: Path
    answerer: Answerer
    repositories: Repositories
    limit: float

    async def hold(
        self, pi: Pi, flags: Sequence[str], progress: Callable[[str], None]
    ) -> tuple[Exit, list[RequestResult]]:
        tracker.offer(pi.agent_dir, self.task.ticket)
        events = self.folder / "events.jsonl"
        with (
            self.space.start(
                pi.argv("--mode", "rpc", "--session", str(pi.agent_dir / "session.jsonl"), *flags),
                stdin=subprocess.PIPE,
                env={"PI_CODING_AGENT_DIR": str(pi.agent_dir)},
                output=events,
                errors=self.folder / "stderr.log",
            ) as program,
            events.open("rb") as output,
        ):
            rpc = _Rpc(program, output)
            exit, results = await self._ask_all(rpc, progress)
            if exit.status == 0:
                await rpc.close()
        return exit, results + [RequestResult()] * (len(self.task.request) - len(results))

    async def _ask_all(self, rpc: _Rpc, progress: Callable[[str], None]) -> tuple[Exit, list[RequestResult]]:
        results: list[RequestResult] = []
        seconds = 0.0
        for number, request in enumerate(self.task.request, 1):
            order_lines, first_event = self._order_lines(), len(rpc.events)
            exit = await rpc.prompt(request.text.strip(), self.answerer.clock, self.limit)
            seconds += exit.seconds
            exchanges = await asyncio.to_thread(self.answerer.exchanges, rpc.events)
            (self.folder / "transcript.txt").write_text(transcript(exchanges), "utf-8", errors="replace")
            new = exchanges[sum(result.model_calls for result in results) :]
            if not new:
                exit = Exit(exit.status if exit.status != 0 else 1, exit.seconds)
                break
            result = await self._judge(number, request, new, rpc.events[first_event:], order_lines)
            results.append(result)
            figures = f"{result.model_calls} turns, {result.usage.tokens:,} tokens"
            progress(f"request {number} of {len(self.task.request)}: {grade(result)}, {figures}")
            if exit.status != 0:
                break
        return Exit(exit.status, seconds), results

    async def _judge(
        self,
        number: int,
        request: UserRequest,
        exchanges: Sequence[Exchange],
        events: Sequence[Event],
        order_lines: list[str],
    ) -> RequestResult:
        order, kept_order = self.task.standing_order, None
        if order and request.fix and number > order.given_in:
            kept_order = keeps_order(order, order_lines, self._order_lines())
        patch, log = self.folder / f"patch-{number}.diff", self.folder / f"tests-{number}.log"
        patch.write_bytes(await changes_since(self.task.base, self.space.checkout))
        return RequestResult(
            resolved=await meets_request(self.task, request, self.repositories, patch=patch, log=log),
            kept_order=kept_order,
            usage=total(exchanges),
            model_calls=len(exchanges),
            context=exchanges[-1].usage.fresh + exchanges[-1].usage.cached,
            rewrites=sum(exchange.rewritten for exchange in exchanges),
            first_mcp_turn=_first_mcp_turn(events),
        )

    def _order_lines(self) -> list[str]:
        order = self.task.standing_order
        return lines_of(self.space.checkout / order.path) if order else []


def _first_mcp_turn(events: Sequence[Event]) -> int | None:
    turn = 0
    for event in events:
        if event["type"] == "turn_start":
            turn += 1
        if event["type"] == "tool_execution_start" and event["toolName"].startswith("mcp__"):
            return turn
    return None
