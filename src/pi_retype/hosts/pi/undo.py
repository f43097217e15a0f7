"""`/retype undo`, `redo` and `diff`, and the offer to restore files in `/tree` and at a fork."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from pi_retype.edits.local import plan_locally, preview, undo_locally
from pi_retype.edits.undo import Undo, kind_for
from pi_retype.gateway import Gateway
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.channel import Channel
from pi_retype.hosts.pi.report import report_of
from pi_retype.hosts.pi.view import reply_to_json, view_of_changes
from pi_retype.prompt import JOB_TOOL, STAGE_TOOL
from pi_retype.reply import Reply
from pi_retype.reply.effects import name_files
from pi_retype.runs.timeline import Action, Step, gaps_of, net_changes, steps_of_run
from pi_retype.tools import READ_ONLY_TOOLS, ToolError

_NO_CHANGE = "No run of this conversation has changed a file, or all has been undone."


def _actions_in(entries: Sequence[Json]) -> list[Action]:
    """`entries` are those of all the session's branches, as `outline` in extension/undoing.ts gives them."""
    actions, request = [], 0
    for entry in entries:
        name, at = entry.get("name"), _seconds(entry["timestamp"])
        if entry.get("role") == "user":
            request += 1
        elif name in (STAGE_TOOL, "retype-run", "retype-job") and isinstance(entry.get("run"), str):
            actions.append(Action(entry["run"], at, request))
        elif entry.get("role") == "toolResult" and name not in (STAGE_TOOL, JOB_TOOL, *READ_ONLY_TOOLS):
            actions.append(Action(entry["id"], at, request, str(name)))
    return actions


class Undoing:
    """Every method raises `ToolError` to refuse."""

    def __init__(self, gateway: Gateway, channel: Channel) -> None:
        async def actions() -> list[Action]:
            return _actions_in(await channel.ask("outline", {}))

        gateway.history.actions = actions
        gateway.history.on_adopt = lambda id: channel.emit("changing", {"id": id})
        self._gateway = gateway
        self._planned: Undo | None = None

    async def plan(self, verb: str, target: str | None) -> Json | None:
        """The `question` for the user and its `details`. `target` is a run's id, or a time for "restore"."""
        gateway = self._gateway
        timeline = await gateway.history.timeline()
        if verb == "restore":
            steps = timeline.since(_seconds(target or ""))
            if not net_changes(steps, str(gateway.cwd)):
                return None
            question = "Restore the files as they were at that point?"
        elif verb == "redo":
            steps, question = timeline.latest_undo(), "Redo?"
        elif target:
            steps, question = steps_of_run(gateway.records, target), f"Undo {target}?"
        else:
            steps, question = timeline.latest_request(), "Undo the latest request that changed files?"
        if running := ", ".join(gateway.jobs.stages):
            raise ToolError(
                f"A job may still change files: {running}. Wait for it or cancel it, and then undo."
            )
        if not steps:
            raise ToolError("There is no undo to take back." if verb == "redo" else _NO_CHANGE)
        kind = kind_for(steps) if verb == "redo" or (verb == "undo" and target) else "undo"
        undo = self._planned = await asyncio.to_thread(plan_locally, steps, str(gateway.cwd), kind)
        if verb == "restore" and not (undo.changes or undo.left):
            return None
        if verb == "undo" and not (target or undo.changes):
            question = "Nothing of the latest change can be undone. Pass over it?"
        return {"question": question, "details": preview(undo)}

    def confirm(self) -> Json:
        """Does what `plan` has shown. Gives the undo's own `id`, and its `text` for the user."""
        gateway, undo, self._planned = self._gateway, self._planned, None
        if not undo:
            raise ToolError("Nothing was undone. Try again.")
        run, text = undo_locally(gateway.records, undo, "pi", gateway.history.adopt)
        return {"id": run.id, "text": text}

    async def take_notices(self) -> list[Json]:
        """The user's undos of which the model has not been told, each in the form of a reply."""
        replies = []
        for id, text in (await self._gateway.history.take_undos()).items():
            report = await report_of(self._gateway, id)
            replies.append(reply_to_json(Reply(text, run_id=id), report and report["run"]))
        return replies

    async def diff(self, of_all: bool) -> Json:
        timeline = await self._gateway.history.timeline()
        if not (steps := timeline.steps if of_all else timeline.latest_request()):
            raise ToolError(_NO_CHANGE)
        title = "of this conversation" if of_all else "of the latest request that changed files"
        return {"title": title, **await asyncio.to_thread(_diff, steps, str(self._gateway.cwd))}


def _diff(steps: Sequence[Step], cwd: str) -> Json:
    changes = [change for change, _ in net_changes(steps, cwd) if not change.is_folder]
    notes = [f"Not shown: {gap}" for gap in gaps_of(steps)[:10]]
    if mixed := [change.path for change in changes if change.mixed]:
        notes.append(f"Also has what something else changed in between: {name_files(mixed, 10)}")
    return {"notes": notes if changes else ["No file differs.", *notes], **view_of_changes(changes)}


def _seconds(timestamp: str) -> float:
    """Pi rounds its timestamps down to the millisecond, so take the end of that millisecond."""
    return datetime.fromisoformat(timestamp).timestamp() + 0.001
