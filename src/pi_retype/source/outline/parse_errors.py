"""Finds the parse errors that a change added, and tells them from valid code that the grammar misreads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from pi_retype.runs.change import shared_ends
from pi_retype.source.outline.parsing import Parsed

if TYPE_CHECKING:
    from tree_sitter import Node

_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_STATEMENT_END = re.compile(rb"[;{}].*")
_MAX_OLD_ERRORS = 200
"""How many of a file's old errors are searched for what the grammar misreads."""
_STATEMENT_ROWS = 3
"""How far from an error its statement is searched for what the grammar misreads."""


class _Bracket(NamedTuple):
    character: str
    line: int
    indent: int

    def __str__(self) -> str:
        cause = "closes nothing" if self.character in _OPENER_OF else "is never closed"
        return f"line {self.line}: '{self.character}' {cause}"


def new_parse_error(new: Parsed, before: str) -> str | None:
    """An error that a text has and the text `before` had not, as "line 3: cause"."""
    if not (errors := _errors(new)):
        return None
    old = Parsed(new.grammar, before)
    # The raw count of brackets must have changed too, since a misread can make a string look like code.
    is_off_balance = _balance(new) != _balance(old) and not new.grammar.has("unpaired")
    if is_off_balance and (unpaired := _unpaired(new)) and not _unpaired(old):
        return str(unpaired)
    changed, known = _changed_rows(old, new), {_shape(old, node) for node in _errors(old)}
    for node in errors:
        first, last = new.row_at(node.start_byte), new.row_at(node.end_byte)
        # Around an old error the parser's recovery may shift, so only the changed rows count then.
        is_changed = first <= changed.stop and last >= changed.start - 1
        if (is_changed or not known) and _shape(new, node) not in known:
            if node.has_error and _may_be_misread(new, node, old):
                return None  # later errors may be effects of this misread
            row = max(first, min(changed.start, last)) if is_changed else first
            return f"line {row + 1}: syntax error"
    return None


def error_nodes(parsed: Parsed) -> Iterator[Node]:
    """The innermost nodes that the parser skipped or made up, in order."""
    pending = [parsed.root] if parsed.root.has_error else []
    while pending:
        node = pending.pop()
        if inner := [child for child in node.children if child.has_error]:
            pending += reversed(inner)
        else:
            yield node


def _errors(parsed: Parsed) -> list[Node]:
    """The parse errors, and the nodes that the query file marks as invalid although they parse."""
    accepted = parsed.nodes("error") if "@error" in parsed.grammar.patterns else ()
    return sorted([*error_nodes(parsed), *accepted], key=lambda node: node.start_byte)


def _changed_rows(old: Parsed, new: Parsed) -> range:
    """The new text's rows from the first that differs to the last."""
    rows = new.source.split(b"\n")
    same_start, same_end = shared_ends(old.source.split(b"\n"), rows)
    return range(same_start, len(rows) - same_end)


def _shape(parsed: Parsed, node: Node) -> tuple[int, bytes]:
    """The code around an error without its names, so that a renamed or moved error is not new."""
    row = parsed.row_at(node.start_byte)
    start = max(parsed.offsets[row], node.start_byte - 200)
    line = parsed.skeleton[start : min(parsed.offsets[row + 1], start + 400)]
    return node.child_count, re.sub(rb"\w+", b"x", b" ".join(line.split()))


def _may_be_misread(new: Parsed, node: Node, old: Parsed) -> bool:
    """Whether an error's statement has something that the query file lists as beyond the grammar.

    Such a piece of code is no excuse if the old text had it too, and it parsed there.
    """
    suspects = new.grammar.matches("misreads", _statement(new, node))
    old_code = old.code.decode(errors="replace")
    beside_errors = "\n".join(_statement(old, each) for each in islice(error_nodes(old), _MAX_OLD_ERRORS))
    return any(suspect not in old_code or suspect in beside_errors for suspect in suspects)


def _statement(parsed: Parsed, node: Node) -> str:
    """The code around an error."""
    first, last, offsets = parsed.row_at(node.start_byte), parsed.row_at(node.end_byte), parsed.offsets
    start = offsets[max(first - _STATEMENT_ROWS, 0)]
    end = offsets[min(last + 1 + _STATEMENT_ROWS, len(offsets) - 1)]
    start = max(start, *(parsed.skeleton.rfind(mark, start, offsets[first]) for mark in b";{}"))
    if ending := _STATEMENT_END.search(parsed.skeleton, node.end_byte, end):
        end = ending.end()
    statement = bytearray(parsed.code[start:end])
    for opening, closing in parsed.spans("string"):
        # The words of a string must not pass for macros, unless the error is in that string.
        if start <= opening and closing <= end and not opening <= node.start_byte < closing:
            statement[opening + 1 - start : closing - 1 - start] = b" " * (closing - opening - 2)
    return statement.decode(errors="replace")


def _balance(parsed: Parsed) -> list[int]:
    return [parsed.source.count(pair[0]) - parsed.source.count(pair[1]) for pair in (b"()", b"[]", b"{}")]


def _unpaired(parsed: Parsed) -> _Bracket | None:
    """A bracket with no partner. Indentation tells which one it is, where several could be."""
    opened: list[_Bracket] = []
    unclosed = unopened = None
    for number, line in enumerate(parsed.skeleton.decode(errors="replace").split("\n"), 1):
        indent = len(line) - len(line.lstrip())
        for match in re.finditer(r"[][(){}]", line):
            bracket = _Bracket(match[0], number, indent)
            if bracket.character not in _OPENER_OF:
                opened.append(bracket)
            elif all(each.character != _OPENER_OF[bracket.character] for each in opened[-3:]):
                return unopened if unopened and not opened else bracket
            elif (opener := opened.pop()).character != _OPENER_OF[bracket.character]:
                return opener
            elif match.start() == indent < opener.indent:
                unclosed = unclosed or opener
            elif match.start() == indent > opener.indent:
                unopened = unopened or bracket
    return (unclosed or opened[-1]) if opened else None
