"""Which lines a definition takes, and whether they certainly hold all of it and no other code."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from pi_retype.source.outline.definition import is_file_directive
from pi_retype.source.outline.parsing import Parsed

if TYPE_CHECKING:
    from tree_sitter import Node

_SPACE = re.compile(rb"\s*")
_INDENT = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*")
_LINE_END = re.compile(rb"[ \t;,]*\r?$", re.MULTILINE)
_CONDITIONAL = re.compile(rb"\n[ \t]*#[ \t]*(if|el|endif)")


class Range(NamedTuple):
    """`start` and `end` are the offsets of the code. The rows, from `first` to `last`, add its comments."""

    start: int
    end: int
    first: int
    last: int
    starts_line: bool
    certain: bool
    in_list: bool


class Ranges:
    """Works out ranges in one file."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed, self._code, self._offsets = parsed, parsed.code, parsed.offsets
        self._wrappers, self._uncertain, self._lists = (
            {node.id for node in parsed.nodes(name)} for name in ("wrapper", "uncertain", "list")
        )
        self._decorator_before = {_skip(_SPACE, self._code, d.end_byte): d for d in parsed.nodes("decorator")}
        self._trailer_after = {parsed.row_at(node.start_byte - 1): node for node in parsed.nodes("trailer")}
        self._padded_ends = {
            node.start_byte + len((node.text or b"").rstrip()) for node in parsed.nodes("padded")
        }
        self._comment_start = {last: first for first, last in reversed(parsed.comment_ends.items())}

    def of(self, node: Node, last_node: Node | None = None) -> Range:
        """The range of a definition's node, which goes on to the end of `last_node` if there is one."""
        parsed, certain = self._parsed, node.id not in self._uncertain
        while (parent := node.parent) and parent.id in self._wrappers:
            node, certain = parent, certain and parent.id not in self._uncertain
        parts = [node, last_node or node]
        while (decorator := self._decorator_before.get(parts[0].start_byte)) and decorator != parts[0]:
            parts.insert(0, decorator)
        start = _skip(_SPACE, self._code, parts[0].start_byte)
        end = self._end(start, max(part.end_byte for part in parts))
        first, last = parsed.row_at(start), parsed.row_at(max(end - 1, start))
        starts_line = _skip(_INDENT, parsed.visible, self._offsets[first]) == start or (
            start - self._offsets[first] < 200 and not self._code[self._offsets[first] : start].strip()
        )
        line_end = _LINE_END.match(self._code, end - (self._code[end - 1 : end] == b"\n"))
        certain &= starts_line and bool(line_end) and self._conditionals_nest(start, end)
        if certain and parsed.root.has_error:
            is_intact = not any(part.has_error for part in parts) or self._is_closed(first, last)
            certain = is_intact and not self._touches_error(parts[0], parts[-1])
        top, bottom = self._comment_start.get(first, first), parsed.comment_ends.get(last, last)
        certain &= not self._has_code(top, first - 1) and not self._has_code(last + 1, bottom)
        if starts_line:
            while (macro := self._ignored_code(top - 1)) and parsed.grammar.matches("modifiers", macro):
                top -= 1
            certain &= not macro  # an unknown macro above may or may not belong to the definition
            top = self._with_comments(top)
        in_list = bool(parent and parent.id in self._lists) or bool(line_end and b"," in line_end[0])
        return Range(start, end, top, bottom, starts_line, certain, in_list)

    def _end(self, start: int, end: int) -> int:
        """Where a node's code ends: before its last comments, and after its heredocs."""
        code = self._code[start:end].rstrip()
        if code.endswith(b"\n;") and not _LINE_END.match(self._code, end):  # as in `;[a, b] = [b, a]`
            code = code[:-1].rstrip()
        end = start + len(code)
        while (trailer := self._trailer_after.get(self._parsed.row_at(end))) and trailer.end_byte > end:
            end = min(trailer.end_byte, len(self._code))
        if end in self._padded_ends:
            next_row = self._parsed.row_at(_skip(_SPACE, self._parsed.source, end))
            end = max(end, self._offsets[next_row])
        return end

    def _conditionals_nest(self, start: int, end: int) -> bool:
        """Whether a stretch of code holds the whole of each `#if` that it has a part of."""
        depth = 0
        for word in _CONDITIONAL.findall(self._code, start, end):
            if not depth and word != b"if":
                return False
            depth += (word == b"if") - (word == b"endif")
        return not depth

    def _is_closed(self, first: int, last: int) -> bool:
        """Whether, despite an error inside it, code is one block whose last brace lines up with its start."""
        code = self._parsed.skeleton[self._offsets[first] : self._offsets[last + 1]]
        if not code.rstrip(b" \t\r\n;,)").endswith(b"}") or self._indent(first) != self._indent(last):
            return False
        depth = 0
        for brace in re.findall(b"[{}]", code)[:-1]:
            depth += 1 if brace == b"{" else -1
            if depth <= 0:
                return False
        return depth == 1

    def _touches_error(self, first: Node, last: Node) -> bool:
        """Whether the parser skipped or made up code next to a definition. That code may be part of it."""
        row_at, before, after = self._parsed.row_at, first.prev_sibling, last.next_sibling
        while before and before.is_extra and not before.is_error:
            before = before.prev_sibling
        if before and row_at(before.end_byte) + 1 >= row_at(first.start_byte):
            while before.has_error and not before.is_error and before.child_count:
                before = before.child(before.child_count - 1)
            if before.is_error or before.is_missing:
                return True
        if not after or not (after.has_error or (first.parent and first.parent.is_error)):
            return False
        is_deeper = self._indent(row_at(after.start_byte)) > self._indent(row_at(first.start_byte))
        return after.is_error or is_deeper

    def _with_comments(self, row: int) -> int:
        """The first row of the comments that touch a row from above, short of those about the whole file."""
        indent = self._indent(row)
        while (above := self._comment_start.get(row - 1)) is not None and not self._has_code(above, row - 1):
            comment = self._parsed.source[self._offsets[above] : self._offsets[row]].decode(errors="replace")
            is_in_body_above = self._indent(above) > indent
            if is_in_body_above or any(map(is_file_directive, comment.split("\n"))):
                break
            row = above
        return row

    def _ignored_code(self, row: int) -> str:
        """A row's code if the parser did not see it, unless it is a directive or a finished statement."""
        if row < 0 or not self._parsed.ignored:
            return ""
        line = slice(self._offsets[row], self._offsets[row + 1])
        code = self._code[line].strip()
        is_ignored = re.match(rb"\w", code) and not self._parsed.visible[line].lstrip().startswith(code[:1])
        return code.decode(errors="replace") if is_ignored and not code.endswith((b";", b"}")) else ""

    def _has_code(self, first: int, last: int) -> bool:
        return bool(self._code[self._offsets[first] : self._offsets[last + 1]].strip())

    def _indent(self, row: int) -> int:
        return _skip(_INDENT, self._parsed.source, self._offsets[row]) - self._offsets[row]


def _skip(spaces: re.Pattern[bytes], text: bytes, offset: int) -> int:
    match = spaces.match(text, offset)
    return match.end() if match else offset
