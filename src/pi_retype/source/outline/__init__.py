"""A file's outline: its definitions or sections, in order, with their line ranges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.source.outline.headers import Header, Kind, header_at
from pi_retype.source.outline.headings import Heading, headings_of
from pi_retype.source.outline.layout import Layout
from pi_retype.source.outline.syntax import syntax_of

_MAX_DEPTH = 20


@dataclass(frozen=True)
class Definition:
    """Lines count from 1. `start` takes in decorators and leading comments; `line` holds the name."""

    name: str
    kind: Kind
    start: int
    line: int
    end: int
    owners: tuple[str, ...] = ()
    depth: int = 0
    """How many definitions enclose it. A Go method has an owner, but no depth."""
    certain: bool = True
    """False if the range is a guess. Such a definition is shown generously, and nothing is written by it."""

    @property
    def label(self) -> str:
        """The name to show, which `#` in a place accepts."""
        titled = self.kind == "section" or " " in self.name
        return self.name if titled else ".".join([*(o for o in self.owners if " " not in o), self.name])

    @property
    def span(self) -> str:
        return span(self.start, self.end)


def span(start: int, end: int) -> str:
    return f"{start}-{end}" if end > start else str(start)


def outline(path: str, text: str) -> list[Definition]:
    """The definitions in a text, each before those inside it. The path only tells the language."""
    headings = headings_of(path, text)
    if headings is not None:
        return _sections(headings, text.split("\n"))
    return _definitions(Layout(text, syntax_of(path, text)))


def _sections(headings: Sequence[Heading], lines: Sequence[str]) -> list[Definition]:
    ends = [len(lines)] * len(headings)
    owners: list[tuple[str, ...]] = []
    open_ones: list[int] = []
    for index, heading in enumerate(headings):
        while open_ones and headings[open_ones[-1]].level >= heading.level:
            ends[open_ones.pop()] = heading.first
        owners.append(tuple(headings[outer].title for outer in open_ones))
        open_ones.append(index)
    sections = []
    for heading, end, above in zip(headings, ends, owners, strict=True):
        while not lines[end - 1].strip():
            end -= 1
        start, line = heading.first + 1, heading.row + 1
        sections.append(Definition(heading.title, "section", start, line, end, above, len(above)))
    return sections


def _definitions(layout: Layout) -> list[Definition]:
    found: list[Definition] = []
    enclosing: list[Definition] = []
    statement_end = -1  # of the latest statement outside functions: rows up to it start no other
    group_end = -1  # of Go's `const (…)`, `var (…)` or `type (…)`
    for row, code in enumerate(layout.rows):
        if not code:
            continue
        while enclosing and enclosing[-1].end <= row:
            enclosing.pop()
        parent = enclosing[-1] if enclosing else None
        within: Kind | None = None if row <= statement_end else parent.kind if parent else "namespace"
        if re.fullmatch(r"(?:const|var|type) \(", code) and not parent:
            group_end = layout.last_row(row)
            continue
        header = header_at(layout, row, within) if len(enclosing) < _MAX_DEPTH else None
        if row < group_end and within and not parent and (member := re.match(r"\w+", code)):
            header = Header(member[0], "class" if re.search(r"\b(?:struct|interface)\b", code) else "value")
        if header and not (parent and parent.kind == "function" and _is_signature(layout, parent, row)):
            definition = _define(layout, row, header, parent, found[-1].line if found else 0)
            found.append(definition)
            enclosing.append(definition)
            if header.kind != "class" and header.kind != "namespace":
                continue
            statement_end = layout.body_opener(row, definition.end)
        elif within in ("class", "namespace"):
            statement_end = layout.header_end(row, into_block=not layout.syntax.braces or "(" not in code)
    return found


def _is_signature(layout: Layout, function: Definition, row: int) -> bool:
    """Whether a row is among a function's parameters, where `name: () => T` defines nothing."""
    return row <= layout.header_end(function.line - 1)


def _define(layout: Layout, row: int, header: Header, parent: Definition | None, floor: int) -> Definition:
    *owners, name = [header.name] if re.search(r"[ \[]", header.name) else header.name.split(".")
    if parent and parent.kind == "namespace" and layout.syntax.type_first:
        owners = [*parent.owners, *owners]  # a C++ or C# namespace would lengthen every label in its file
    elif parent:
        owners = [*parent.owners, parent.name, *owners]
    start = layout.first_row(row, floor) + 1
    end = min(layout.last_row(row) + 1, parent.end if parent else len(layout.rows))
    return Definition(
        name, header.kind, start, row + 1, end, tuple(owners), parent.depth + 1 if parent else 0
    )
