"""Serves one conversation of Pi. Each public coroutine of `Host` is a request of the extension."""

import asyncio
from dataclasses import replace
from typing import Any

from pi_retype.configuration import Configuration
from pi_retype.gateway import Gateway
from pi_retype.hosts.pi import command, raw_source
from pi_retype.hosts.pi.archive import Archive
from pi_retype.hosts.pi.channel import Channel
from pi_retype.hosts.pi.session import Session
from pi_retype.hosts.pi.state import SessionState
from pi_retype.hosts.pi.undo import Undoing
from pi_retype.hosts.pi.view import view_of
from pi_retype.hosts.pi.watcher import Watcher
from pi_retype.limits import WAIT_SECONDS, format_seconds
from pi_retype.reply import Reply
from pi_retype.runs.run import Run
from pi_retype.tools.chat import ChatError, Completion, Question
from pi_retype.tools.pi import PiToolbox
from pi_retype.tools.pi.answer import Answer

Json = dict[str, Any]

_REMEMBERED_JOBS = 64


class Host:
    def __init__(self, channel: Channel, config: Configuration, records_dir: str | None) -> None:
        self.channel = channel
        self._session = Session(channel)
        self._calls: dict[int, tuple[Watcher, asyncio.Task[Any] | None]] = {}
        self._jobs: dict[str, Run] = {}
        self._ended_jobs: dict[str, Json] = {}
        self._toolbox = PiToolbox(channel.ask, config.cwd)
        self._gateway = Gateway(self._toolbox, config, records_dir=records_dir, host="pi")
        self._gateway.check_output = self._toolbox.check_output
        self._state = SessionState(self._gateway.records)
        self._gateway.history.earlier = self._session.transcripts
        self._gateway.messages = self._session
        self._undoing = Undoing(self._gateway, self.channel)
        self._gateway.jobs.on_change = self._emit_jobs
        self._archive = Archive(self._gateway.records, str(config.cwd), self._session)

    async def call(
        self,
        origin: int,
        name: str,
        args: Json,
        can_ask: bool,
        tools: list[Json] | None = None,
        state: Json | None = None,
    ) -> Json:
        """`tools` and `state` come only when they have changed."""
        self._gateway.chat = self._chat if can_ask else None
        if tools is not None:
            self._toolbox.update(tools)
        lost = ""
        if state is not None:
            self._gateway.state, lost = self._state.restore(**state)
        args = raw_source.unpack(args)
        watcher = Watcher(self.channel, origin, self._state)
        self._calls[origin] = watcher, asyncio.current_task()
        try:
            reply = await self._gateway.call(name, args, watcher)
        except asyncio.CancelledError:
            reply = Reply("The user interrupted the wait. You are told when a job ends.", is_error=True)
        finally:
            del self._calls[origin]
        failed_at_once = reply.is_error and watcher.run and not watcher.run.calls
        hint = raw_source.stray_block(args["code"]) if failed_at_once else ""
        return self._to_json(replace(reply, text=lost + reply.text + hint), watcher.run)

    def warm_up(self) -> None:
        self._gateway.warm_up()

    async def expect_stages(self, count: int) -> None:
        self._gateway.expect_stages(count)

    async def interrupt(self, origin: int) -> None:
        """The user pressed Escape, or steered during a wait. The call still gets its reply."""
        watcher, task = self._calls.get(origin, (None, None))
        if watcher and watcher.run:
            watcher.run.cancel()
            self._gateway.clock.resume()  # an RPC client may never answer the dialog that the run left open
        elif task:
            task.cancel()

    async def to_background(self, origin: int) -> None:
        """The user has sent a message, which must not wait for the stage."""
        watcher, _ = self._calls.get(origin, (None, None))
        if watcher and watcher.run:
            self._gateway.to_background(watcher.run)

    async def dialog(self, is_open: bool) -> None:
        (self._gateway.clock.pause if is_open else self._gateway.clock.resume)()

    async def take(self, orphans: list[str]) -> list[Json]:
        """The replies that the model is owed. `orphans` are jobs of an earlier core."""
        # Each names its job even if the record is gone, or the session would await it for ever.
        recorded = [replace(await self._gateway.job("get", id), run_id=id) for id in orphans]
        return [self._to_json(reply) for reply in (*recorded, *self._gateway.finished_jobs())]

    async def await_job(self) -> None:
        """Returns when some job has a reply. Pi is about to exit, so jobs do not get forever."""
        jobs = self._gateway.jobs
        if jobs.undelivered or not jobs.stages:
            return
        ends = [asyncio.create_task(jobs.until_ended(id)) for id in jobs.stages]
        ended, _ = await asyncio.wait(ends, timeout=WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not ended:
            for run in jobs.stages.values():
                run.cancel(f"Pi waited {format_seconds(WAIT_SECONDS)} for it, and is about to exit.")
            await asyncio.wait(ends)

    async def look_up(self, id: str) -> Json | None:
        return await command.look_up(self._gateway, id)

    async def activities(self) -> list[Json]:
        jobs = self._gateway.jobs.running.values()
        return [{"id": job.id, "title": command.activity_of(job), "seconds": job.seconds} for job in jobs]

    async def cancel_job(self, id: str) -> bool:
        return command.cancel_job(self._gateway, id)

    async def plan_undo(self, verb: str, target: str | None) -> Json | None:
        return await self._undoing.plan(verb, target)

    async def confirm_undo(self) -> Json:
        return await self._undoing.confirm()

    async def diff(self, of_all: bool) -> Json:
        return await self._undoing.diff(of_all)

    async def take_undos(self) -> list[Json]:
        return await command.take_undos(self._gateway)

    async def archive(self, **params: Any) -> Json | str | None:
        limit = self._gateway.config.settings_or_defaults().archive_tokens
        return None if limit is None else await self._archive.draft(limit, **params)

    async def archive_totals(self, pi: Json) -> Json:
        return await self._archive.totals(pi)

    async def close(self, reason: str) -> None:
        await self._gateway.close(reason)

    async def _chat(self, question: Question) -> Completion:
        images = [{"data": image.data, "mimeType": image.mime_type} for image in question.images]
        given = {"prompt": question.prompt, "model": question.model, "images": images}
        arguments = {name: value for name, value in given.items() if value} | {
            "maxTokens": question.max_tokens
        }
        answer = Answer.from_json(
            await self.channel.ask("chat", {"run": question.run_id, "args": arguments}, None)
        )
        details, tokens = answer.details, answer.details.get("tokens", 0)
        if answer.is_error or details.get("failed"):
            raise ChatError(answer.text, is_busy=details.get("isBusy", False), tokens=tokens)
        return Completion(answer.text, tokens, details.get("isCut", False))

    def _emit_jobs(self) -> None:
        jobs = self._gateway.jobs
        self._ended_jobs |= {id: view_of(run) for id, run in self._jobs.items() if id not in jobs.running}
        self._ended_jobs = dict(list(self._ended_jobs.items())[-_REMEMBERED_JOBS:])
        self._jobs = dict(jobs.running)
        running = [
            {"id": run.id, "title": run.title, "seconds": run.seconds, "startedBy": run.started_by}
            for run in self._jobs.values()
        ]
        self.channel.emit("jobs", {"running": running, "undelivered": jobs.undelivered})

    def _to_json(self, reply: Reply, run: Run | None = None) -> Json:
        id = reply.run_id or ""
        run = run or self._jobs.get(id)
        return {
            "text": reply.text,
            "images": [image.to_json() for image in reply.images],
            "isError": reply.is_error,
            "details": {"id": reply.run_id, "run": view_of(run) if run else self._ended_jobs.get(id)},
        }
