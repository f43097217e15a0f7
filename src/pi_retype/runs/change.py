"""A change to one file, and its diff."""

import re
import stat
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from typing import Any

BYTES = "surrogateescape"
"""The error handler with which any bytes become a text, and the same bytes again."""
_CONTEXT_LINES = 3
_READABLE_BYTES = 50 * 1024
_COMPARED_LINES = 5000  # difflib can take quadratic time
_NEW_FILE_MODE = 0o100644  # what `write` gives under the usual umask
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")

_Row = tuple[str, int, int, str]
"""A sign, the line's number in the old and in the new file, and its text."""


@dataclass(frozen=True)
class Change:
    """`before` and `after` are the file's complete text, or None where there is no file.

    In a snapshot's text, bytes that are not UTF-8 are surrogate escapes. A link's text is its target.
    A folder's path ends with a slash, and its text is empty.
    """

    path: str
    before: str | None
    after: str | None
    exact: bool = True
    """False if writing `before` back could do damage, because a text was not read exactly."""
    mixed: bool = False
    """Whether something else changed the file too, between two changes that were joined."""
    private: bool = False
    """Whether a text is from a snapshot, which no hook has seen. The model may then learn only the path."""
    modes: tuple[int | None, int | None] = (None, None)
    """`st_mode` before and after. None where there is no file, and for tools, which do not tell."""

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")

    @property
    def changes_mode(self) -> bool:
        return None not in self.modes and self.modes[0] != self.modes[1]

    @property
    def is_empty(self) -> bool:
        return self.exact and self.before == self.after and not self.changes_mode

    @cached_property
    def kind(self) -> str:
        """The file's kind: "link", "binary", or empty for a text file."""
        if any(stat.S_ISLNK(mode or 0) for mode in self.modes):
            return "link"
        return "binary" if any(_NOT_TEXT.search(text or "") for text in (self.before, self.after)) else ""

    @property
    def remark(self) -> str:
        """What the lines of a diff do not show."""
        if self.private and not self.exact:
            return "no copy was kept"
        modes = " → ".join(f"{stat.S_IMODE(mode or 0):o}" for mode in self.modes)
        return (self.private and self.kind) or (f"mode {modes}" if self.changes_mode else "")

    def then(self, later: "Change") -> "Change":
        """This change and a later one to the same file, as one."""
        old_mode = self.modes[0] or (None if self.before is None else later.modes[0])
        kept_mode = _NEW_FILE_MODE if self.after is None and not self.is_folder else self.modes[1]
        new_mode = later.modes[1] or (None if later.after is None else kept_mode)
        return replace(
            self,
            after=later.after,
            exact=self.exact and later.exact,
            mixed=self.mixed or later.mixed or self.after != later.before,
            private=self.private or later.private,
            modes=(old_mode, new_mode),
        )

    def for_model(self) -> "Change":
        if not self.private:
            return self
        before, after = (None if text is None else "" for text in (self.before, self.after))
        return Change(self.path, before, after, private=True)

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of lines added and removed."""
        signs = [sign for hunk in self._hunks for sign, *_ in hunk]
        return signs.count("+"), signs.count("-")

    @property
    def diff(self) -> str:
        """The diff in Pi's format: `+12 new`, `-12 old` and ` 13 context` lines."""
        width = len(str(max(self._hunks[-1][-1][1:3]))) if self._hunks else 0
        return f"\n {'':>{width}} ...\n".join(
            "\n".join(f"{sign}{new if sign == '+' else old:>{width}} {text}" for sign, old, new, text in hunk)
            for hunk in self._hunks
        )

    @property
    def unified(self) -> str:
        """A unified diff for people to read. It omits line endings, so it cannot be applied as a patch."""
        rows = [
            f"--- {'/dev/null' if self.before is None else self.path}",
            f"+++ {'/dev/null' if self.after is None else self.path}",
            *([f"({self.remark})"] if self.remark else []),
        ]
        for hunk in self._hunks:
            rows += [
                f"@@ -{hunk[0][1]} +{hunk[0][2]} @@",
                *(sign + _shown(text) for sign, _, _, text in hunk),
            ]
        return "\n".join(rows) + "\n"

    @cached_property
    def _hunks(self) -> list[list[_Row]]:
        if self.private and (self.kind == "binary" or not self.exact):
            return []
        rows = list(_rows(lines_with_ends(self.before or ""), lines_with_ends(self.after or "")))
        changed = (index for index, row in enumerate(rows) if row[0] != " ")
        near = {n for index in changed for n in range(index - _CONTEXT_LINES, index + _CONTEXT_LINES + 1)}
        groups = groupby(enumerate(rows), lambda numbered: numbered[0] in near)
        return [[row for _, row in group] for is_near, group in groups if is_near]


def _shown(line: str) -> str:
    """The line, or a placeholder if it is too long for Pi's `read`, since no hook has then seen it."""
    return line if len(line.encode(errors="replace")) < _READABLE_BYTES else "(a line of over 50 KiB)"


def lines_with_ends(text: str) -> list[str]:
    """Splits a text into lines only at line feeds, unlike `splitlines`."""
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


def shared_ends(old: Sequence[Any], new: Sequence[Any]) -> tuple[int, int]:
    """How many items two sequences share at their start, and how many of the rest at their end."""
    most = min(len(old), len(new))
    start = bisect_left(range(1, most + 1), True, key=lambda n: old[:n] != new[:n])
    return start, bisect_left(range(1, most - start + 1), True, key=lambda n: old[-n:] != new[-n:])


def _rows(old: list[str], new: list[str]) -> Iterator[_Row]:
    start, end = shared_ends(old, new)
    old_end, new_end = len(old) - end, len(new) - end
    shared = [
        (max(0, start - _CONTEXT_LINES), max(0, start - _CONTEXT_LINES), min(start, _CONTEXT_LINES)),
        *((start + a, start + b, size) for a, b, size in _matches(old[start:old_end], new[start:new_end])),
        (old_end, new_end, min(end, _CONTEXT_LINES)),
    ]
    at_old = at_new = shared[0][0]
    for a, b, size in shared:
        yield from (("-", n + 1, at_new + 1, old[n].rstrip("\r\n")) for n in range(at_old, a))
        yield from (("+", a + 1, n + 1, new[n].rstrip("\r\n")) for n in range(at_new, b))
        yield from ((" ", a + n + 1, b + n + 1, old[a + n].rstrip("\r\n")) for n in range(size))
        at_old, at_new = a + size, b + size


def _matches(old: list[str], new: list[str]) -> Sequence[tuple[int, int, int]]:
    """Runs of equal lines: where each starts in either list, and its length."""
    if len(old) == len(new):
        in_place = [(n, n, 1) for n, line in enumerate(old) if line == new[n]]
        if 2 * len(in_place) >= len(old) or len(old) > _COMPARED_LINES:  # as after a rename
            return in_place
    if min(len(old), len(new)) > _COMPARED_LINES:
        return ()
    return SequenceMatcher(None, old, new).get_matching_blocks()
