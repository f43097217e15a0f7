"""One background command: a run without a worker, which becomes a job once it is ready."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from pi_retype.jobs.lifetime import Leash
from pi_retype.jobs.log import Log
from pi_retype.limits import format_seconds
from pi_retype.reply.render import render_command
from pi_retype.runs.call import Call
from pi_retype.runs.printed import Printed
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.run import Outcome, Run, failed, rejected
from pi_retype.tools import PRELUDE, Arguments, Result, ToolError, cut_mark

if TYPE_CHECKING:
    from pi_retype.conversation import Conversation

IsReady = Callable[[str], Awaitable[bool]]

_STOP_SECONDS = 1.0  # between SIGTERM and SIGKILL
_LAST_OUTPUT_SECONDS = 0.2
_READ_SECONDS = 30


class BackgroundCommand(Run):
    """It starts at once. `left_foreground` is set when it is ready, or else when it is over."""

    def __init__(
        self,
        conversation: "Conversation",
        stage: Run,
        arguments: Arguments,
        is_ready: IsReady,
        seconds: float,
    ) -> None:
        self._leash = Leash()
        self._record = Recorder(conversation.records, conversation.notify)
        super().__init__(self._record.id, arguments["command"], stage.language)
        self.started_by = stage.id
        self._stage_started = stage.started
        self._call = Call(0, "bash", arguments, status="cancelled")
        """For the record, which tells the archive how the command ended."""
        self._conversation = conversation
        self._log = Log()
        self._has_started = False
        self._is_abandoned = False
        self._read_size = 0
        self._read_text = ""
        self._reading: asyncio.Task[None] | None = None
        self._context = contextvars.copy_context()  # Pi runs a tool only for the model's call that led to it
        self._record.open(self, conversation.host, conversation.cwd)
        self.life = asyncio.create_task(self._live(is_ready, seconds))

    @property
    def activity(self) -> tuple[str, str]:
        return self.title, self._log.unchecked()

    def abandon(self, reason: str = "") -> None:
        """Cancels it when nobody waits for its log, or is there to permit the reading of it."""
        self._is_abandoned = True
        self.cancel(reason)
        if self._reading:
            self._reading.cancel()

    async def refresh(self) -> None:
        if self._reading and not self._reading.done():
            await asyncio.wait([self._reading])
        if self._log.size > self._read_size and not self._is_abandoned:
            if not self._reading or self._reading.done():
                self._reading = asyncio.create_task(self._read(), context=self._context.copy())
            await asyncio.wait([self._reading])

    async def _live(self, is_ready: IsReady, seconds: float) -> None:
        conversation = self._conversation
        with self._leash, conversation.clock.after(seconds, lambda: self._time_out(seconds)):
            following = asyncio.create_task(self._follow(is_ready))
            tasks = [following, asyncio.create_task(self._execute(following))]
            await self.ended.wait()
            if self._has_started:
                self._leash.ask_to_stop()
                await asyncio.wait(tasks, timeout=_STOP_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self.refresh()
        if self._is_abandoned and self._log.size > self._read_size:
            self._show(cut_mark("later output was never read"))

        self._record.add_call(self._call)
        self._record.add_outcome(self)
        limit = conversation.settings_or_defaults().max_output_bytes
        self.reply = render_command(self, limit, recallable=self._record.intact)
        self._record.close(self, self.reply.text)
        conversation.commands.remove(self)
        self.left_foreground.set()
        if self.is_job:
            conversation.jobs.end(self, self.reply)

    async def _execute(self, following: asyncio.Task[None]) -> None:
        try:
            result = await self._bash(self._call.arguments, self._leash.prelude)
        except Exception as error:
            self._call.status, self._call.error = "error", str(error)
            self.finish((failed if self._has_started else rejected)(str(error)))
            return
        self._leash.stop_expecting()
        # After `server &` the shell exits with 0, and the server still holds the output.
        await asyncio.wait([following], timeout=_LAST_OUTPUT_SECONDS if result.exit_code else None)
        if self.status == "running":
            self._call.status, self._call.result = "ok", result
        if not self._has_started:
            self.finish(rejected(result.text.strip()))
        elif result.exit_code:
            self.finish(failed(f"It exited with status {result.exit_code}."))
        else:
            self.finish(Outcome("succeeded") if self.is_job else failed("It exited before it was ready."))

    async def _follow(self, is_ready: IsReady) -> None:
        self._has_started = await self._leash.attached()
        while self._has_started:
            if self.status == "running" and not self.is_job:
                await self._check(is_ready)
            if not (chunk := await self._leash.read()):
                return
            self._log.add(chunk)

    async def _check(self, is_ready: IsReady) -> None:
        if await is_ready(self._log.unchecked()) and self.become_job():
            self._stage_started.append(self.id)
            self._conversation.jobs.add(self)

    def _time_out(self, seconds: float) -> None:
        if not self.is_job:
            fix = "Check ready, or pass a longer timeout, in seconds."
            self.finish(failed(f"It was not ready after {format_seconds(seconds)}, and was stopped. {fix}"))

    async def _read(self) -> None:
        size = self._log.size
        try:
            async with self._conversation.clock.timeout(_READ_SECONDS):
                text = await self._log.checked(lambda line, prelude: self._bash({"command": line}, prelude))
        except (ToolError, OSError) as error:
            reason = " ".join(str(error).split()) or "bash did not answer"
            self._show(cut_mark(f"the latest output could not be read: {reason}"))
        else:
            self._read_size, self._read_text = size, text
            self._show()

    def _show(self, gap: str = "") -> None:
        text = f"{self._read_text.rstrip()}\n{gap}".lstrip("\n") if gap else self._read_text
        self.printed = Printed()
        self.printed.add(text.encode(errors="replace"))
        self._record.replace_logs(text)

    async def _bash(self, arguments: Arguments, prelude: str) -> Result:
        PRELUDE.set(prelude)  # for this task alone
        return await self._conversation.toolbox.call("bash", arguments, lambda output: None)
