"""The stage functions that change files, and the account that is kept of `tools.edit` and `tools.write`."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from pi_retype import packages
from pi_retype.edits.candidates import find_candidates
from pi_retype.edits.editor import Content, Editor
from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.edits.replace_all import Replacement, plan_replace_all
from pi_retype.edits.undo import Undo, plan_undo, refuse_if_running
from pi_retype.edits.unused_imports import imports_left_unused, plan_prune
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.runs.run import Run
from pi_retype.runs.timeline import steps_of_run
from pi_retype.source.paths import scope_of
from pi_retype.stage_api.context import Context
from pi_retype.tools import Result, ToolError
from pi_retype.tools.editing import edited, has_even_line_ends, pieces_of, with_exact_matches
from pi_retype.tools.paths import Files
from pi_retype.worker.regex import Regex

_PLANNINGS = 3
_SAMPLE_LINES = 40


async def insert(context: Context, path: str, text: str, **place: str) -> Result:
    context.conversation.toolbox.guard.check_text(text, path)
    return await _apply(context, partial(plan_insert, context.caller.call_inner, path, text, **place))


async def replace_place(context: Context, place: str, text: str) -> Result:
    context.conversation.toolbox.guard.check_text(text, re.split(r"#|:\d", place)[0])
    call = context.caller.call_inner
    return await _apply(context, partial(plan_replace, call, place, text, context.last_seen))


async def remove(context: Context, places: list[str]) -> Result:
    call = context.caller.call_inner
    return await _apply(context, partial(plan_remove, call, places, context.last_seen))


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
    toolbox, editor = context.conversation.toolbox, await _editor(context)
    toolbox.guard.check_text(replacement, "")
    paths, wanted = scope_of(path, glob)
    if wanted and not glob and "/" not in wanted:  # the path was a pattern, and names no folder
        raise ToolError(f'Write path "./{wanted}" for this folder alone, or the option glob for any depth.')
    async with context.planning:
        found = await find_candidates(context.caller.call_inner, toolbox.files, pattern, paths, wanted)
        async with toolbox.lock(*found.paths):  # lock before reading, so that one read per file is enough
            plan = await plan_replace_all(
                context.substitute, editor, Replacement(pattern, replacement), found
            )
            if not dry_run:
                await editor.apply(plan.changes)
                return _result_of(context, replace(plan, text=f"Replaced {plan.text}"))
    diffs = (change.unified.split("\n")[2:] for change in plan.changes[:_SAMPLE_LINES])
    rows = list(
        dict.fromkeys(f"+{row[1:].strip()[:200]}" for diff in diffs for row in diff if row[:1] == "+")
    )
    sample = ["New lines, a sample:", *rows[:_SAMPLE_LINES]] if rows else []
    return Result("\n".join([f"Would replace {plan.text}", *plan.notes, *sample]), plan.data)


async def prune_imports(context: Context) -> Result:
    """Removes the imports that this run left unused, and those that earlier replies named as unused."""
    await packages.ready()
    named = context.conversation.unused_imports
    left = await asyncio.to_thread(imports_left_unused, [*context.run.changes.edits.values()])
    wanted = {path: {*named.get(path, ()), *left.get(path, ())} for path in named | left}
    result = await _apply(context, partial(plan_prune, context.caller.call_inner, wanted))
    named.clear()
    return result


async def undo(context: Context, id: str | None = None) -> Result:
    conversation, run, editor = context.conversation, context.run, await _editor(context)
    can_delete = await context.caller.has("bash")
    plans: list[Undo] = []

    async def make_plan() -> Plan:
        run.notes |= dict.fromkeys((await conversation.history.take_undos()).values())
        if id:
            steps = await asyncio.to_thread(steps_of_run, conversation.records, id)
        elif not (steps := (await conversation.history.timeline()).latest_work()):
            raise ToolError("Nothing to undo: no run of this conversation has a change that stands.")
        elif steps[0].run != run.id and _has_only_failed_to_change(run):
            earlier = f'undo("{steps[0].run}") takes back the run before it'
            raise ToolError(f"Nothing to undo: this stage's change failed, and left no trace. {earlier}.")
        refuse_if_running(steps, own_id=run.id)
        plans.append(
            plan := await plan_undo(steps, str(conversation.cwd), editor.read, can_delete=can_delete)
        )
        run.changes.begin_undo(plan.kind)
        return Plan(tuple(plan.changes), plan.text, plan.data, tuple(plan.warnings))

    undone: list[str] = []
    try:
        result = await _apply(context, make_plan)
        undone = [step.key for step in plans[-1].steps]
    finally:
        if plans:
            run.changes.end_undo(undone)
    if plans[-1].is_untracked:  # the stage must not go on as if the files were back
        raise ToolError(result.text + ("" if id else ". Another undo() goes further back."))
    return result


def _has_only_failed_to_change(run: Run) -> bool:
    """Whether an `undo()` now is the rollback of a failed change, and not meant for an earlier run."""
    tries = [call for call in run.calls if not (call.read_only or call.inner or call.status == "running")]
    return any(call.status == "error" for call in tries) and all(call.name != "undo" for call in tries)


async def _apply(context: Context, make_plan: Callable[[], Awaitable[Plan]]) -> Result:
    """Checks all of a plan's files before it writes any. If one has moved on, it plans again."""
    editor, files = await _editor(context), context.conversation.toolbox.files
    async with context.planning:
        for _ in range(_PLANNINGS):
            plan = await make_plan()
            changes = [_as_on_disk(files, change) for change in plan.changes if change.before != change.after]
            if len({files.identity(change.path) for change in changes}) < len(changes):
                raise ToolError("Nothing changed: two of the paths name one file. Use one spelling for it.")
            async with context.conversation.toolbox.lock(*(change.path for change in changes)):
                if await editor.are_as_planned(changes):
                    await editor.apply(changes)
                    return _result_of(context, plan)
    raise ToolError("Nothing changed: something else keeps changing these files.")


