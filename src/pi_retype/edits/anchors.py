"""Turns a change into an edit. Unlike a write, an edit keeps a save that the user makes meanwhile."""

import re
from dataclasses import replace

from pi_retype.runs.change import Change, lines_with_ends, shared_ends
from pi_retype.tools import ToolError
from pi_retype.tools.editing import Piece, edited, loosely

_BOM = "\ufeff"


def anchored(change: Change) -> Piece | None:
    """The changed lines, with enough around them to be unique. None if only a write can be exact."""
    before, after = change.before, change.after
    if before is None or after is None or before.startswith(_BOM) != after.startswith(_BOM):
        return None
    # Edits choose the line endings themselves, and an older Pi makes them all alike.
    if _line_ends(before) not in ({"\n"}, {"\r\n"}) or not _line_ends(after) <= _line_ends(before):
        return None
    old, new = (lines_with_ends(text.removeprefix(_BOM).replace("\r\n", "\n")) for text in (before, after))
    (start, end), whole, margin = shared_ends(old, new), loosely(before), 1
    while True:
        first, kept = max(0, start - margin), max(0, end - margin)
        anchor = "".join(old[first : len(old) - kept])
        loose = loosely(anchor)
        if loose.strip() and whole.find(loose) == whole.rfind(loose):
            return Piece(anchor, "".join(new[first : len(new) - kept]))
        if not first and not kept:
            return None
        margin *= 2


def is_alike(text: str | None, other: str | None) -> bool:
    """Whether one could be what a loosely matching edit made in place of the other."""
    return text == other or (text is not None and other is not None and loosely(text) == loosely(other))


def our_part(planned: Change, found: str | None) -> Change:
    """What was ours, when a file holds someone else's change beside the planned one.

    If the two cannot be told apart, the plan stands, and `undo` will find the file changed and leave it.
    """
    if found is not None and (back := anchored(Change(planned.path, planned.after, planned.before))):
        try:
            return replace(planned, before=edited(found, [back], planned.path)[0], after=found)
        except ToolError:
            pass
    return planned


def _line_ends(text: str) -> set[str]:
    return set(re.findall(r"\r\n?|\n", text))
