"""What `find` and `show` return, and how it is printed so that no line appears twice in one reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from posixpath import normpath
from typing import Any

from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition, span

_MIN_FOLD = 3
"""A shorter run of lines is printed again: a mark in its place would save nothing."""


class Seen:
    """What one reply has printed. An edited file counts as another file."""

    def __init__(self) -> None:
        self._printed: dict[tuple[str, str, str], set[int]] = {}

    def of(self, file: SourceFile, form: str = "source") -> set[int]:
        """The numbers of the file's lines that were printed in this form, for the printer to add to."""
        return self._printed.setdefault((normpath(file.path), file.text, form), set())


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
        printed.update(numbers)
        return "\n".join(rows).removesuffix("\r")


@dataclass(frozen=True)
class Contents:
    """Definitions by name and range: a row for each outermost one, with its members after it."""

    file: SourceFile
    title: str
    rows: Sequence[tuple[Definition, Sequence[Definition]]]

    def render(self, seen: Seen) -> str:
        printed = seen.of(self.file, "outline")
        rows = []
        for definition, members in self.rows:
            if printed.issuperset(d.line for d in (definition, *members)):
                continue
            printed.update(d.line for d in (definition, *members))
            name = definition.name if definition.depth else definition.label
            inside = ", ".join(f"{member.name} {member.span}" for member in members)
            rows.append(f"{name} {definition.span}" + (f": {inside}" if inside else ""))
        return "\n".join([f"== {self.title}", *rows]) if rows else f"== {self.title} (shown above)"


@dataclass(frozen=True)
class Hits:
    """A file's matching lines, under the definitions that hold them."""

    file: SourceFile
    lines: Sequence[tuple[int, str]]
    omitted: int = 0

    def render(self, seen: Seen) -> str:
        source, printed = seen.of(self.file), seen.of(self.file, "hit")
        fresh = [
            (number, text) for number, text in self.lines if number not in source and number not in printed
        ]
        printed.update(number for number, _ in fresh)
        if not fresh and not self.omitted:
            return ""
        rows = [f"== {self.file.path}"]
        for definition, group in groupby(fresh, lambda hit: self.file.around(hit[0])):
            named = definition is not None and definition.end > definition.start
            if definition and named:
                rows.append(f"#{definition.label} {definition.span}")
            rows += [f"{' ' * named}{number}: {text}" for number, text in group]
        if self.omitted:
            rows.append(f"+{self.omitted} more")
        return "\n".join(rows)


@dataclass(frozen=True)
class Note:
    """Words of our own."""

    text: str

    def render(self, seen: Seen) -> str:
        return self.text


Passage = Excerpt | Contents | Hits | Note


@dataclass(frozen=True)
class Listing:
    """Source for the model to read, and `data`, plain JSON, for its code."""

    passages: Sequence[Passage]
    data: list[dict[str, Any]]
    truncated: bool = False
    """Whether a search has more hits than `data` holds."""

    @property
    def text(self) -> str:
        return self.render(Seen())

    def render(self, seen: Seen) -> str:
        """The text, less what `seen` says that the reply already holds."""
        return "\n".join(filter(None, (passage.render(seen) for passage in self.passages))) or "(shown above)"
