"""Makes one run's calls: within the limits, on the clock, and on the record."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from pi_retype.limits import CALLS_AT_ONCE, CALLS_PER_RUN, KEPT_RESULT_BYTES, format_seconds, format_size
from pi_retype.runs.call import Call, weigh
from pi_retype.runs.clock import Clock
from pi_retype.runs.run import Run, failed
from pi_retype.tools import (
    READ_ONLY_TOOLS,
    Arguments,
    CallOptions,
    Result,
    Tool,
    Toolbox,
    ToolError,
    Unchecked,
    catalog,
    cut_mark,
)

_CONNECT_SECONDS = 10
_BASH_GRACE_SECONDS = 5  # lets bash report its own timeout, with the output
_OUTPUT_CHARS = 4096
_NAMED_CUTS = 3
_NO_RESULT = Result("")


class Caller:
    def __init__(
        self, run: Run, toolbox: Toolbox, clock: Clock, call_seconds: float, record: Callable[[Call], None]
    ) -> None:
        self._run = run
        self._toolbox = toolbox
        self._clock = clock
        self._call_seconds = call_seconds
        self._record = record
        self._slots = asyncio.Semaphore(CALLS_AT_ONCE)
        self._kept = 0
        self._cuts = 0

    async def tools(self, wait_for: str | None = None) -> list[Tool]:
        """The callable tools. With `wait_for`, first waits a while for servers that are still connecting."""
        if wait_for is not None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._call_seconds if wait_for else _CONNECT_SECONDS):
                    return list(await self._toolbox.tools(wait_for))
        return list(await self._toolbox.tools())

    async def has(self, name: str) -> bool:
        return any(tool.name == name for tool in await self._toolbox.tools())

    async def resolve(self, name: str) -> Tool:
        for tool in await self._toolbox.tools():
            if tool.name == name:
                return tool
        return catalog.resolve(name, await self.tools(name or None), self._run.language)

    async def call_inner(self, name: str, arguments: Arguments) -> Result:
        """A call that Retype makes for the stage. Its result is not kept: the stage never sees it."""
        await self.resolve(name)
        with self.track(name, arguments, inner=True) as call:
            try:
                return await self.execute(call)
            finally:
                if name in ("edit", "write"):  # the ledger has the text
                    call.arguments = {"path": arguments["path"]}

    @contextlib.contextmanager
    def track(
        self, name: str, arguments: Arguments, *, inner: bool = False, read_only: bool = False
    ) -> Iterator[Call]:
        """Counts, shows and records the block as one call of the run."""
        run = self._run
        if len(run.calls) >= CALLS_PER_RUN:
            message = f"A run may make {CALLS_PER_RUN:,} calls. Split the work."
            run.finish(failed(message))
            raise ToolError(message)
        call = Call(len(run.calls), name, arguments, inner, read_only or name in READ_ONLY_TOOLS)
        run.calls.append(call)
        if not call.read_only:  # after a crash, the record must show what may have happened
            self._record(call.in_brief())
        run.changed()
        try:
            yield call
            call.status, call.output = "ok", ""
            if call.result and call.result.truncated:
                self._note_cut(call)
        except Exception as error:
            call.status, call.error = "error", str(error)
            call.error_kind = error.kind if isinstance(error, ToolError) else "other"
            raise
        except asyncio.CancelledError:
            call.status = "cancelled"
            raise
        finally:
            call.ended, call.unchecked_output = time.monotonic(), ""
            if call.read_only:  # the stage gets its answer first, and goes on while the record is written
                asyncio.get_running_loop().call_soon(self._keep, call)
            else:
                self._keep(call)
            run.changed()

    def _note_cut(self, call: Call) -> None:
        """The stage may use the result without showing it, so the reply must say that it was cut."""
        self._cuts += 1
        if self._cuts > _NAMED_CUTS:
            self._run.note("Further results were cut too.")
        elif "limit" in call.arguments and call.name in READ_ONLY_TOOLS:
            self._run.note(f"{call.brief}: there are more than its limit. Without one, .data has all.")
        else:
            fix = "Narrow the search." if call.read_only else "Get it in parts, or work on it in a file."
            self._run.note(f"{call.brief}: the result is not whole. {fix}")

    def _keep(self, call: Call) -> None:
        result = call.result or _NO_RESULT
        kept = (*call.arguments.values(), call.error, call.output, result.text, result.data)
        size = sum(map(weigh, filter(None, kept))) + sum(len(image.data) for image in result.images)
        if self._kept + size <= KEPT_RESULT_BYTES:
            self._kept += size
        else:
            notice = f"Not kept: a run keeps {format_size(KEPT_RESULT_BYTES)} of call results."
            self._run.note(f"recall lacks some calls' results. {notice}")
            call.arguments, call.output = call.in_brief().arguments, ""
            call.error = call.error and call.error[:200]
            call.result = call.result and Result(cut_mark(notice), exit_code=result.exit_code, truncated=True)
        self._record(call)

    async def execute(self, call: Call) -> Result:
        own_limit = call.arguments.get("timeout") if call.name == "bash" else None
        if isinstance(own_limit, int | float) and 0 < own_limit < 2**31:
            call.limit_seconds, seconds = own_limit, own_limit + _BASH_GRACE_SECONDS
        else:
            call.limit_seconds = seconds = self._call_seconds

        def on_output(tail: str) -> None:
            if isinstance(tail, Unchecked):
                call.unchecked_output = tail[-_OUTPUT_CHARS:]
            else:
                call.output = tail[-_OUTPUT_CHARS:]
            self._run.changed()

        options = CallOptions(self._run.id, on_output)
        try:
            async with self._slots, self._clock.timeout(seconds) as deadline:
                result = await self._toolbox.call(call.name, call.arguments, options)
        except ToolError as error:
            call.notes += error.notes
            raise
        except TimeoutError:
            if not deadline.expired():
                raise
            is_bash = call.name == "bash"
            fix = "Pass a longer timeout, in seconds." if is_bash else "The limit is bridgeTimeoutMs."
            stopped = f"{call.name} was stopped after {format_seconds(call.limit_seconds)}. {fix}"
            raise ToolError(f"{stopped}\n{call.output}".rstrip(), kind="stopped") from None
        call.notes += result.notes
        for warning in result.warnings:
            self._run.note(warning)
        call.size = len(result.text.encode(errors="replace"))
        return result
