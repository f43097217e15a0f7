"""Serves one conversation of Pi. `Host.requests` lists what the extension can ask."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pi_retype import packages
from pi_retype.configuration import Configuration
from pi_retype.gateway import Gateway
from pi_retype.hosts.pi import Json, raw_source
from pi_retype.hosts.pi.archiving import Archive
from pi_retype.hosts.pi.channel import Channel
from pi_retype.hosts.pi.jobs import JobRequests
from pi_retype.hosts.pi.report import report_of
from pi_retype.hosts.pi.session import Session
from pi_retype.hosts.pi.state import SessionState
from pi_retype.hosts.pi.undo import Undoing
from pi_retype.hosts.pi.watcher import Watcher
from pi_retype.reply import Reply
from pi_retype.reply.fit import valid_text
from pi_retype.tools import Tool
from pi_retype.tools.chat import ChatError, Completion, Question
from pi_retype.tools.describing import describe_server
from pi_retype.tools.pi import PiToolbox
from pi_retype.tools.pi.answer import Answer


class Host:
    def __init__(self, channel: Channel, config: Configuration, records_dir: str | None) -> None:
        self._channel = channel
        self._calls: dict[int, Watcher] = {}
        self._toolbox = PiToolbox(channel.ask, config.cwd)
        self.gateway = gateway = Gateway(self._toolbox, config, records_dir=records_dir, host="pi")
        self._state = SessionState(gateway.records)
        self._jobs = JobRequests(gateway, channel)
        session = gateway.messages = Session(channel)
        gateway.history.earlier = session.transcripts
        gateway.check_output = self._toolbox.check_output
        undoing, archive = Undoing(gateway, channel), Archive(gateway.records, config, session)
        self.requests: dict[str, Callable[..., Any]] = {
            "call": self._call,
            "signatures": self._signatures,
            "interrupt": self._interrupt,
            "to_background": self._to_background,
            "expect_stages": gateway.expect_stages,
            "pause_clock": gateway.clock.pause,
            "resume_clock": gateway.clock.resume,
            "take": self._jobs.take,
            "await_job": self._jobs.wait,
            "cancel_job": self._jobs.cancel,
            "activities": self._jobs.activities,
            "look_up": partial(report_of, gateway),
            "plan_undo": undoing.plan,
            "confirm_undo": undoing.confirm,
            "take_undos": undoing.take_notices,
            "diff": undoing.diff,
            "archive": archive.draft,
            "archive_totals": archive.totals,
        }

    async def _call(
        self,
        origin: int,
        name: str,
        args: Json,
        can_ask: bool,
        tools: list[Json] | None = None,
        state: Json | None = None,
    ) -> Json:
        """Answers a call of the model. `tools` and `state` are sent only when they have changed."""
        gateway = self.gateway
        # `declare` normally provides the parser, but a core that replaces a dead one gets no `declare`.
        packages.provide(gateway.config.agent_dir, gateway.config.notify)
        gateway.chat = self._chat if can_ask else None
        if tools is not None:
            self._toolbox.update(tools)
        lost = ""
        if state is not None:
            gateway.state, lost = self._state.restore(**state)
        args = raw_source.unpack(args)
        watcher = self._calls[origin] = Watcher(self._channel, origin, self._state)
        try:
            reply = await gateway.call(name, args, watcher)
        except asyncio.CancelledError:
            reply = Reply("The user interrupted the wait. You are told when a job ends.", is_error=True)
        finally:
            del self._calls[origin]
        failed_at_once = reply.is_error and watcher.run and not watcher.run.calls
        hint = raw_source.stray_block(args["code"]) if failed_at_once else ""
        return self._jobs.with_view(replace(reply, text=lost + reply.text + hint), watcher.run)

    def _signatures(self, tools: list[Json], servers: list[str]) -> dict[str, str]:
        """The description of each server's tools, for the servers that are small enough."""
        config, shapes = self.gateway.config, self.gateway.shapes
        language = config.language(config.settings_or_defaults())
        texts = {}
        for server in servers:
            own = [shapes.completed(Tool.from_json(t)) for t in tools if t["name"].startswith(f"{server}__")]
            if text := describe_server(server, own, language):
                texts[server] = valid_text(text)
        return texts

    def _interrupt(self, origin: int) -> None:
        """The user pressed Escape, or sent a message during a wait. The call still gets its reply."""
        watcher = self._calls.get(origin)
        if watcher and watcher.run:
            watcher.run.cancel()
            self.gateway.clock.resume()  # an RPC client may never answer the dialog that the run left open
        elif watcher and watcher.task:
            watcher.task.cancel()

    def _to_background(self, origin: int) -> None:
        """The user has sent a message, which must not wait for the stage."""
        if (watcher := self._calls.get(origin)) and watcher.run:
            self.gateway.to_background(watcher.run)

    async def _chat(self, question: Question) -> Completion:
        images = [{"data": image.data, "mimeType": image.mime_type} for image in question.images]
        given = {"prompt": question.prompt, "model": question.model, "images": images}
        arguments = {name: value for name, value in given.items() if value}
        request = {"run": question.run_id, "args": {**arguments, "maxTokens": question.max_tokens}}
        answer = Answer.from_json(await self._channel.ask("chat", request))
        details, tokens = answer.details, answer.details.get("tokens", 0)
        if answer.is_error or details.get("failed"):
            raise ChatError(answer.text, is_busy=details.get("isBusy", False), tokens=tokens)
        return Completion(answer.text, tokens, details.get("isCut", False))
