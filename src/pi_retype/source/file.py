"""A file as `src` sees it: read through the toolbox, split into lines, and searchable by symbol."""

import re
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from pi_retype.source.outline import Definition, outline
from pi_retype.toolboxes import Arguments, Result, ToolError

CallTool = Callable[[str, Arguments], Awaitable[Result]]
BOM = "\ufeff"


@dataclass(frozen=True)
class SourceFile:
    """Lines count from 1, and keep a carriage return if they end in one."""

    path: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        text = self.text.removeprefix(BOM)
        return text.removesuffix("\n").split("\n") if text else []

    @cached_property
    def definitions(self) -> list[Definition]:
        return outline(self.path, "\n".join(self.lines))

    @cached_property
    def _innermost(self) -> list[Definition | None]:
        by_line: list[Definition | None] = [None] * (len(self.lines) + 1)
        for definition in self.definitions:
            start, end = definition.start, definition.end
            if definition.kind != "value" or not definition.depth or end > start:
                by_line[start : end + 1] = [definition] * (end + 1 - start)
        return by_line

    def around(self, line: int) -> Definition | None:
        """The innermost definition that holds a line. A one-line field counts as part of its class."""
        return self._innermost[line] if line <= len(self.lines) else None

    def members(self, parent: Definition) -> list[Definition]:
        """All that is defined inside a definition."""
        first, last = (
            bisect_right(self.definitions, n, key=lambda d: d.line) for n in (parent.line, parent.end)
        )
        return self.definitions[first:last]

    def size(self, start: int, end: int) -> int:
        """The number of characters in a range of lines."""
        return sum(len(line) + 1 for line in self.lines[start - 1 : end])

    def indent(self, line: int) -> str:
        return indent_of(self.lines[line - 1])

    def text_above(self, line: int) -> int:
        """The nearest line above that is not blank, or 0."""
        return next((above for above in range(line - 1, 0, -1) if self.lines[above - 1].strip()), 0)

    def named(self, symbol: str) -> list[Definition]:
        """The definitions that a symbol means: those of the strictest reading that finds any."""
        symbol = re.sub(r"^(?:#+ |(?:def|class|function|func|fn) )|\(\)$", "", symbol.strip())
        names = tuple(re.split(r"::|\.#?|(?<=\w)#", re.sub(r"^\(\*?(\w+)\)", r"\1", symbol)))
        readings: list[Callable[[Definition], bool]] = [
            lambda d: d.label == symbol,
            lambda d: d.name == symbol or (*d.owners, d.name)[-len(names) :] == names,
            lambda d: _slug(d.name) == _slug(symbol) and d.kind == "section",
            lambda d: f"-{_slug(symbol)}-" in f"-{_slug(d.name)}-" and (d.kind == "section" or " " in d.name),
        ]
        return next((found for means in readings if (found := list(filter(means, self.definitions)))), [])

    def missing(self, symbol: str) -> str:
        """Says that a symbol is not here, and which are nearest."""
        name = re.split(r"::|\.", symbol)[-1].lower()
        names = list(dict.fromkeys(d.name.lower() for d in self.definitions))
        close = get_close_matches(name[:100], names[:5000], 5, 0.7) + [n for n in names if name in n][:5]
        near = [d for n in dict.fromkeys(close) for d in self.definitions if d.name.lower() == n][:6]
        lead = "Nearest" if near else "It has"
        near = near or [d for d in self.definitions if d.depth <= (d.kind == "section")][:20]
        choices = ", ".join(f"{d.label} {d.span}" for d in near)
        return f"No #{symbol} in {self.path}." + (f" {lead}: {choices}" if near else "")

    def locate(self, line: int) -> str:
        """A line number, with the definition around it."""
        definition = self.around(line)
        return f"{line} (in {definition.label})" if definition else str(line)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower()))


async def read(call: CallTool, path: str) -> SourceFile:
    result = await call("read", {"path": path})
    if result.images or "\0" in result.text[:8000]:
        raise ToolError(f"{path} is not text.")
    return SourceFile(path.removeprefix("./"), result.text)