def _as_on_disk(files: Files, change: Change) -> Change:
    """`read` finds a file by a lookalike of its name too, where `write` would make a second file."""
    return change if change.before is None else replace(change, path=files.spelling(change.path))


def _result_of(context: Context, applied: Plan) -> Result:
    context.run.notes |= dict.fromkeys(applied.notes)
    return Result(applied.text, applied.data)


async def edit_or_write(context: Context, call: Call, path: str) -> Result:
    """Passes an `edit` or `write` to the tool, with its path as given. Retype does `replaceAll` itself."""
    editor, files = await _editor(context), context.conversation.toolbox.files
    is_edit, pieces = call.name == "edit", pieces_of(call.arguments)
    async with context.conversation.toolbox.lock(path):
        path = files.spelling(path) if is_edit else path
        before = await editor.read(path)
        planned = Change(path, before.text, before.text, before.exact)
        if is_edit and any(piece.everywhere for piece in pieces):
            if before.text is None:
                raise ToolError(f"ENOENT: {path}", kind="missing")
            if not before.exact:
                problem = before.error or "it is not UTF-8, or a hook rewrote what was read"
                raise ToolError(f"Cannot replace all in {path}: {problem}")
            after, count = edited(before.text, pieces, path)
            await editor.apply([replace(planned, after=after)])
            result = Result(f"Successfully replaced {count} block(s) in {path}.")
        else:
            foreseen = None if is_edit else call.arguments.get("content")
            if is_edit and before.text is not None:
                _make_exact(call, files, path, before)
                with contextlib.suppress(ToolError):  # the tool has the last word on whether it matches
                    foreseen = edited(before.text, pieces, path)[0]
            planned = replace(planned, after=foreseen) if isinstance(foreseen, str) else planned
            write = partial(context.caller.execute, call)
            result = await editor.account(planned, write, is_foreseen=isinstance(foreseen, str))
    return result


def _make_exact(call: Call, files: Files, path: str, before: Content) -> None:
    """Makes sure that an edit changes the matched text and no other byte."""
    text = (before.text or "") if before.exact else (files.content(path) or b"").decode(errors="replace")
    if not files.edit_keeps_line_ends and not has_even_line_ends(text):
        raise ToolError(f"This Pi's edit would change the mixed line endings of {path}. Use src.replaceAll.")
    call.arguments = with_exact_matches(call.arguments, text)


async def _editor(context: Context) -> Editor:
    await context.conversation.tracker.settle(context.run)  # the ledger must have the earlier changes first
    caller, files = context.caller, context.conversation.toolbox.files
    return Editor(context.run, caller.call_inner, files, can_edit=await caller.has("edit"))
