"""A file's code, with its comments and strings masked and its brackets paired. Rows count from 0."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise

from pi_retype.source.outline.c_literals import without_rival_branches
from pi_retype.source.outline.literals import COMMENT, MARKUP, STRING, UNCLOSED
from pi_retype.source.outline.ruby_literals import ruby_blocks
from pi_retype.source.outline.syntax import RUBY, C, Syntax

_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_MAX_TYPE_STEPS = 200


class Structure:
    """`code` is as long as the text. A newline inside a string is masked too, since it ends no statement."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self.syntax, self.text = syntax, text
        self.lines = text.split("\n")
        self.offsets = [0, *accumulate([len(line) + 1 for line in self.lines])]
        self.indents = [len(line) - len(line.lstrip()) for line in self.lines]
        self._spans = syntax.scan(text + "\n")
        self.code = self._masked()
        self.rows = [self.code[start : end - 1].strip() for start, end in pairwise(self.offsets)]
        self.closer_of: dict[int, int] = {}
        """Offset to offset, also from Ruby's `def` and its kin to their `end`."""
        self.sound = UNCLOSED not in self.code and self._pair()
        """Whether every string and bracket is closed. If not, brackets are paired by their indentation."""
        if not self.sound:
            self._pair_by_indentation()
        elif syntax.braces:
            for opener in re.finditer(r"<(?![ =]\S|[^<>\n]*+>)", self.code):  # type arguments may take rows
                if (end := self.type_arguments_end(opener.start())) > opener.end():
                    self.closer_of[opener.start()] = end - 1
        self.last_closed = list(range(len(self.lines)))
        """For each row, the last on which something that it opens is closed."""
        self.first_opened = list(range(len(self.lines)))
        self._long_brackets = self._join(self.closer_of.items())
        self._join((start, end) for start, end, mask in self._spans if mask != COMMENT and mask != MARKUP)
        if syntax is RUBY and self.sound:
            self.sound = self._pair_words()

    def _masked(self) -> str:
        pieces: list[str] = []
        kept = 0
        for start, end, mask in self._spans:
            pieces += (self.text[kept:start], mask * (end - start))
            kept = end
        code = "".join([*pieces, self.text[kept:], "\n"])
        return without_rival_branches(self.text + "\n", self._spans, code) if self.syntax is C else code

    def row_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def start_of(self, row: int) -> int:
        """The offset of the row's first character of code."""
        return self.code.find(self.rows[row][:1], self.offsets[row])

    def starts_masked(self, row: int) -> bool:
        """Whether a row starts inside a comment or a string."""
        return row > 0 and self.code[self.offsets[row] - 1] != "\n"

    def code_row(self, row: int, step: int) -> int | None:
        """The nearest row with code below (`step` is 1) or above (-1)."""
        row += step
        while 0 <= row < len(self.rows):
            if self.rows[row]:
                return row
            row += step
        return None

    @cached_property
    def holders(self) -> list[int | None]:
        """For each row, the offset of the innermost bracket that is open where it starts."""
        holders: list[int | None] = []
        stack: list[int] = []
        waiting = sorted(self._long_brackets, reverse=True)
        for start in self.offsets:
            while waiting and waiting[-1] < start:
                stack.append(waiting.pop())
            while stack and self.closer_of[stack[-1]] < start:
                stack.pop()
            holders.append(stack[-1] if stack else None)
        return holders

    def comment_above(self, row: int) -> int | None:
        """The first row of a comment that ends on the row above, if it has its rows to itself."""
        if not row or self.rows[row - 1] or not self.lines[row - 1].strip():
            return None
        if self.lines[row - 1].lstrip().startswith("//") and not self.starts_masked(row - 1):
            return row - 1
        index = bisect_right(self._spans, (self.offsets[row] - 1,)) - 1
        if index < 0 or self._spans[index][1] <= self.offsets[row - 1]:
            return None
        first = self.row_at(self._spans[index][0])
        return None if self.rows[first] else first

    def type_arguments_end(self, start: int) -> int:
        """The offset after the `>` that closes a `<`, or after the `<` itself if it is an operator."""
        code, position, depth = self.code, start + 1, 1
        if code[position] in "=<" or code[start - 1 : start + 2] == " < ":
            return position
        if code.endswith(("<", "operator", "operator "), 0, start):
            return position
        search = re.compile(r"[=-]>|&&(?= )|\|\||[][(){}<>;]|\n\s*+(?![>,])").search
        for _ in range(_MAX_TYPE_STEPS):
            if not (stop := search(code, position, position + 5000)):
                break
            mark, position = stop[0], stop.end()
            if mark == "<" or mark == ">":
                depth += 1 if mark == "<" else -1
                if not depth:
                    return position
            elif stop.start() in self.closer_of:
                position = self.closer_of[stop.start()] + 1
            elif mark[0] == "\n":
                if (
                    self.indents[self.row_at(min(position, len(self.text)))]
                    <= self.indents[self.row_at(start)]
                ):
                    break
            elif mark not in ("=>", "->"):
                break
        return start + 1

    def _pair(self) -> bool:
        code, closer_of = self.code, self.closer_of
        stack: list[int] = []
        for match in re.finditer(self.syntax.brackets, code):
            if (opener := _OPENER_OF.get(match[0])) is None:
                stack.append(match.start())
            elif stack and code[stack[-1]] == opener:
                closer_of[stack.pop()] = match.start()
            else:
                return False
        return not stack

    def _pair_words(self) -> bool:
        stack: list[int] = []
        for offset, opens in ruby_blocks(self.code):
            if opens:
                stack.append(offset)
            elif stack:
                self.closer_of[stack.pop()] = offset
            else:
                return False
        return not stack

    def _pair_by_indentation(self) -> None:
        """In a file in mid-edit, a bracket is given up once a row stands further left than it may."""
        self.closer_of.clear()
        stack: list[tuple[str, int, int]] = []  # a bracket, its offset and the indentation that closes it
        for row, code in enumerate(self.rows):
            if not code:
                continue
            indent, start = self.indents[row], self.start_of(row)
            if code[0] not in (STRING, MARKUP) and not code.endswith(":"):
                while stack and stack[-1][2] > indent:
                    stack.pop()
                if stack and stack[-1][2] == indent and stack[-1][0] != "{" and code[0] not in ")]}{":
                    stack.pop()
            if row and re.match(r"(?:extends|implements|throws)\b|:", code):
                indent = min(indent, self.indents[row - 1])
            for match in re.finditer(self.syntax.brackets, code):
                if match[0] not in _OPENER_OF:
                    stack.append((match[0], start + match.start(), indent))
                elif stack and stack[-1][0] == _OPENER_OF[match[0]]:
                    if match.start() == 0 and match[0] == "}" and stack[-1][2] < indent:
                        continue
                    _, offset, anchor = stack.pop()
                    self.closer_of[offset] = start + match.start()
                    indent = min(indent, anchor)

    def _join(self, pairs: Iterable[tuple[int, int]]) -> list[int]:
        """Notes the rows that pairs of offsets hold together. Gives the starts of those that span rows."""
        find, starts = self.text.find, []
        for start, end in pairs:
            if find("\n", start, end) >= 0:
                first, last = self.row_at(start), self.row_at(end)
                self.last_closed[first] = max(self.last_closed[first], last)
                self.first_opened[last] = min(self.first_opened[last], first)
                starts.append(start)
        return starts

    @property
    def fault(self) -> str | None:
        """The first string, comment, tag or bracket that has no partner, as "line 3: cause"."""
        if self.sound:
            return None
        paired = {*self.closer_of, *self.closer_of.values()}
        lone = (m.start() for m in re.finditer(self.syntax.brackets, self.code) if m.start() not in paired)
        offset = self.code.index(UNCLOSED) if UNCLOSED in self.code else next(lone, None)
        if offset is None:
            return None
        mark = re.compile(r"<[\w.]*|/\*|\S|$").search(self.text, offset)
        cause = "closes nothing" if self.code[offset] in _OPENER_OF else "is never closed"
        return f"line {self.row_at(offset) + 1}: '{mark[0] if mark else ''}' {cause}"

    def header_end(self, row: int, *, into_block: bool = True) -> int:
        """The row on which the brackets that a row opens are closed, short of a block's if `into_block`."""
        while self.last_closed[row] > row:
            code = self.rows[row]
            if into_block and code.endswith("{") and not re.search(r"(?<!=> )[(=,:<]\s*\{$", code[-40:]):
                break
            row = self.last_closed[row]
        return row

    def body_opener(self, header: int, end: int) -> int:
        """The row that opens a class's body, which bases or bounds can push below its header."""
        row = self.header_end(header)
        while self.syntax.braces and row < end - 1 and "{" not in self.rows[row]:
            row = self.header_end(row + 1)
        return row
