"""One background command: a run without a worker, which becomes a job once it is ready."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol

from pi_retype.configuration import Configuration
from pi_retype.jobs.lifetime import Lifetime
from pi_retype.jobs.log import CheckOutput, Log
from pi_retype.jobs.registry import Jobs
from pi_retype.limits import format_seconds
from pi_retype.reply.render import render_command
from pi_retype.runs.call import Call
from pi_retype.runs.clock import Clock
from pi_retype.runs.printed import Printed
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.records import Records
from pi_retype.runs.run import Outcome, Run, failed, rejected
from pi_retype.tools import Arguments, CallOptions, ToolError, cut_mark
from pi_retype.tools.standard import StandardToolbox

IsReady = Callable[[str], Awaitable[bool]]

_STOP_SECONDS = 1.0  # between SIGTERM and SIGKILL
_LAST_OUTPUT_SECONDS = 0.2
_READ_SECONDS = 30


class Owner(Protocol):
    """What a background command uses of its conversation."""

    config: Configuration
    host: str
    cwd: Path
    clock: Clock
    records: Records
    jobs: Jobs
    toolbox: StandardToolbox
    check_output: CheckOutput
    commands: set["BackgroundCommand"]


class BackgroundCommand(Run):
    """A command that starts when this is created. `left_foreground` is set once it is ready or has ended."""

    def __init__(
        self,
        conversation: Owner,
        stage: Run,
        arguments: Arguments,
        is_ready: IsReady,
        seconds: float,
    ) -> None:
        self._lifetime = Lifetime()
        self._record = Recorder(conversation.records, conversation.config.notify)
        super().__init__(self._record.id, arguments["command"], stage.language)
        self.started_by = stage.id
        self._stage_started = stage.started
        self._call = Call(0, "bash", arguments, status="cancelled")
        """The command as a call in the record, from which the archive reads how it ended."""
        self._conversation = conversation
        self._log = Log()
        self._has_started = False
        self._is_abandoned = False
        self._read_size = 0
        self._read_text = ""
        self._reading: asyncio.Task[None] | None = None
        self._record.open(self, conversation.host, conversation.cwd)
        self.life = asyncio.create_task(self._live(is_ready, seconds))

    @property
    def activity(self) -> tuple[str, str]:
        return self.title, self._log.unchecked()

    def abandon(self, reason: str = "") -> None:
        """Cancels the command without reading the rest of its log, so that no hook can delay its end."""
        self._is_abandoned = True
        self.cancel(reason)
        if self._reading:
            self._reading.cancel()

    async def refresh(self) -> None:
        if self._reading and not self._reading.done():
            await asyncio.wait([self._reading])
        if self._log.size > self._read_size and not self._is_abandoned:
            if not self._reading or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.wait([self._reading])

    async def _live(self, is_ready: IsReady, seconds: float) -> None:
        conversation = self._conversation
        with self._lifetime, conversation.clock.after(seconds, lambda: self._time_out(seconds)):
            following = asyncio.create_task(self._follow(is_ready))
            tasks = [following, asyncio.create_task(self._execute(following))]
            await self.ended.wait()
            if self._has_started:
                self._lifetime.ask_to_stop()
                await asyncio.wait(tasks, timeout=_STOP_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if not self._is_abandoned:
            self._read_size = 0  # an unfinished last line may have been held back
        await self.refresh()
        if self._is_abandoned and self._log.size > self._read_size:
            self._show(cut_mark("later output was never read"))

        self._record.add_call(self._call)
        self._record.add_outcome(self)
        limit = conversation.config.settings_or_defaults().max_output_bytes
        self.reply = render_command(self, limit, recallable=self._record.intact)
        self._record.close(self, self.reply.text)
        conversation.commands.remove(self)
        self.left_foreground.set()
        if self.is_job:
            conversation.jobs.end(self, self.reply)

    async def _execute(self, following: asyncio.Task[None]) -> None:
        try:
            options = CallOptions(self.started_by or "", prelude=self._lifetime.prelude)
            result = await self._conversation.toolbox.call("bash", self._call.arguments, options)
        except Exception as error:
            self._call.status, self._call.error = "error", str(error)
            self.finish((failed if self._has_started else rejected)(str(error)))
            return
        self._lifetime.stop_expecting()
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
        self._has_started = await self._lifetime.attached()
        while self._has_started:
            if self.status == "running" and not self.is_job:
                await self._check(is_ready)
            if not (chunk := await self._lifetime.read()):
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
        conversation, size, is_running = self._conversation, self._log.size, self.status == "running"
        tail, is_cut = self._log.tail()
        try:
            async with conversation.clock.timeout(_READ_SECONDS):
                checked = await conversation.check_output(self._call.arguments, tail, is_running)
        except (ToolError, TimeoutError) as error:
            reason = " ".join(str(error).split()) or "the hooks did not answer"
            self._show(cut_mark(f"the latest output could not be read: {reason}"))
        else:
            start = f"{cut_mark('earlier output is not kept')}\n" if is_cut else ""
            self._read_size, self._read_text = size, start + checked.text
            self.notes |= dict.fromkeys(checked.notes)
            self._show()

    def _show(self, gap: str = "") -> None:
        text = f"{self._read_text.rstrip()}\n{gap}".lstrip("\n") if gap else self._read_text
        self.printed = Printed()
        self.printed.add(text.encode(errors="replace"))
        self._record.rewrite("logs.txt", text)
