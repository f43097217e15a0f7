"""The flow of a stage, in `Gateway._flow`, and the two tools through which a model starts it."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from pi_retype import policy, prompt
from pi_retype.configuration import Configuration
from pi_retype.conversation import Conversation
from pi_retype.edits.syntax import syntax_notes
from pi_retype.edits.unused_imports import describe, imports_left_unused
from pi_retype.execution import Execution
from pi_retype.limits import JOBS_AT_ONCE, WAIT_SECONDS, format_seconds
from pi_retype.reply import Reply
from pi_retype.reply.fit import valid_text
from pi_retype.reply.render import render_progress, render_reply
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.run import Ended, Run, Watch, failed, rejected
from pi_retype.settings import MAX_INTEGER, Settings, SettingsError
from pi_retype.stage_api.context import Context
from pi_retype.tools import Tool, Toolbox
from pi_retype.worker.runtimes import CannotStart

_PUSHED = "Its reply will reach you even if you end your turn."
_NOT_PUSHED = "Use retype_job wait, or its reply comes with a later one."
_log = logging.getLogger("pi_retype")


class Gateway(Conversation):
    """A conversation that runs stages. Close it, or use it with `async with`."""

    def __init__(self, toolbox: Toolbox, config: Configuration | None = None, **options: Any) -> None:
        super().__init__(toolbox, config, **options)
        self._open: dict[Run, asyncio.Task[Reply]] = {}

    async def _flow(
        self, run: Run, record: Recorder, settings: Settings, earlier: list[Run], foreground_seconds: float
    ) -> Reply:
        """Takes a run from its turn to its reply. It never raises, because the next stage waits for it."""
        try:
            async with run.until_ended():
                await self._wait_turn(run, earlier)
                stage = await policy.admit(run, settings, self.clock)
                tools = await self.toolbox.tools()
            worker = self._take_worker(settings)
            record.add_code(stage.code, worker.recipe.runtime.description)
            async with self.tracker.following(run):
                with self.clock.after(foreground_seconds, lambda: self.to_background(run, settings)):
                    await Execution(Context(run, self, settings, record), worker, stage).complete(tools)
            await self._add_notes(run)
        except Ended:
            pass
        except (policy.Rejected, CannotStart) as refusal:
            run.finish(rejected(str(refusal)))
        except Exception as error:
            _log.exception("Run %s failed inside Retype", run.id)
            run.finish(failed(f"Retype itself failed: {error!r}"))

        record.add_outcome(run)
        reply = render_reply(run, settings.max_output_bytes, recallable=record.intact)
        record.close(run, reply.text)

        self.state = run.outcome.applied_to(self.state)
        del self._open[run]
        run.left_foreground.set()
        run.changed()
        if run.is_job:
            self.jobs.end(run, reply)
        self.warm_up(settings)
        self._prune_records(settings)
        return reply

    async def _wait_turn(self, run: Run, earlier: list[Run]) -> None:
        while earlier:
            await earlier.pop().left_foreground.wait()
        if len(self.jobs.stages.keys() - {run.id}) >= JOBS_AT_ONCE:
            raise policy.Rejected(
                f"{JOBS_AT_ONCE} jobs are running, which is the limit. Wait for one, or cancel it."
            )

    async def _add_notes(self, run: Run) -> None:
        """Adds to the reply: new syntax errors, imports left unused, and what the user has undone."""
        if run.changes and run.status != "cancelled":
            edits, outdated = [*run.changes.edits.values()], run.changes.outdated
            current = [change for change in edits if change.path not in outdated]
            run.notes |= dict.fromkeys(await asyncio.to_thread(syntax_notes, current))
            unused = await asyncio.to_thread(imports_left_unused, edits)
            for path, names in unused.items():  # `pruneImports` checks each import again
                self.unused_imports.setdefault(path, set()).update(names)
            if certain := {path: names for path, names in unused.items() if path not in outdated}:
                run.note(f"Imports now unused: {describe(certain)}")
        run.notes |= dict.fromkeys((await self.history.take_undos()).values())

    def to_background(self, run: Run, settings: Settings | None = None) -> None:
        if run.become_job():
            self.jobs.add(run)
            self.warm_up(settings)

    async def run(
        self,
        code: str,
        *,
        texts: Mapping[str, str] | None = None,
        timeout_ms: float | None = None,
        call_limit_ms: float = 0,
        watch: Watch | None = None,
    ) -> Reply:
        """Runs a stage, after those sent before it. Cancelling this call cancels the run.

        After `timeout_ms` (`math.inf` for never) the reply is a notice that the run goes on as a job.
        `call_limit_ms` raises the time limit of the stage's calls.
        """
        try:
            settings = self.config.settings()
            policy.check_size(code, texts or {})
        except (SettingsError, policy.Rejected) as error:
            return _refusal(f"Nothing ran: {error}")
        if self._pool.closed:
            return _refusal("Nothing ran: the gateway is closed.")

        if call_limit_ms > settings.bridge_timeout_ms:
            settings = replace(settings, bridge_timeout_ms=int(min(call_limit_ms, MAX_INTEGER)))
        record = Recorder(self.records, self.config.notify)
        run = Run(record.id, code, self.config.language(settings), texts, watch)
        record.open(run, self.host, self.cwd)
        self.history.add(run.id)
        seconds = min(settings.foreground_ms if timeout_ms is None else timeout_ms, MAX_INTEGER) / 1000
        flow = self._open[run] = asyncio.create_task(
            self._flow(run, record, settings, [*self._open], seconds)
        )
        run.changed()
        try:
            async with asyncio.timeout(self.max_wait):
                await run.left_foreground.wait()
        except TimeoutError:
            self.to_background(run, settings)
        except asyncio.CancelledError:
            run.cancel()
            raise
        if not run.is_job:
            return await asyncio.shield(flow)
        fate = _NOT_PUSHED if self.max_wait else _PUSHED
        heading = f"After {format_seconds(run.seconds)} this goes on as job {run.id}. {fate}"
        starting = [
            command for command in self.commands if command.started_by == run.id and not command.is_job
        ]
        await asyncio.gather(*(command.refresh() for command in starting))
        return render_progress(run, settings.max_output_bytes, heading, starting=starting)

    async def job(self, action: str = "list", id: str | None = None) -> Reply:
        """Lists jobs, or gets, waits for or cancels one."""
        limit = self.config.settings_or_defaults().max_output_bytes
        return await self.jobs.act(action, id, limit, self.max_wait or WAIT_SECONDS)

    async def declarations(self, servers: Mapping[str, str] | None = None) -> list[Tool]:
        """The two tools for the model. `servers` maps prefixes, such as `mcp__github`, to descriptions."""
        return prompt.declare(self.config, await self.toolbox.tools(), servers or {}, bool(self.chat))

    async def call(self, name: str, arguments: Mapping[str, Any], watch: Watch | None = None) -> Reply:
        """Answers the model's call of one of the two tools. Bad arguments get a reply too."""
        given = {key: value for key, value in arguments.items() if value is not None}
        code, texts, timeout_ms = given.get("code"), given.get("texts", {}), given.get("timeout_ms", 0)
        if name == prompt.JOB_TOOL:
            return await self.job(str(given.get("action", "list")), str(given.get("id", "")) or None)
        if name != prompt.STAGE_TOOL:
            return _refusal(f"No tool is named {name[:80]}. Call it in a stage, through retype.")
        if not isinstance(code, str):
            return _refusal("retype needs `code`, a string.")
        if isinstance(texts, str):  # some models send an object as its JSON text
            with contextlib.suppress(ValueError):
                texts = json.loads(texts.strip() or "{}")
        if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
            return _refusal('`texts` must map names to strings: {"name": "text"}.')
        if not isinstance(timeout_ms, int | float):
            return _refusal("`timeout_ms` must be a number.")
        return await self.run(
            code,
            texts=texts,
            timeout_ms=timeout_ms if timeout_ms > 0 else None,
            call_limit_ms=timeout_ms,
            watch=watch,
        )

    async def close(self, reason: str = "") -> None:
        """Cancels all runs, and stops all workers."""
        self._pool.close()
        for run in self._open:
            run.cancel(reason)
        for command in self.commands:
            command.abandon(reason)
        if ending := [*self._open.values(), *(command.life for command in self.commands)]:
            await asyncio.wait(ending)
        self.tracker.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _refusal(message: str) -> Reply:
    return Reply(valid_text(message), is_error=True)
