"""Executes an admitted stage on a worker, and leaves nothing of it running."""

import asyncio
import itertools
import os
import signal
from collections.abc import Sequence
from typing import Any

from pi_retype.limits import CALLS_AT_ONCE, HEAP_BYTES, VALUE_BYTES, format_size
from pi_retype.policy import Admitted
from pi_retype.reply.values import print_values
from pi_retype.runs.run import Failure, Outcome, failed, rejected
from pi_retype.stage_api import discovery, table, tools
from pi_retype.stage_api.context import Context
from pi_retype.tools import Tool, ToolError
from pi_retype.worker.regex import Regex
from pi_retype.worker.runtimes import address_space_limit
from pi_retype.worker.wire import Frame, WireError, encode_frame
from pi_retype.worker.worker import Worker

_LIMITS = {"valueBytes": VALUE_BYTES, "callsAtOnce": CALLS_AT_ONCE, "heapBytes": HEAP_BYTES}
_GRACE_SECONDS = 1.0
_V8_HEAP_REPORT = b"\n<--- Last few GCs"


class Execution:
    def __init__(self, context: Context, worker: Worker, stage: Admitted) -> None:
        self._context = context
        self._run = context.run
        self._worker = worker
        self._stage = stage
        self._functions = table.spellings()
        self._substitutions: dict[int, asyncio.Future[Frame]] = {}
        self._substitution_ids = itertools.count()
        self._requests: set[asyncio.Task[None]] = set()
        self._unanswered = 0
        self._ready = False

    async def complete(self, known_tools: Sequence[Tool]) -> None:
        """Returns when the run has ended, for whatever reason."""
        run, worker, cwd = self._run, self._worker, self._worker.recipe.cwd
        if not cwd.is_dir():
            run.note(f"The working directory {cwd} no longer exists. Use absolute paths.")
        watcher = asyncio.create_task(self._watch_exit())
        self._context.substitute = self._substitute
        try:
            worker.listen(self)
            worker.send(
                {
                    "type": "run",
                    "code": self._stage.code,
                    "texts": self._stage.texts,
                    "state": self._context.conversation.state,
                    "tools": [tool.name for tool in known_tools],
                    "cwd": str(cwd),
                    "env": dict(os.environ) if worker.recipe.sandbox == "off" else {},
                    "limits": _LIMITS,
                    "functions": self._functions,
                    "aliases": table.RESULT_ALIASES,
                }
            )
            await run.ended.wait()
            worker.close()
            await self._let_calls_finish()
            discovery.learn_shapes(self._context, await self._context.caller.tools())
        finally:
            worker.close()
            watcher.cancel()
            del self._context.substitute  # a cycle would keep the run in memory
            if unfinished := [request for request in self._requests if request.cancel()]:
                await asyncio.wait(unfinished, timeout=_GRACE_SECONDS)

    async def _let_calls_finish(self) -> None:
        """Lets a failed run's calls finish while one ends every second, so that no write stops halfway."""
        while self._run.status == "failed" and (open := [r for r in self._requests if not r.done()]):
            ended, _ = await asyncio.wait(open, timeout=_GRACE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if not ended:
                return

    def on_output(self, chunk: bytes) -> None:
        if self._run.status == "running":
            self._run.printed.add(chunk)
            self._run.changed()

    def on_garbage(self, problem: str) -> None:
        self._run.finish(failed(f"The stage wrote to Retype's private pipe: {problem}."))

    def on_frame(self, frame: Frame) -> None:
        """Checks each frame's shape, because a stage can write to the wire itself."""
        if self._run.status != "running":
            return
        match frame:
            case {"type": "request", "id": int(id), "method": str(method), "params": dict(params)}:
                if self._unanswered + len(self._worker.unsent) >= CALLS_AT_ONCE:
                    raise WireError(f"over {CALLS_AT_ONCE} calls at a time")
                self._unanswered += 1
                request = asyncio.create_task(self._answer(id, method, params))
                self._requests.add(request)
                request.add_done_callback(self._requests.discard)
            case {"type": "print", "values": list(values)}:
                self._print(print_values(values, self._run.printed, self._run.summarize) + "\n")
            case {"type": "write", "text": str(text)}:
                self._print(text)
            case {"type": "end", "failures": list()}:
                self._run.finish(self._outcome(frame))
            case {"type": "substituted", "id": int(id)} if id in self._substitutions:
                self._substitutions.pop(id).set_result(frame)
            case {"type": "ready"}:
                self._ready = True
            case _:
                raise WireError("an unknown frame")

    def _print(self, text: str) -> None:
        self.on_output(text.encode(errors="surrogatepass"))

    async def _answer(self, id: int, method: str, params: dict[str, Any]) -> None:
        try:
            self._worker.send({"type": "answer", "id": id, "result": await self._result_of(method, params)})
        except Exception as error:
            message = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            self._worker.send({"type": "answer", "id": id, "error": message})
        finally:
            self._unanswered -= 1

    async def _result_of(self, method: str, params: dict[str, Any]) -> Any:
        match method, params:
            case "tool", {"name": str(name)}:
                if name in self._functions and not await self._context.caller.has(name):
                    raise ToolError(f"Write {name}(…), without `tools.`")
                return await tools.call_tool(self._context, name, params.get("args"))
            case "missing", {"field": str(name), "fields": list(fields)}:
                return tools.note_missing_field(self._context, name, fields)
            case _, {"values": list(values), "keywords": dict(keywords)} if method in table.FUNCTIONS:
                return await table.FUNCTIONS[method].answer(self._context, values, keywords)
        raise ToolError(table.explain_unknown(method, self._run.language))

    async def _substitute(
        self, regex: Regex, replacement: str, texts: Sequence[str]
    ) -> list[tuple[int, str]]:
        id = next(self._substitution_ids)
        answer = self._substitutions[id] = asyncio.get_running_loop().create_future()
        self._worker.send(
            {"type": "substitute", "id": id, **vars(regex), "replacement": replacement, "texts": texts}
        )
        frame = await answer
        if "error" in frame:
            raise ToolError(str(frame["error"]))
        return [(int(count), str(text)) for count, text in frame["results"]]

    def _outcome(self, frame: Frame) -> Outcome:
        failures = tuple(self._failure(each, bool(frame.get("unawaited"))) for each in frame["failures"])
        changes, removals = {**frame.get("changes", {})}, tuple(map(str, frame.get("removals", ())))
        encode_frame(changes)  # fail now if the changes to `state` cannot be sent to later stages
        if isinstance(unsent := frame.get("unsent"), int) and unsent:
            self._run.note(f"Its last {unsent} calls were still waiting their turn, and were not made.")
        for refusal in map(str, frame.get("refusals", ())):
            if not any(refusal in failure.message for failure in failures):
                self._run.note(refusal)  # the stage caught the refusal, and may have been misled
        if failures:
            return Outcome("failed", "value" in frame, frame.get("value"), failures)
        return Outcome("succeeded", "value" in frame, frame.get("value"), (), changes, removals)

    def _failure(self, fields: Frame, unawaited: bool) -> Failure:
        line = fields["line"] - self._stage.preamble_lines if isinstance(fields.get("line"), int) else None
        message = ("Not awaited, and failed: " if unawaited else "") + str(fields.get("message"))
        return Failure(message, line, is_bare=bool(fields.get("bare")))

    async def _watch_exit(self) -> None:
        status = await self._worker.exited()
        run, sandboxed = self._run, self._worker.recipe.sandbox == "bubblewrap"
        if sandboxed and status - 128 in signal.valid_signals():  # how bubblewrap passes a signal on
            status = 128 - status
        if limit := address_space_limit():
            run.note(f"`ulimit -v` allows a process only {format_size(limit)}, which may be the cause.")
        if status < 0 and run.printed.drop_from(_V8_HEAP_REPORT):
            run.finish(failed(f"Out of memory: a stage's heap is limited to {format_size(HEAP_BYTES)}."))
        elif status < 0:
            name = signal.strsignal(-status)
            run.finish(failed(f"The stage's process was killed: {name} (signal {-status})."))
        elif self._ready:
            run.finish(failed(f"The stage ended its own process, with exit status {status}. Use return."))
        else:
            what = "the sandbox that the settings ask for is unavailable" if sandboxed else "no worker starts"
            run.finish(rejected(f"{what} (exit status {status}). `pi-retype doctor` checks the set-up."))
