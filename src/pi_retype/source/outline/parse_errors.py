"""Finds the parse errors that a change added, and tells them from valid code that the grammar misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pi_retype.source.outline.parsing import Parsed

if TYPE_CHECKING:
    from tree_sitter import Node

_OPENER_OF = {")": "(", "]": "[", "}": "{"}


def new_parse_error(old: Parsed, new: Parsed) -> str | None:
    """An error that is in the new text only, as "line 3: cause"."""
    if old.root.has_error or not new.root.has_error:
        return None
    if (unpaired := _unpaired_bracket(new)) and not _unpaired_bracket(old):
        return unpaired
    node = next(error_nodes(new))
    cause = f"missing {node.type}" if node.is_missing else "syntax error"
    return f"line {new.row_at(node.start_byte) + 1}: {cause}"


def error_nodes(parsed: Parsed) -> Iterator[Node]:
    """The innermost nodes that the parser skipped or made up, in order."""
    pending = [parsed.root] if parsed.root.has_error else []
    while pending:
        node = pending.pop()
        if inner := [child for child in node.children if child.has_error]:
            pending += reversed(inner)
        else:
            yield node


def _unpaired_bracket(parsed: Parsed) -> str | None:
    """The first bracket with no partner. Indentation tells which of several open ones was left unclosed."""
    opened: list[tuple[str, int, int]] = []
    suspect = None
    for number, line in enumerate(parsed.skeleton.decode(errors="replace").split("\n"), 1):
        indent = len(line) - len(line.lstrip())
        for bracket in re.findall(r"[][(){}]", line):
            if bracket not in _OPENER_OF:
                opened.append((bracket, number, indent))
            elif not opened or all(each[0] != _OPENER_OF[bracket] for each in opened[-50:]):
                return f"line {number}: '{bracket}' closes nothing"
            elif (last := opened.pop())[0] != _OPENER_OF[bracket]:
                return f"line {last[1]}: '{last[0]}' is never closed"
            elif indent < last[2] and line[indent] == bracket:
                suspect = suspect or last
    last_open = (suspect or opened[-1]) if opened else None
    return f"line {last_open[1]}: '{last_open[0]}' is never closed" if last_open else None
