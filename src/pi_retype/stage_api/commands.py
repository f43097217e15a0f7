"""`sh`: a command, through the toolbox's `bash`."""

import asyncio
import contextlib
from functools import partial
from typing import Any

from pi_retype.jobs.background import BackgroundCommand
from pi_retype.limits import BACKGROUND_AT_ONCE, READY_SECONDS
from pi_retype.stage_api import tools
from pi_retype.stage_api.context import Context
from pi_retype.tools import Arguments, Result, ToolError
from pi_retype.worker.regex import Regex


async def sh(
    context: Context, /, *, raw: bool = False, background: Any = False, ready: Any = None, **arguments: Any
) -> dict[str, Any]:
    if background:
        return await _start(context, arguments, ready)
    if ready is not None:
        raise ToolError("ready is for a background command. Pass background too.")
    answer = await tools.call_tool(context, "bash", arguments)
    context.run.calls[answer["$call"]].raw = raw
    return answer


async def _start(context: Context, arguments: Arguments, ready: Any) -> dict[str, Any]:
    conversation, stage = context.conversation, context.run
    seconds = arguments.get("timeout", READY_SECONDS)
    if not isinstance(ready, str | Regex | None):
        raise ToolError("ready is a text or a regular expression to wait for in the output.")
    if not (isinstance(seconds, int | float) and 0 < seconds < 2**31):
        raise ToolError("timeout is a positive number of seconds.")
    if not (await context.caller.resolve("bash")).takes_prelude:
        raise ToolError("This agent's own bash tool cannot run a background command.")
    if len(conversation.commands) >= BACKGROUND_AT_ONCE:
        raise ToolError(
            f"{BACKGROUND_AT_ONCE} background commands are running, which is the limit. "
            "Cancel one with retype_job."
        )

    with context.caller.track("bash", {**arguments, "background": True}) as call:
        call.limit_seconds = seconds
        stage.changes.open_gap(str(call.index), f"whatever `{call.brief}` changed in the background")
        for_bash = {name: value for name, value in arguments.items() if name != "timeout"}
        command = BackgroundCommand(conversation, stage, for_bash, partial(_matches, context, ready), seconds)
        conversation.commands.add(command)
        try:
            await command.left_foreground.wait()
        except asyncio.CancelledError:
            if not command.is_job:
                command.abandon()
            raise
        if command.status == "rejected":  # the command never started
            stage.changes.close_gaps([str(call.index)])
        if not command.is_job:
            raise ToolError(command.reply.text, kind="other" if command.status == "rejected" else "stopped")
        try:
            if ready:
                await conversation.jobs.refresh(command.id)
        finally:  # the model must learn of the job even if the stage is cancelled now
            if command.status == "running":
                stage.note(
                    f"Job {command.id} runs in the background until you cancel it with retype_job. "
                    f'Its log: (await recall("{command.id}")).logs'
                )
        call.notes, command.notes = tuple(command.notes), {}
        call.result = Result(command.printed.text(), {"id": command.id})
        call.size = len(call.result.text.encode())
    return {"id": command.id, "text": call.result.text}


async def _matches(context: Context, ready: str | Regex | None, output: str) -> bool:
    """A string counts as plain text and as a regular expression, since models mean either."""
    if not ready or (isinstance(ready, str) and ready in output):
        return True
    regex = ready if isinstance(ready, Regex) else Regex(ready)
    by_line = Regex(regex.source, regex.flags.replace("m", "") + "m")
    with contextlib.suppress(ToolError):  # a string that is no regular expression
        if output and context.run.status == "running":
            [(count, _)] = await context.substitute(by_line, "", [output])
            return count > 0
    return False
