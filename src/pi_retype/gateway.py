"""The flow of a stage: policy checks it, a run is opened and recorded, a worker executes it, and the
outcome becomes a reply. A run that outlasts its foreground time becomes a job."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pi_retype import policy, prompt
from pi_retype.clock import Clock
from pi_retype.conduct import Conduct
from pi_retype.jobs import ACTIONS, Jobs
from pi_retype.limits import JOBS_AT_ONCE, WAIT_SECONDS, format_seconds
from pi_retype.reply import Reply
from pi_retype.reply.fit import valid_text
from pi_retype.reply.render import render_progress
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.records import Records
from pi_retype.runs.run import Run, Watch
from pi_retype.settings import MAX_INTEGER, Settings, SettingsError, Trust, default_agent_dir, load_settings
from pi_retype.toolboxes import Tool, Toolbox
from pi_retype.workers.languages import Unavailable, default_language, find_runtime
from pi_retype.workers.pool import Pool
from pi_retype.workers.worker import Recipe

_PUSHED = "Its reply will reach you even if you end your turn."
_NOT_PUSHED = "Use retype_job wait, or its reply comes with a later one."
_PRUNE_EVERY_SECONDS = 3600
_log = logging.getLogger("pi_retype")


class Gateway:
    """One conversation's gateway to a toolbox. Close it, or use it with `async with`.

    `trust` says how far the project's settings in `cwd` count. `language` overrides the settings.
    With `max_wait`, no call blocks for more seconds than that. `on_notice` gets messages for the user.
    """

    def __init__(
        self,
        toolbox: Toolbox,
        *,
        cwd: str | os.PathLike[str] = ".",
        agent_dir: str | os.PathLike[str] | None = None,
        trust: Trust = "undecided",
        language: str | None = None,
        max_wait: float | None = None,
        on_notice: Callable[[str], None] = _log.warning,
        host: str = "library",
    ) -> None:
        self.state: dict[str, Any] = {}
        """What the next stage sees as `state`."""
        self.trust = trust
        self.default_language: str | None = None
        """Where the settings name none. A host that knows can save us the time to look for Node."""
        self.clock = Clock()
        self._toolbox = toolbox
        self._cwd = Path(cwd).absolute()
        self._agent_dir = Path(agent_dir).absolute() if agent_dir else default_agent_dir()
        self._language = language
        self._max_wait = max_wait
        self._on_notice = on_notice
        self._host = host
        self.records = Records(self._agent_dir)
        self.jobs = Jobs(self.records, self.clock)
        self._pool = Pool()
        self._open: dict[Run, asyncio.Task[Reply]] = {}
        self._noticed: set[str] = set()
        self._prune_at = 0.0
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def declarations(self, servers: Iterable[str] = ()) -> list[Tool]:
        """The two tools for the model. `servers` are prefixes, such as `mcp__github`, of tools to come."""
        settings = self.settings_or_defaults()
        language = self._fix_language(settings)
        text = prompt.load_prompt(self._agent_dir, self._cwd, self.trust, language, self._notify)
        text = text.replace("{maxOutput}", f"{round(settings.max_output_bytes / 1024, 1):g} KB")
        tools = [tool for tool in await self._toolbox.tools() if tool.name not in settings.direct_tools]
        return prompt.declare(text, tools, servers, language)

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
        if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
            return _refusal('`texts` must map names to strings: {"name": "text"}.')
        if not isinstance(timeout_ms, int | float):
            return _refusal("`timeout_ms` must be a number.")
        return await self.run(
            code, texts=texts, timeout_ms=timeout_ms if timeout_ms > 0 else None, watch=watch
        )

    async def run(
        self,
        code: str,
        *,
        texts: Mapping[str, str] | None = None,
        timeout_ms: float | None = None,
        watch: Watch | None = None,
    ) -> Reply:
        """Runs a stage, after those sent before it. Cancelling this call cancels the run.

        After `timeout_ms` (`math.inf` for never) the reply is a notice that the run goes on as a job.
        """
        texts = dict(texts or {})
        try:
            settings = self._settings()
            policy.check_size(code, texts)
        except (SettingsError, policy.Rejected) as error:
            return _refusal(f"Nothing ran: {error}")
        if self._closed:
            return _refusal("Nothing ran: the gateway is closed.")

        recorder = Recorder(self.records, self._notify)
        run = Run(recorder.id, code, self._fix_language(settings), watch)
        recorder.open(run, texts, self._host, self._cwd)
        seconds = min(settings.foreground_ms if timeout_ms is None else timeout_ms, MAX_INTEGER) / 1000
        flow = self._flow(Conduct(run, texts, settings, recorder), list(self._open), seconds)
        task = self._open[run] = asyncio.create_task(flow)
        run.changed()
        try:
            async with asyncio.timeout(self._max_wait):
                await run.left_foreground.wait()
        except TimeoutError:
            self._to_background(run, settings)
        except asyncio.CancelledError:
            run.cancel()
            raise
        if not run.is_job:
            return await asyncio.shield(task)
        fate = _NOT_PUSHED if self._max_wait else _PUSHED
        heading = f"After {format_seconds(run.seconds)} this goes on as job {run.id}. {fate}"
        return render_progress(run, settings.max_output_bytes, heading)

    async def job(self, action: str = "list", id: str | None = None) -> Reply:
        """Lists jobs, or gets, waits for or cancels one."""
        if action not in ACTIONS:
            return _refusal(f"`action` is one of {', '.join(ACTIONS)}.")
        limit = self.settings_or_defaults().max_output_bytes
        return await self.jobs.act(action, id, limit, self._max_wait or WAIT_SECONDS)

    def finished_jobs(self) -> list[Reply]:
        """The replies of jobs that have ended. Each is given once: pass them on to the model."""
        return self.jobs.take()

    async def close(self, reason: str = "") -> None:
        """Cancels all runs, and stops all workers."""
        self._closed = True
        self._pool.close()
        for run in self._open:
            run.cancel(reason)
        if self._open:
            await asyncio.wait(self._open.values())

    def warm_up(self) -> None:
        """Starts a worker for the next stage. Every stage does this too."""
        self._refill(self.settings_or_defaults())

    def settings_or_defaults(self) -> Settings:
        """For what must go on while a settings file is wrong. Stages do not."""
        try:
            return self._settings()
        except SettingsError:
            return Settings()

    async def _flow(self, conduct: Conduct, earlier: list[Run], seconds: float) -> Reply:
        run, settings = conduct.run, conduct.settings
        try:
            await run.unless_ended(self._admit_in_turn(conduct, earlier))
            if run.status == "running":
                with self.clock.after(seconds, lambda: self._to_background(run, settings)):
                    await conduct.execute(self._pool.take(self._recipe(settings)), self.state, self.records)
        except Exception as error:
            conduct.fail(error)
        reply = conduct.conclude()

        self.state = run.outcome.applied_to(self.state)
        del self._open[run]
        run.left_foreground.set()
        run.changed()
        if run.is_job:
            self.jobs.end(run, reply)
        self._refill(settings)
        self._prune(settings)
        return reply

    async def _admit_in_turn(self, conduct: Conduct, earlier: list[Run]) -> None:
        while earlier:
            await earlier.pop().left_foreground.wait()
        if len(self.jobs.running.keys() - {conduct.run.id}) >= JOBS_AT_ONCE:
            raise policy.Rejected(
                f"{JOBS_AT_ONCE} jobs are running, which is the limit. Wait for one, or cancel it."
            )
        await conduct.admit(self._toolbox, self._cwd, self.clock)

    def _to_background(self, run: Run, settings: Settings) -> None:
        if run.become_job():
            self.jobs.add(run)
            self._refill(settings)

    def _settings(self) -> Settings:
        try:
            settings = load_settings(self._agent_dir, self._cwd, self.trust)
        except SettingsError as error:
            self._notify(f"{error} Stages are refused until then.")
            raise
        for notice in settings.notices:
            self._notify(notice)
        return settings

    def _fix_language(self, settings: Settings) -> str:
        """The prompt teaches one language, so it stays for the conversation."""
        self._language = self._language or settings.language or self.default_language or default_language()
        return self._language

    def _recipe(self, settings: Settings) -> Recipe:
        return Recipe(find_runtime(self._fix_language(settings)), self._cwd, settings.sandbox != "off")

    def _refill(self, settings: Settings) -> None:
        if not self._closed:
            with contextlib.suppress(Unavailable):  # the stage that needs it will say so
                self._pool.refill(self._recipe(settings))

    def _prune(self, settings: Settings) -> None:
        if settings.keep_days and time.time() >= self._prune_at:
            self._prune_at = time.time() + _PRUNE_EVERY_SECONDS
            # A project's setting has no say over the records of other projects.
            only_in = None if settings.origins["keepDays"].parent == self._agent_dir else self._cwd
            asyncio.get_running_loop().run_in_executor(None, self.records.prune, settings.keep_days, only_in)

    def _notify(self, notice: str) -> None:
        if notice not in self._noticed:
            self._noticed.add(notice)
            self._on_notice(notice)


def _refusal(message: str) -> Reply:
    return Reply(valid_text(message), is_error=True)
