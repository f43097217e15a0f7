"""The stage functions that change files, and the account that is kept of `tools.edit` and `tools.write`."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from pi_retype.edits.editor import Editor
from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.edits.replace_all import Replacement, plan_replace_all
from pi_retype.edits.undo import load_changes, plan_undo
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.stage_api.context import Context, Regex
from pi_retype.tools import Result, ToolError
from pi_retype.tools.editing import edited, pieces_of
from pi_retype.tools.standard import unguarded

_PLANNINGS = 3
_SAMPLE_LINES = 40


async def insert(context: Context, path: str, text: str, **place: str) -> Result:
    return await _apply(context, partial(plan_insert, context.caller.call_inner, path, text, **place))


async def replace_place(context: Context, place: str, text: str) -> Result:
    call = context.caller.call_inner
    return await _apply(context, partial(plan_replace, call, place, text, unseen=context.unseen))


async def remove(context: Context, places: list[str]) -> Result:
    call = context.caller.call_inner
    return await _apply(context, partial(plan_remove, call, places, unseen=context.unseen))


async def replace_all(
    context: Context,
    pattern: str | Regex,
    replacement: str,
    path: str | list[str] = ".",
    glob: str | None = None,
    dry_run: bool = False,
) -> Result:
    if not pattern:
        raise ToolError("src.replaceAll needs a pattern that is not empty.")
    wanted = Replacement(pattern, replacement, [path] if isinstance(path, str) else path, glob)
    make_plan = partial(plan_replace_all, context, await _editor(context), wanted)
    if not dry_run:
        result = await _apply(context, make_plan)
        return replace(result, text=f"Replaced {result.text}")
    plan = await make_plan()
    diffs = (change.unified.split("\n")[2:] for change in plan.changes[:_SAMPLE_LINES])
    rows = list(
        dict.fromkeys(f"+{row[1:].strip()[:200]}" for diff in diffs for row in diff if row[:1] == "+")
    )
    sample = ["New lines, a sample:", *rows[:_SAMPLE_LINES]] if rows else []
    return Result("\n".join([f"Would replace {plan.text}", *sample]), plan.data)


async def undo(context: Context, id: str | None = None) -> Result:
    conversation, editor = context.conversation, await _editor(context)
    can_delete = await context.caller.has("bash")

    async def make_plan() -> Plan:
        if not (which := id or await conversation.history.last_changing_run()):
            raise ToolError("Nothing to undo: no run of this conversation has changed a file.")
        run = await asyncio.to_thread(load_changes, conversation.records, which, own_id=context.run.id)
        return await plan_undo(run, str(conversation.cwd), editor.read, can_delete=can_delete)

    with unguarded():
        return await _apply(context, make_plan)


async def _apply(context: Context, make_plan: Callable[[], Awaitable[Plan]]) -> Result:
    """Checks all of a plan's files before it writes any. If one has moved on, it plans again."""
    editor = await _editor(context)
    async with context.planning:
        for _ in range(_PLANNINGS):
            plan = await make_plan()
            changes = [replace(c, path=context.name_of(c.path)) for c in plan.changes if c.before != c.after]
            if len({change.path for change in changes}) < len(changes):
                raise ToolError("Nothing changed: two of the paths name one file. Use one spelling for it.")
            async with context.conversation.toolbox.lock(*(change.path for change in changes)):
                if await editor.are_as_planned(changes):
                    await editor.apply(changes)
                    context.unseen += plan.changes
                    context.run.notes |= dict.fromkeys(plan.notes)
                    return Result(plan.text, plan.data)
    raise ToolError("Nothing changed: something else keeps changing these files.")


async def edit_or_write(context: Context, call: Call, path: str) -> Result:
    """The call goes to the tool as the stage wrote it. Only `replaceAll`, which no tool has, is ours."""
    editor, pieces = await _editor(context), pieces_of(call.arguments)
    async with context.conversation.toolbox.lock(path):
        before = await editor.read(path)
        planned = Change(context.name_of(path), before.text, before.text, before.exact)
        if call.name == "edit" and any(piece.everywhere for piece in pieces):
            if before.text is None:
                raise ToolError(f"ENOENT: {path}", kind="missing")
            if not before.exact:
                fault = before.error or "it is not UTF-8, or a hook rewrote what was read"
                raise ToolError(f"Cannot replace all in {path}: {fault}")
            after, count = edited(before.text, pieces, path)
            await editor.apply([replace(planned, after=after)])
            result = Result(f"Successfully replaced {count} block(s) in {path}.")
        else:
            foreseen = call.arguments.get("content") if call.name == "write" else None
            if call.name == "edit" and before.text is not None:
                with contextlib.suppress(ToolError):  # the tool has the last word on whether it matches
                    foreseen = edited(before.text, pieces, path)[0]
            planned = replace(planned, after=foreseen) if isinstance(foreseen, str) else planned
            write = partial(context.caller.execute, call)
            result = await editor.account(planned, write, is_foreseen=isinstance(foreseen, str))
    context.unseen.append(replace(planned, path=path))
    return result


async def _editor(context: Context) -> Editor:
    caller, files = context.caller, context.conversation.toolbox.files
    return Editor(context.run, caller.call_inner, files, can_edit=await caller.has("edit"))
