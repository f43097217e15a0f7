"""Plans how to take steps back, without overwriting what anyone has changed since."""

import asyncio
import os
import unicodedata
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pi_retype.edits.anchors import is_alike
from pi_retype.edits.editor import Content
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.runs.ledger import PartKind
from pi_retype.runs.timeline import Step, gaps_of, net_changes
from pi_retype.tools import ToolError
from pi_retype.tools.editing import is_utf8

_OUT_OF_SIGHT = "what commands did in ignored folders or outside the project"


@dataclass
class Undo:
    steps: Sequence[Step]
    cwd: str
    kind: PartKind
    changes: list[Change] = field(default_factory=list)
    """The changes that the undo makes: from each file as it is now to what it was before."""
    left: defaultdict[str, list[str]] = field(default_factory=partial(defaultdict, list))
    """The files that stay as they are, by the reason."""
    _stranded: set[str | None] = field(default_factory=set)

    def __post_init__(self) -> None:
        steps = [step for step in self.steps if step.part.has_effect] or self.steps
        self.ids = list(dict.fromkeys(step.run for step in steps if step.run))

    def leave(self, change: Change, reason: str) -> None:
        if not change.is_folder:
            self.left[reason].append(change.path)
            self._stranded.add(change.before)

    def keep_only_copies(self, made: Iterable[Change]) -> None:
        """Half of a move must not be undone: if the old name cannot come back, the new one stays."""
        old_names = {_folded(change.path): change.path for change in made if change.before is not None}

        def is_only_copy(change: Change) -> bool:
            # On macOS, `a.py` seems to be back already after `mv a.py A.py`.
            old_name = old_names.get(_folded(change.path), change.path)
            is_alias = old_name != change.path and _is_one_file(self.cwd, old_name, change.path)
            return is_alias or bool(change.before and change.before in self._stranded)

        copies = {change.path for change in self.changes if change.after is None and is_only_copy(change)}
        for change in self.changes:
            if change.path in copies:
                self.leave(change, "moved from a file that cannot be restored")
        self.changes = [change for change in self.changes if change.path not in copies]

    @property
    def data(self) -> dict[str, Any]:
        files = [change for change in self.changes if not change.is_folder]
        return {
            "id": self.ids[-1] if self.ids else None,
            "restored": [change.path for change in files if change.after is not None],
            "deleted": [change.path for change in files if change.after is None],
            "left": [path for paths in self.left.values() for path in paths],
        }

    @property
    def is_complete(self) -> bool:
        return not (self.left or gaps_of(self.steps))

    @property
    def is_untracked(self) -> bool:
        """Whether the steps may have changed files, but none of their changes was recorded."""
        return not (self.changes or self.left or self.is_complete)

    @property
    def warnings(self) -> list[str]:
        gaps = gaps_of(self.steps)
        if any(step.part.ran_commands for step in self.steps):
            gaps.append(_OUT_OF_SIGHT)
        return [
            *(f"Left alone, {reason}: {name_files(paths)}" for reason, paths in self.left.items()),
            *(f"Not covered: {gap}" for gap in gaps[:10]),
            *([f"Not covered: {len(gaps) - 10} more"] if gaps[10:] else []),
        ]

    def files(self, restore: str, delete: str, most: int) -> list[str]:
        folders = [change.path for change in self.changes if change.is_folder]
        data = self.data
        lists = {restore: data["restored"], delete: data["deleted"]}
        lists = lists if any(lists.values()) else {restore: folders}
        return [f"{verb} {name_files(paths, most)}" for verb, paths in lists.items() if paths]

    @property
    def text(self) -> str:
        ids, done = name_files(self.ids, 3) or "the request", "; ".join(self.files("restored", "deleted", 10))
        if done:
            return f"{f'Redid what {ids} undid' if self.kind == 'redo' else f'Undid {ids}'}: {done}"
        if self.is_complete:
            return f"There is nothing to {self.kind} of {ids}"
        return f"Nothing was {'redone' if self.kind == 'redo' else 'undone'} of {ids}"


def kind_for(steps: Sequence[Step]) -> PartKind:
    """Undoing an undo counts as a redo."""
    return "redo" if {step.part.kind for step in steps if step.part.has_effect} == {"undo"} else "undo"


def refuse_if_running(steps: Sequence[Step], own_id: str = "") -> None:
    """`own_id` is the run that asks, which may undo itself."""
    if id := next((step.run for step in steps if step.is_running and step.run != own_id), None):
        raise ToolError(f"Run {id} is still running. Wait for it or cancel it, and then undo it.")


def reason_to_leave(change: Change, cut_off: Change | None, now: Content) -> str:
    if not change.exact and change.private:
        return "no copy was kept (too large, or copied or moved here from out of sight)"
    if not change.exact:
        return "not read exactly (not UTF-8, too large, or hidden by a hook)"
    if now.error:
        return "unreadable"
    if now == Content(change.before):
        return ""
    if change.mixed:
        return "changed by something else in between"
    # A write that was cut off has left the old text, the new one, or the empty file in between.
    was_cut_off = cut_off and (now.text in (cut_off.before, "") or is_alike(now.text, cut_off.after))
    return "" if now.exact and (now.text == change.after or was_cut_off) else "changed since"


async def plan_undo(
    steps: Sequence[Step], cwd: str, read: Callable[[str], Awaitable[Content]], *, can_delete: bool
) -> Undo:
    """An undo through the tools, which can write only text. Folders stay."""
    undo = Undo(steps, cwd, kind_for(steps))
    made = [each for each in net_changes(steps, cwd) if not each[0].is_folder]
    found = await asyncio.gather(*(read(change.path) for change, _ in made))
    by_user = f"which tools cannot restore (the user can: /retype undo {undo.data['id']})"
    for (change, cut_off), now in zip(made, found, strict=True):
        file = os.path.normpath(os.path.join(os.path.realpath(cwd), change.path))
        reason = reason_to_leave(change, cut_off, now)
        if change.private and change.exact and (change.kind or _has_hard_links(file)):
            reason = f"binary or a link, {by_user}"
        elif change.private and change.exact and not now.exact:
            reason = f"unreadable or hidden by a hook, {by_user}"
        elif not is_utf8(os.fsencode(change.path)):
            reason = f"a name that is not UTF-8, {by_user}"
        elif os.path.realpath(file) != file:
            reason = "a link now"
        elif not reason and change.before is None and now.text is not None and not can_delete:
            reason = "no tool can delete"
        if reason:
            undo.leave(change, reason)
            continue
        if now.text != change.before:
            undo.changes.append(Change(change.path, now.text, change.before, private=change.private))
        if change.changes_mode or (now.text is None and _is_unusual(change.modes[0])):
            undo.left[f"the mode, {by_user}"].append(change.path)
    undo.keep_only_copies(change for change, _ in made)
    # Delete last, so that nothing is lost if a hook refuses a change midway.
    undo.changes.sort(key=lambda change: change.after is None)
    return undo


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _is_one_file(cwd: str, *paths: str) -> bool:
    try:
        return os.path.samestat(*(os.lstat(os.path.join(cwd, path)) for path in paths))
    except OSError:
        return False


def _has_hard_links(file: str) -> bool:
    """Tools write in place, so they would change the file under its other names too."""
    return os.path.isfile(file) and os.stat(file).st_nlink > 1


def _is_unusual(mode: int | None) -> bool:
    """Whether a file that `write` creates would not have this mode."""
    return mode is not None and mode & 0o7777 not in (0o644, 0o664)
