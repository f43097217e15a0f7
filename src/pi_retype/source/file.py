"""A file as `src` sees it: read through the toolbox, split into lines, and searchable by symbol."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, takewhile
from operator import attrgetter

from pi_retype import packages
from pi_retype.source.notebook import Cell, cells_of
from pi_retype.source.outline import Definition, outline
from pi_retype.source.outline.grammars import grammar_of
from pi_retype.source.outline.parse_errors import error_nodes
from pi_retype.source.outline.parsing import Parsed, try_parse, why_unparsed
from pi_retype.tools import Arguments, Result, ToolError, cut_mark

CallTool = Callable[[str, Arguments], Awaitable[Result]]
BOM = "\ufeff"
_KEPT_SIZES = range(3000, 1_000_000)
_kept_outline = lru_cache(maxsize=32)(outline)
"""Outlines are cached, because one stage after another shows parts of the same few files."""
_NOTEBOOK_LINE = 300
_line = attrgetter("line")


@dataclass(frozen=True)
class SourceFile:
    """Lines count from 1, and keep a carriage return if they end in one."""

    path: str
    text: str
    exact: bool = True
    """False if the text is not the file's bytes, so that no change may be made from it."""

    @cached_property
    def lines(self) -> list[str]:
        text = self.text.removeprefix(BOM)
        return text.removesuffix("\n").split("\n") if text else []

    @cached_property
    def offsets(self) -> list[int]:
        """Where each line starts, and last where one more would. A BOM is not counted."""
        return [0, *accumulate([len(line) + 1 for line in self.lines])]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset)

    @cached_property
    def language(self) -> str:
        """The name of the file's query file, or "" if it has none."""
        grammar = grammar_of(self.path, self.text)
        return grammar.name if grammar else ""

    @cached_property
    def parsed(self) -> Parsed | None:
        return try_parse(self.path, "\n".join(self.lines))

    @property
    def lacks_parser(self) -> bool:
        """Whether the file is in a known language, but its strings cannot be told from its code."""
        return bool(self.language) and not self.parsed

    @cached_property
    def code(self) -> list[str]:
        """The lines with their comments blanked, their strings filled in, and no spaces at their ends."""
        return [line.rstrip() for line in (self.parsed.masked.split("\n") if self.parsed else self.lines)]

    def lines_in_strings(self, *, docstrings: bool = True) -> set[int]:
        """The lines that begin inside a string."""
        if not (parsed := self.parsed):
            return set()
        strings = set(parsed.spans("string")).difference([] if docstrings else parsed.spans("docstring"))
        ends = ((parsed.row_at(start) + 1, parsed.row_at(end - 1) + 1) for start, end in strings)
        return {line for first, last in ends for line in range(first + 1, last + 1)}

    @cached_property
    def definitions(self) -> list[Definition]:
        text = "\n".join(self.lines)
        kept = _kept_outline(self.path, text) if len(text) in _KEPT_SIZES else []
        return kept or outline(self.path, text)  # an empty outline may predate the grammars' install

    @cached_property
    def _innermost(self) -> list[Definition | None]:
        by_line: list[Definition | None] = [None] * (len(self.lines) + 1)
        for definition in self.definitions:
            start, end = definition.start, definition.end
            if definition.kind not in ("value", "key") or not definition.depth or end > start:
                by_line[start : end + 1] = [definition] * (end + 1 - start)
        return by_line

    def around(self, line: int) -> Definition | None:
        """The innermost definition that holds a line. A one-line field or key is part of its parent."""
        return self._innermost[line] if line <= len(self.lines) else None

    def members(self, parent: Definition) -> list[Definition]:
        """All that is defined inside a definition."""
        first = self.definitions.index(parent, bisect_left(self.definitions, parent.line, key=_line))
        candidates = self.definitions[first + 1 : bisect_right(self.definitions, parent.end, key=_line)]
        return list(takewhile(lambda d: d.depth > parent.depth, candidates))

    def size(self, start: int, end: int) -> int:
        """The number of characters in a range of lines."""
        return self.offsets[end] - self.offsets[start - 1]

    def indent(self, line: int) -> str:
        return indent_of(self.lines[line - 1])

    def text_above(self, line: int) -> int:
        """The nearest line above that is not blank, or 0."""
        return next((above for above in range(line - 1, 0, -1) if self.lines[above - 1].strip()), 0)

    def text_below(self, line: int) -> int:
        """The nearest line below that is not blank, or 0."""
        return next((n for n in range(line + 1, len(self.lines) + 1) if self.lines[n - 1].strip()), 0)

    def end_with_comments(self, definition: Definition) -> int:
        """The last line of a definition, with the indented comments that trail its body."""
        end, depth = definition.end, len(self.indent(definition.line))
        comment_ends = self.parsed.comment_ends if self.parsed and definition.kind != "section" else {}
        while (last := comment_ends.get(end)) and len(self.indent(end + 1)) > depth:
            if any(self.code[end : last + 1]):
                break
            end = last + 1
        return end

    def heading_end(self, section: Definition) -> int:
        """The line of a section's title, or of the rule under it."""
        line = section.line
        return line + bool(line < section.end and re.fullmatch(r"([^\w\s`])\1+\s*", self.lines[line]))

    def named(self, symbol: str, *, exactly: bool = False) -> list[Definition]:
        """The definitions that a symbol means, by the strictest reading that finds any.

        Part of a title is enough, unless `exactly`.
        """
        symbol = re.sub(r"^(?:#+ |(?:def|class|function|func|fn) )|\(\)$", "", symbol.strip())
        if self.definitions and self.definitions[0].kind == "key":
            symbol = re.sub(r"(?<=\S)\[(\d+)\](?=[.\[]|$)", r".\1", symbol)
        names = tuple(re.split(r"::|\.#?|(?<=\w)#", re.sub(r"^\(\*?(\w+)\)", r"\1", symbol)))
        readings: list[Callable[[Definition], bool]] = [
            lambda d: d.label == symbol,
            lambda d: d.name == symbol or (*d.owners, d.name)[-len(names) :] == names,
            lambda d: _slug(d.name) == _slug(symbol) and d.kind == "section",
            lambda d: f"-{_slug(symbol)}-" in f"-{_slug(d.name)}-" and (d.kind == "section" or " " in d.name),
        ]
        if exactly:
            readings.pop()
        return next((found for means in readings if (found := list(filter(means, self.definitions)))), [])

    def missing(self, symbol: str) -> str:
        """Says that a symbol is not here, and which are nearest."""
        if not self.definitions and (reason := why_unparsed(self.path, self.text)):
            return f"Cannot look up #{symbol} in {self.path}. {reason} Name lines instead."
        name = re.split(r"::|\.", symbol)[-1].lower()
        names = list(dict.fromkeys(d.name.lower() for d in self.definitions))
        close = get_close_matches(name[:100], names[:5000], 5, 0.7) + [n for n in names if name in n][:5]
        near = [d for n in dict.fromkeys(close) for d in self.definitions if d.name.lower() == n][:6]
        lead = "Nearest" if near else "It has"
        near = near or [d for d in self.definitions if d.depth <= (d.kind == "section")][:20]
        choices = ", ".join(f"{d.label} {extent(d)}" for d in near)
        hidden = ""
        if self.parsed and (error := next(error_nodes(self.parsed), None)):
            hidden = f" A parse error at line {self.parsed.row_at(error.start_byte) + 1} may hide it."
        return f"No #{symbol} in {self.path}.{hidden}" + (f" {lead}: {choices}" if near else "")


