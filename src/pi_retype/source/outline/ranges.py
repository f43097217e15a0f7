"""Which lines a definition takes, and whether they certainly hold all of it and no other code."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from pi_retype.source.outline.definition import is_file_directive
from pi_retype.source.outline.parsing import Parsed

if TYPE_CHECKING:
    from tree_sitter import Node

_NEXT_CODE = re.compile(rb"\s*")
_INDENT = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*")
_LINE_END = re.compile(rb"[ \t;,]*\r?$", re.MULTILINE)


class Range(NamedTuple):
    """`start` and `end` are the offsets of the code. The rows, from `first` to `last`, add its comments."""

    start: int
    end: int
    first: int
    last: int
    starts_line: bool
    certain: bool


class Ranges:
    """Works out ranges in one file."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed, self._code = parsed, parsed.code
        self._wrappers = {node.id for node in parsed.nodes("wrapper")}
        self._uncertain = {node.id for node in parsed.nodes("uncertain")}
        self._decorator_before = {self._skip(_NEXT_CODE, d.end_byte): d for d in parsed.nodes("decorator")}
        self._trailer_after = {
            parsed.row_at(self._skip(_NEXT_CODE, node.start_byte)) - 1: node
            for node in parsed.nodes("trailer")
        }
        rows = [(parsed.row_at(start), self._last_row(start, end)) for start, end in parsed.spans("comment")]
        self._comment_start = {last: first for first, last in reversed(rows)}
        self._comment_end = dict(rows)

    def of(self, node: Node, last_node: Node | None = None) -> Range:
        """The range of a definition's node, which goes on to the end of `last_node` if there is one."""
        parsed, certain = self._parsed, node.id not in self._uncertain
        while (parent := node.parent) and parent.id in self._wrappers:
            node, certain = parent, certain and parent.id not in self._uncertain
        parts = [node, last_node or node]
        while decorator := self._decorator_before.get(parts[0].start_byte):
            parts.insert(0, decorator)
        start = self._skip(_NEXT_CODE, parts[0].start_byte)
        end = start + len(self._code[start : max(part.end_byte for part in parts)].rstrip())
        while (trailer := self._trailer_after.get(parsed.row_at(end))) and trailer.end_byte > end:
            end = trailer.end_byte
        first, last = parsed.row_at(start), parsed.row_at(max(end - 1, start))
        starts_line = self._skip(_INDENT, parsed.offsets[first]) == start
        certain &= starts_line and bool(_LINE_END.match(self._code, end))
        if any(part.has_error for part in parts):
            certain &= self._is_closed_block(parts[-1], first, last)
        certain &= not self._touches_error(parts[0], parts[-1])
        first, last = self._comment_start.get(first, first), self._comment_end.get(last, last)
        certain &= not self._has_code(first, parsed.row_at(start) - 1)
        certain &= not self._has_code(parsed.row_at(max(end - 1, start)) + 1, last)
        return Range(
            start, end, self._with_comments(first) if starts_line else first, last, starts_line, certain
        )

    def _is_closed_block(self, node: Node, first: int, last: int) -> bool:
        """Whether, despite an error inside it, a node ends with a brace that lines up with its start."""
        while node.child_count:
            node = node.child(node.child_count - 1)
            if node.type == ";" and node.prev_sibling:
                node = node.prev_sibling
        if node.type != "}" or node.is_missing or self._indent(first) != self._indent(last):
            return False
        depth = 0
        braces = re.findall("[{}]", "".join(self._parsed.masked_lines[first : last + 1]))
        for brace in braces[:-1]:
            depth += 1 if brace == "{" else -1
            if depth <= 0:
                return False
        return depth == 1

    def _touches_error(self, first: Node, last: Node) -> bool:
        """Whether the parser skipped or made up code next to a definition. That code may be part of it."""
        if not self._parsed.root.has_error:
            return False
        before, after = first.prev_sibling, last.next_sibling
        while before and before.is_extra and not before.is_error:
            before = before.prev_sibling
        if before and self._parsed.row_at(before.end_byte) + 1 >= self._parsed.row_at(first.start_byte):
            while before.has_error and not before.is_error and before.child_count:
                before = before.child(before.child_count - 1)
            if before.is_error or before.is_missing:
                return True
        if not after or not (after.is_error or (first.parent and first.parent.is_error)):
            return False
        rows = self._parsed.row_at(first.start_byte), self._parsed.row_at(after.start_byte)
        return after.is_error or self._indent(rows[1]) > self._indent(rows[0])

    def _with_comments(self, row: int) -> int:
        """The first row of the comments that touch a row from above, short of those about the whole file."""
        parsed, indent = self._parsed, self._indent(row)
        while (above := self._comment_start.get(row - 1)) is not None and not self._has_code(above, row - 1):
            comment = parsed.source[parsed.offsets[above] : parsed.offsets[row]].decode(errors="replace")
            ends_body_above = len(comment) - len(comment.lstrip()) > indent
            if ends_body_above or any(map(is_file_directive, comment.split("\n"))):
                break
            row = above
        return row

    def _last_row(self, start: int, end: int) -> int:
        """Some grammars count the line break as part of a comment."""
        return self._parsed.row_at(max(end - 1, start))

    def _has_code(self, first: int, last: int) -> bool:
        return bool(self._code[self._parsed.offsets[first] : self._parsed.offsets[last + 1]].strip())

    def _indent(self, row: int) -> int:
        start = self._parsed.offsets[row]
        match = _INDENT.match(self._parsed.source, start)
        return match.end() - start if match else 0

    def _skip(self, spaces: re.Pattern[bytes], offset: int) -> int:
        match = spaces.match(self._code, offset)
        return match.end() if match else offset
