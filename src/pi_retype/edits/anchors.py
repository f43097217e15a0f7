"""Turns a change into an edit. Unlike a write, an edit keeps a save that the user makes meanwhile."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from pi_retype.runs.change import Change, lines_with_ends, shared_ends
from pi_retype.tools import ToolError
from pi_retype.tools.editing import BOM, Piece, edited, line_ends, loosely, normalized

_MOST_REPLACED_LINES = 1000  # Pi blocks while it diffs an edit, for a time quadratic in the edit's lines


def anchored(change: Change) -> list[Piece]:
    """The changed lines, with enough around them to be unique. Empty if the change needs a write."""
    before, after = change.before, change.after
    if not before or after is None or before.startswith(BOM) != after.startswith(BOM):
        return []
    old, new = (lines_with_ends(text.removeprefix(BOM)) for text in (before, after))
    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if min(removed.total(), added.total()) > _MOST_REPLACED_LINES:
        return []
    ends, haystack = line_ends(before) or {"\n"}, loosely(before)
    if len(ends | line_ends(after)) == 1:
        return list(_unique_piece(old, new, haystack))
    pieces = [piece for section in _sections(old, new) for piece in _unique_piece(*section, haystack)]
    try:
        return pieces if edited(before, pieces, change.path)[0] == after else []
    except ToolError:
        return []


def is_alike(text: str | None, other: str | None) -> bool:
    """Whether two texts differ only in what an edit's loose matching ignores."""
    return text == other or (text is not None and other is not None and loosely(text) == loosely(other))


def our_part(planned: Change, found: str | None) -> Change:
    """The planned change alone, when the file also holds someone else's change.

    If the two cannot be told apart, the plan stands, and `undo` will find the file changed and leave it.
    """
    if found is not None and (back := anchored(Change(planned.path, planned.after, planned.before))):
        try:
            return replace(planned, before=edited(found, back, planned.path)[0], after=found)
        except ToolError:
            pass
    return planned


def _sections(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Splits both texts where the line ending changes, since all new lines of one piece get the same."""
    runs = [
        [[*lines] for _, lines in groupby(text, lambda line: line.endswith("\r\n"))] for text in (old, new)
    ]
    if len(runs[0]) == len(runs[1]):
        yield from (pair for pair in zip(*runs, strict=True) if pair[0] != pair[1])
    else:
        yield old, new


def _unique_piece(old: list[str], new: list[str], haystack: str) -> Iterator[Piece]:
    """One replacement that turns `old` into `new`, or none if even all of `old` is not unique in the file."""
    (start, end), margin = shared_ends(old, new), 1
    while True:
        first, kept = max(0, start - margin), max(0, end - margin)
        anchor = "".join(old[first : len(old) - kept])
        loose = loosely(anchor)
        if loose.strip() and haystack.find(loose) == haystack.rfind(loose):
            yield Piece(normalized(anchor), normalized("".join(new[first : len(new) - kept])))
            return
        if not first and not kept:
            return
        margin *= 2