@dataclass(frozen=True)
class Notebook(SourceFile):
    """A Jupyter notebook. Its lines are the JSON file's, as in a search, but the cells' source is decoded."""

    cells: tuple[Cell, ...] = ()

    @cached_property
    def _cell_lines(self) -> list[dict[int, str]]:
        """For each cell, its source by the number of the line that it is written on."""
        ends = [match.start() for match in re.finditer("\n", self.text)]
        by_cell: list[dict[int, str]] = []
        for cell in self.cells:
            by_line = groupby(cell.strings, lambda string: bisect_left(ends, string[0]) + 1)
            by_cell.append({n: "".join(text for _, text in some).removesuffix("\n") for n, some in by_line})
        return by_cell

    @cached_property
    def lines(self) -> list[str]:
        raw = SourceFile(self.path, self.text).lines
        lines = [
            line if len(line) <= _NOTEBOOK_LINE else line[:_NOTEBOOK_LINE] + cut_mark("the rest")
            for line in raw
        ]
        for source in self._cell_lines:
            for number, text in source.items():
                lines[number - 1] = text
        return lines

    @cached_property
    def definitions(self) -> list[Definition]:
        """Each cell that has source, and what it defines if that is Python."""
        found = []
        for index, (cell, source) in enumerate(zip(self.cells, self._cell_lines, strict=True), 1):
            if not source:
                continue
            first, last = min(source), max(source)
            name = f"cell {index}" if cell.kind == "code" else f"cell {index} ({cell.kind})"
            found.append(Definition(name, "section", first, first, last))
            if cell.kind == "code" and len(source) == len(cell.source.splitlines()):
                found += [
                    replace(
                        d,
                        start=d.start + first - 1,
                        line=d.line + first - 1,
                        end=d.end + first - 1,
                        depth=d.depth + 1,
                    )
                    for d in outline("cell.py", cell.source)
                    if d.kind != "value"
                ]
        return found


def extent(definition: Definition) -> str:
    """A definition's range of lines, with a question mark if it is a guess."""
    return definition.span if definition.certain else f"{definition.span}?"


def part_of(definition: Definition | None) -> str:
    """The label of an excerpt that shows only some of a definition."""
    return f"in {definition.label} {extent(definition)}" if definition else ""


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower()))


def short_path(path: str) -> str:
    """A path without a leading `./`, unless that keeps the tools from reading `@` or `~` as a prefix."""
    return re.sub(r"^\./(?![@~/])", "", path)


async def read(call: CallTool, path: str, lines: range | None = None) -> SourceFile:
    """A whole file, or some of its lines with empty ones standing in for those above."""
    part = {"offset": lines.start, "limit": len(lines)} if lines else {}
    result = await call("read", {"path": path, **part})
    if result.images or "\0" in result.text[:8000]:
        raise ToolError(f"{path} is not text.")
    if grammar_of(path, result.text):
        await packages.ready()
    cells = tuple(cells_of(path, result.text))
    if cells and result.text.count("\n") > len(cells):  # on a single line, cells have no places of their own
        return Notebook(short_path(path), result.text, False, cells)
    above = "\n" * (lines.start - 1) if lines else ""
    return SourceFile(short_path(path), above + result.text, result.exact and not lines)
