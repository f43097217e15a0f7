"""Plans how to take a run's changes back, without overwriting what anyone has changed since."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pi_retype.edits.anchors import is_alike
from pi_retype.edits.editor import Content
from pi_retype.edits.planning import Plan
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.runs.ledger import Ledger
from pi_retype.runs.records import NoRecord, Records
from pi_retype.tools import READ_ONLY_TOOLS, ToolError

_COVERED = (*READ_ONLY_TOOLS, "edit", "write", "undo", "searchRuns", "ask")


@dataclass(frozen=True)
class Undoable:
    id: str
    cwd: str
    ledger: Ledger
    uncovered: tuple[str, ...]
    """The other tools that the run called, which may have changed things too."""


def load_changes(records: Records, id: str, *, own_id: str = "") -> Undoable:
    """`own_id` is the run that asks, which may undo itself."""
    try:
        summary, ledger, calls = records.summary(id), records.changes(id), records.calls(id)
    except NoRecord as error:
        raise ToolError(f"Nothing was undone: there is no record to go by. {error}") from None
    if summary.status == "running" and id != own_id:
        raise ToolError(f"Run {id} is still running. Wait for it or cancel it, and then undo it.")
    if not ledger and records.wrote_files(id):
        raise ToolError(
            f"Run {id} is from a release that did not keep files' content, so it cannot be undone."
        )
    names = (call["name"] for call in calls if not call.get("inner"))
    others = dict.fromkeys(name for name in names if name not in _COVERED and not name.startswith("src."))
    return Undoable(id, summary.cwd, ledger, tuple(others))


async def plan_undo(
    run: Undoable, cwd: str, read: Callable[[str], Awaitable[Content]], *, can_delete: bool = True
) -> Plan:
    made = run.ledger.attempted
    paths = [each.path if run.cwd == cwd else os.path.join(run.cwd, each.path) for each in made]
    changes: list[Change] = []
    left: defaultdict[str, list[str]] = defaultdict(list)
    for change, path, now in zip(made, paths, await asyncio.gather(*map(read, paths)), strict=True):
        if now == Content(change.before) and change.exact:
            continue
        reason = _reason_to_leave(change, run.ledger.unsettled.get(change.path), now)
        file = os.path.normpath(os.path.join(os.path.realpath(run.cwd), change.path))
        if os.path.realpath(file) != file:
            reason = "a link now"
        if not reason and change.before is None and not can_delete:
            reason = "no tool can delete"
        if reason:
            left[reason].append(path)
        else:
            changes.append(Change(path, now.text, change.before))

    done = {
        "restored": [change.path for change in changes if change.after is not None],
        "deleted": [change.path for change in changes if change.after is None],
    }
    told = "; ".join(f"{verb} {name_files(paths, most=10)}" for verb, paths in done.items() if paths)
    nothing = "Nothing was undone" if left else "There is nothing to undo"
    warnings = [f"Left alone, {reason}: {name_files(paths)}" for reason, paths in left.items()]
    if run.uncovered:
        others = ", ".join("commands" if name == "bash" else name for name in run.uncovered[:5])
        warnings.append(f"Not covered: whatever {others} changed in {run.id}")
    text = f"Undid {run.id}: {told}" if told else f"{nothing} of {run.id}"
    data = {"id": run.id, **done, "left": [path for paths in left.values() for path in paths]}
    return Plan(tuple(changes), text, data, tuple(warnings))


def _reason_to_leave(change: Change, unsettled: Change | None, now: Content) -> str:
    if not change.exact:
        return "not read exactly (not UTF-8, too large, or hidden by a hook)"
    if change.mixed:
        return "changed by something else during the run"
    if now.error:
        return "unreadable"
    # A write that was cut off has left the old text, the new one, or the empty file in between.
    was_cut_off = unsettled and (now.text in (unsettled.before, "") or is_alike(now.text, unsettled.after))
    return "" if now.exact and (now.text == change.after or was_cut_off) else "changed since"
