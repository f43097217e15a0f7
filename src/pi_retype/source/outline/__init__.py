"""A file's outline: its definitions, sections or keys, in order, with their line ranges."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pi_retype.packages import Unavailable
from pi_retype.source.outline.captures import definitions
from pi_retype.source.outline.definition import MAX_DEPTH, Definition, Kind, span
from pi_retype.source.outline.extent import extent_of
from pi_retype.source.outline.headers import Header, group_member, header_at, nested_headers
from pi_retype.source.outline.headings import Heading, headings_of
from pi_retype.source.outline.keys import is_json, json_keys
from pi_retype.source.outline.parsing import parse
from pi_retype.source.outline.signatures import WINDOW
from pi_retype.source.outline.structure import Structure
from pi_retype.source.outline.syntax import syntax_of
from pi_retype.source.outline.yaml_keys import yaml_keys

__all__ = ["Definition", "Kind", "outline", "span"]


def outline(path: str, text: str) -> list[Definition]:
    """The definitions in a text, each before those inside it. The path only tells the language."""
    found = _outline(path, text)
    if re.search(
        r"\r[^\r\n]", text
    ):  # a lone carriage return ends a line for the language, but not for tools
        return [replace(definition, certain=False) for definition in found]
    return found


def _outline(path: str, text: str) -> list[Definition]:
    try:
        if parsed := parse(path, text):
            return definitions(parsed)
    except Unavailable:
        return []
    if is_json(path):
        return json_keys(text)
    if path.lower().endswith((".yml", ".yaml")):
        return yaml_keys(text)
    headings = headings_of(path, text)
    if headings is not None:
        return _sections(headings, text.split("\n"))
    return _definitions(Structure(text, syntax_of(path, text)))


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


def _definitions(structure: Structure) -> list[Definition]:
    found: list[Definition] = []
    enclosing: list[Definition] = []
    could_be_nested = nested_headers(structure.syntax).match
    statement_end = -1  # of the latest statement outside functions: rows up to it start no other
    group_end = -1  # of Go's `const (…)`, `var (…)` or `type (…)`
    for row, code in enumerate(structure.rows):
        if not code:
            continue
        while enclosing and enclosing[-1].end <= row:
            enclosing.pop()
        parent = enclosing[-1] if enclosing else None
        within: Kind | None = None if row <= statement_end else parent.kind if parent else "namespace"
        holds_members = within == "class" or within == "namespace"
        if not (holds_members or could_be_nested(code, 0, WINDOW)) or len(enclosing) >= MAX_DEPTH:
            continue
        if not parent and code in ("const (", "var (", "type ("):
            group_end = structure.last_closed[row]
            continue
        if row < group_end and within and not parent:
            header = group_member(structure, row)
        else:
            header = header_at(structure, row, within)
        if header and not (parent and parent.kind == "function" and _is_signature(structure, parent, row)):
            definition = _define(structure, row, header, parent, found[-1].line if found else 0)
            found.append(definition)
            enclosing.append(definition)
            if header.kind == "class" or header.kind == "namespace":
                statement_end = structure.body_opener(row, definition.end)
        elif holds_members:
            into_block = not structure.syntax.braces or ("(" not in code and code != "static {")
            statement_end = structure.header_end(row, into_block=into_block)
    return found


def _is_signature(structure: Structure, function: Definition, row: int) -> bool:
    """Whether a row is among a function's parameters, where `name: () => T` defines nothing."""
    return row <= structure.header_end(function.line - 1)


def _define(
    structure: Structure, row: int, header: Header, parent: Definition | None, floor: int
) -> Definition:
    *owners, name = [header.name] if header.is_title else re.split(r"\.(?![^[]*\])", header.name)
    if parent and parent.kind == "namespace" and structure.syntax.type_first:
        owners = [*parent.owners, *owners]  # a C++ or C# namespace would lengthen every label in its file
    elif parent:
        owners = [*parent.owners, parent.name, *owners]
    first, last, certain = extent_of(structure, row, floor, block=header.block)
    end, depth = (min(last + 1, parent.end), parent.depth + 1) if parent else (last + 1, 0)
    return Definition(name, header.kind, first + 1, row + 1, end, tuple(owners), depth, certain)
