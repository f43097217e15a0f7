"""Makes one run's calls: within the limits, on the clock, and on the record."""

import asyncio
import contextlib
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pi_retype.calls import catalog, hints
from pi_retype.calls.files import Files
from pi_retype.clock import Clock
from pi_retype.limits import CALLS_AT_ONCE, CALLS_PER_RUN, KEPT_RESULT_BYTES, format_seconds, format_size
from pi_retype.runs.call import Call, weigh
from pi_retype.runs.run import Run, failed
from pi_retype.toolboxes import STANDARD_TOOLS, Arguments, Result, Tool, Toolbox, ToolError

_CONNECT_SECONDS = 10
_BASH_GRACE_SECONDS = 5  # lets bash report its own timeout, with the output
_OUTPUT_CHARS = 4096
_NO_RESULT = Result("")
_QUICK_TOOLS = ("read", "grep", "find", "ls")  # not worth a line in the record when they start


@dataclass(frozen=True)
class Surroundings:
    toolbox: Toolbox
    cwd: Path
    clock: Clock
    call_seconds: float
    record: Callable[[Call], None]


class Caller:
    def __init__(self, run: Run, surroundings: Surroundings) -> None:
        self._run = run
        self._with = surroundings
        self._slots = asyncio.Semaphore(CALLS_AT_ONCE)
        self._kept = 0
        self.files = Files(surroundings.cwd)

    async def tools(self, wait_for: str | None = None) -> list[Tool]:
        """With `wait_for`, gives servers that are still connecting a chance."""
        if wait_for is not None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._with.call_seconds if wait_for else _CONNECT_SECONDS):
                    return list(await self._with.toolbox.tools(wait_for))
        return list(await self._with.toolbox.tools())

    async def resolve(self, name: str) -> Tool:
        for tool in await self._with.toolbox.tools():
            if tool.name == name:
                return tool
        return catalog.resolve(name, await self.tools(name or None), self._run.language)

    async def call(self, name: str, arguments: Any) -> tuple[Call, Result]:
        """A call that the stage wrote."""
        tool = await self.resolve(name)
        if not isinstance(arguments, dict):
            raise ToolError(f"{tool.name} takes named arguments. Use {self._signature(tool)}")
        if tool.name == "bash" and "cwd" in arguments and "cwd" not in catalog.parameter_names(tool):
            arguments = _in_folder(**arguments)
        with self.track(tool.name, arguments) as call:
            try:
                if tool.name in ("edit", "write"):
                    async with self.files.lock(arguments.get("path")):
                        result = await self._execute(call)
                else:
                    result = await self._execute(call)
            except ToolError as error:
                message = await hints.explain(
                    str(error), tool, arguments, self.call_inner, self._run.language
                )
                raise ToolError(message) from None
            self._note_ignored(tool, arguments)
            call.result = result
        return call, result

    async def call_inner(self, name: str, arguments: Arguments) -> Result:
        """A call that Retype makes for the stage. Its result is not kept: the stage never sees it."""
        await self.resolve(name)
        with self.track(name, arguments, inner=True) as call:
            return await self._execute(call)

    @contextlib.contextmanager
    def track(self, name: str, arguments: Arguments, *, inner: bool = False) -> Iterator[Call]:
        run = self._run
        if len(run.calls) >= CALLS_PER_RUN:
            message = f"A run may make {CALLS_PER_RUN:,} calls. Split the work."
            run.finish(failed(message))
            raise ToolError(message)
        call = Call(len(run.calls), name, arguments, inner)
        run.calls.append(call)
        if name not in _QUICK_TOOLS:
            self._with.record(call.in_brief())
        run.changed()
        try:
            yield call
            call.status, call.output = "ok", ""
        except Exception as error:
            call.status, call.error = "error", str(error)
            raise
        except asyncio.CancelledError:
            call.status = "cancelled"
            raise
        finally:
            call.ended = time.monotonic()
            self._keep(call)
            run.changed()

    def _keep(self, call: Call) -> None:
        result = call.result or _NO_RESULT
        kept = (*call.arguments.values(), call.error, call.output, result.text, result.data, result.diff)
        size = sum(map(weigh, filter(None, kept))) + sum(len(image.data) for image in result.images)
        if self._kept + size <= KEPT_RESULT_BYTES:
            self._kept += size
        else:
            notice = f"Not kept: a run keeps {format_size(KEPT_RESULT_BYTES)} of call results."
            self._run.note(f"recall lacks some calls' results. {notice}")
            call.arguments, call.output, call.render = call.in_brief().arguments, "", None
            call.error = call.error and call.error[:200]
            call.result = call.result and Result(notice, exit_code=result.exit_code, truncated=True)
        self._with.record(call)

    async def _execute(self, call: Call) -> Result:
        if call.name == "write":
            self.files.check_writable(call.arguments.get("path"))
        own_limit = call.arguments.get("timeout") if call.name == "bash" else None
        if isinstance(own_limit, int | float) and 0 < own_limit < 2**31:
            call.limit_seconds, seconds = own_limit, own_limit + _BASH_GRACE_SECONDS
        else:
            call.limit_seconds = seconds = self._with.call_seconds

        def on_output(tail: str) -> None:
            call.output = tail[-_OUTPUT_CHARS:]
            self._run.changed()

        try:
            async with self._slots, asyncio.timeout(None) as deadline:
                timer = self._with.clock.after(seconds, lambda: deadline.reschedule(0))
                try:
                    result = await self._with.toolbox.call(call.name, call.arguments, on_output)
                finally:
                    timer.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise
            fix = (
                "Pass a longer timeout, in seconds."
                if call.name == "bash"
                else "The limit is bridgeTimeoutMs."
            )
            stopped = f"{call.name} was stopped after {format_seconds(call.limit_seconds)}. {fix}"
            raise ToolError(f"{stopped}\n{call.output}".rstrip()) from None
        call.size = len(result.text.encode(errors="replace"))
        if not result.exact:
            self.files.mark_misread(call.arguments.get("path"))
        return result

    def _note_ignored(self, tool: Tool, arguments: Arguments) -> None:
        known = tool.parameters.get("properties")
        if not isinstance(known, Mapping) or arguments.keys() <= known.keys():
            return
        is_open = any(tool.parameters.get(key) for key in ("additionalProperties", "patternProperties"))
        also_known = ("oldText", "newText") if tool.name == "edit" else ()
        unknown = [name for name in arguments if name not in known and name not in also_known]
        if unknown and not is_open:
            verb = "ignored" if tool.name in STANDARD_TOOLS else "does not declare, and probably ignored,"
            self._run.note(f"{tool.name} {verb} {', '.join(unknown)}. It is {self._signature(tool)}")

    def _signature(self, tool: Tool) -> str:
        return catalog.signature(tool, self._run.language)


def _in_folder(cwd: Any, **arguments: Any) -> dict[str, Any]:
    """Models often pass `cwd`. Ignoring it would run the command in the wrong folder."""
    if cwd and isinstance(command := arguments.get("command"), str):
        arguments["command"] = f"cd {shlex.quote(str(cwd))} || exit\n{command}"
    return arguments
