"""The pieces of a listing. Each prints itself, less what the reply already holds, and can be shortened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from posixpath import normpath
from typing import NamedTuple

from pi_retype.source.file import SourceFile
from pi_retype.source.outline import span

_MIN_FOLD = 3
"""A shorter run of lines is printed again: a mark in its place would save nothing."""
_NOTE_ROW = 200
"""A note is shortened in steps of this many characters."""


class Seen:
    """What one reply has printed. An edited file counts as another file."""

    def __init__(self) -> None:
        self._printed: dict[tuple[str, str, str], set[int]] = {}

    def of(self, file: SourceFile, form: str = "source") -> set[int]:
        """The numbers of the file's lines that were printed in this form, for the printer to add to."""
        return self._printed.setdefault((normpath(file.path), file.text, form), set())


@dataclass(frozen=True)
class Note:
    """Text that is not source, such as an outline or the reason why a place is not shown."""

    text: str

    def render(self, seen: Seen) -> str:
        return self.text

    def mark(self, seen: Seen) -> None:
        pass

    @property
    def length(self) -> int:
        return (len(self.text) - 1) // _NOTE_ROW

    def cut(self, kept: int) -> list["Passage"]:
        return [Note(self.text[: (kept + 1) * _NOTE_ROW].rpartition(" ")[0] + " …")]


def some_of(names: Sequence[str], most: int) -> str:
    """The first names, and a count of the others."""
    return ", ".join(names[:most]) + (f", +{len(names) - most} more" if len(names) > most else "")


def omission(path: str, start: int, end: int) -> Note:
    """Names lines that are left out, as a place that `src.show` takes."""
    return Note(f"[not shown: {path}:{start}-{end}]")


@dataclass(frozen=True)
class Excerpt:
    """A range of lines, verbatim."""

    file: SourceFile
    start: int
    end: int
    label: str = ""

    def render(self, seen: Seen) -> str:
        printed = seen.of(self.file)
        numbers = range(self.start, self.end + 1)
        title = f"== {self.file.path}:{span(self.start, self.end)} {self.label}".rstrip()
        if printed.issuperset(numbers):
            return f"{title} (shown above)"
        rows = [title]
        for repeated, group in groupby(numbers, printed.__contains__):
            run = list(group)
            if repeated and len(run) >= _MIN_FOLD:
                rows.append(f"[{span(run[0], run[-1])} shown above]")
            else:
                rows += self.file.lines[run[0] - 1 : run[-1]]
        return "\n".join(rows).removesuffix("\r")

    def mark(self, seen: Seen) -> None:
        seen.of(self.file).update(range(self.start, self.end + 1))

    @property
    def length(self) -> int:
        return self.end + 1 - self.start

    def cut(self, kept: int) -> list["Passage"]:
        rest = omission(self.file.path, self.start + kept, self.end)
        label = "" if self.label in (WHOLE_FILE, TO_THE_END) else self.label
        return [replace(self, end=self.start + kept - 1, label=label), rest] if kept else [rest]


WHOLE_FILE, TO_THE_END = "whole file", "to the end"
"""Labels that stop being true when their excerpt is cut."""


class NumberedLine(NamedTuple):
    """A line as it is printed, with its number, and the heading of the definition that holds it."""

    number: int
    text: str
    heading: str = ""


@dataclass(frozen=True)
class NumberedLines:
    """Numbered lines of a file, under the definitions that hold them."""

    file: SourceFile
    rows: Sequence[NumberedLine]
    omitted: int = 0
    repeats: bool = False
    """Whether rows are printed even if the reply holds them, because a block needs all of its lines."""

    def render(self, seen: Seen) -> str:
        printed = set() if self.repeats else seen.of(self.file) | seen.of(self.file, "hit")
        fresh = [row for row in self.rows if row.number not in printed]
        if not fresh and not self.omitted:
            return ""
        lines = [f"== {self.file.path}"]
        for heading, group in groupby(fresh, lambda row: row.heading):
            lines += filter(None, [heading, *(row.text for row in group)])
        return "\n".join([*lines, f"+{self.omitted} more"] if self.omitted else lines)

    def mark(self, seen: Seen) -> None:
        seen.of(self.file, "hit").update(row.number for row in self.rows)

    @property
    def length(self) -> int:
        return len(self.rows)

    def cut(self, kept: int) -> list["Passage"]:
        rest = omission(self.file.path, self.rows[kept].number, self.rows[-1].number)
        return [replace(self, rows=self.rows[:kept]), rest] if kept or self.omitted else [rest]


Passage = Excerpt | NumberedLines | Note
"""`render` gives a passage's text, and `mark` records that it was printed. `cut(kept)`, for fewer rows than
its `length`, gives its first rows and names the rest."""
