"""Where a statement starts and ends, judged from brackets and indentation alone. Rows count from 0."""

import re
from collections import Counter
from itertools import accumulate

from pi_retype.source.outline.syntax import STRING, Syntax

_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_LEAD_INS = ("@", "#[", "template<", "template <")


class Structure:
    """A file's masked code, with its brackets paired."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self.syntax = syntax
        self.lines = text.split("\n")
        self.code = syntax.mask(text)
        rows = self.code.split("\n")
        self._offsets = [0, *accumulate(len(row) + 1 for row in rows)]
        self.rows = [row.strip() for row in rows]
        self._columns = [len(row) - len(row.lstrip()) for row in rows]
        self.indents = [len(line) - len(line.lstrip()) for line in self.lines]
        self.closer_of: dict[int, int] = {}
        """Offset to offset. An opener that is never closed is absent."""
        self._last_closed = list(range(len(rows)))
        self._first_opened = list(range(len(rows)))
        counts = Counter(re.findall(r"[][(){}]", self.code))
        self._pair(balanced=all(counts[closer] == counts[opener] for closer, opener in _OPENER_OF.items()))
        self._reach = list(range(len(rows)))
        """The row up to which brackets and backslashes hold a row's statement open."""
        for row in reversed(range(len(rows) - 1)):
            joined = row + self.rows[row].endswith("\\")
            self._reach[row] = self._reach[max(self._last_closed[row], joined)]

    @property
    def fault(self) -> str | None:
        """The first bracket that has no partner."""
        paired = {*self.closer_of, *self.closer_of.values()}
        for match in re.finditer(r"[][(){}]", self.code):
            if match.start() not in paired:
                line = self.code.count("\n", 0, match.start()) + 1
                cause = "closes nothing" if match[0] in _OPENER_OF else "is never closed"
                return f"line {line}: '{match[0]}' {cause}"
        return None

    def start_of(self, row: int) -> int:
        """The offset of the row's first character of code."""
        return self._offsets[row] + self._columns[row]

    def _pair(self, *, balanced: bool) -> None:
        """Pairs the brackets. In a file in mid-edit they do not balance, and indentation overrules them."""
        stack: list[tuple[str, int, int, int]] = []
        for row, code in enumerate(self.rows):
            if not code:
                continue
            indent, start = self.indents[row], self.start_of(row)
            if not balanced and code[0] != STRING and not code.endswith(":"):
                while stack and stack[-1][3] > indent:
                    stack.pop()
                if stack and stack[-1][3] == indent and stack[-1][0] != "{" and code[0] not in ")]}{":
                    stack.pop()
            for match in re.finditer(r"[][(){}]", code):
                bracket = match[0]
                if bracket not in _OPENER_OF:
                    stack.append((bracket, start + match.start(), row, self._anchor(row, indent)))
                elif stack and stack[-1][0] == _OPENER_OF[bracket]:
                    if not balanced and match.start() == 0 and bracket == "}" and stack[-1][3] < indent:
                        continue
                    _, offset, opened, anchor = stack.pop()
                    self.closer_of[offset] = start + match.start()
                    self._last_closed[opened] = row
                    self._first_opened[row] = min(self._first_opened[row], opened)
                    indent = min(indent, anchor)

    def _anchor(self, row: int, indent: int) -> int:
        """The indentation at which a bracket opened on this row should close."""
        wrapped = row and re.match(r"(?:extends|implements|throws)\b|:", self.rows[row])
        return min(indent, self.indents[row - 1]) if wrapped else indent

    def last_row(self, first: int) -> int:
        """The last row of the statement that starts on `first`, with its block."""
        row = first
        while True:
            row = self._reach[row]
            code = self.rows[row]
            if self.syntax.braces and code.endswith((";", "}")) and not self._opens_next(row):
                return row
            following = self._next_code(row)
            if following is None:
                return row
            if self._ends_block(following, first):
                return following
            if not self._continues(following, first):
                return row
            row = following

    def header_end(self, row: int, *, into_block: bool = True) -> int:
        """The row on which the brackets that a row opens are closed, short of a block's if `into_block`."""
        while self._last_closed[row] > row:
            code = self.rows[row]
            opens_block = code.endswith("{") and not re.search(r"[(=,:<]\s*\{$", code[-40:])
            if into_block and opens_block:
                break
            row = self._last_closed[row]
        return row

    def body_opener(self, header: int, end: int) -> int:
        """The row that opens a class's body, which bases or bounds can push below its header."""
        rows = range(header, min(header + 20, end) if self.syntax.braces else header)
        return next((row for row in rows if "{" in self.rows[row]), self.header_end(header))

    def _next_code(self, row: int) -> int | None:
        return next((later for later in range(row + 1, len(self.rows)) if self.rows[later]), None)

    def _opens_next(self, row: int) -> bool:
        """Whether a closing brace was only part of a header, such as a type or an initializer."""
        following = self.rows[row + 1] if row + 1 < len(self.rows) else ""
        return self.rows[row].endswith("}") and bool(re.match(r"[{,|&?.]|:(?!:)", following))

    def _ends_block(self, row: int, first: int) -> bool:
        closes = not self.syntax.braces and re.match(r"end\b(?!\s*[=(:,])", self.rows[row])
        return bool(closes) and self.indents[row] == self.indents[first]

    def _continues(self, row: int, first: int) -> bool:
        code = self.rows[row]
        if self.indents[row] > self.indents[first] or self._inside_string(row):
            return True
        hanging = re.match(r"[{>]|:(?!:)|(?:where|rescue|ensure|requires)\b(?!\s*(?:=[^>]|\())|else$", code)
        return bool(hanging) and self.indents[row] == self.indents[first]

    def _inside_string(self, row: int) -> bool:
        if self._columns[row] or self.rows[row][0] != STRING:
            return False
        return not self.lines[row - 1].strip() or self.rows[row - 1].endswith(STRING)

    def first_row(self, header: int, floor: int) -> int:
        """The first row, from `floor` on, of the comments, decorators and type that lead into a header."""
        first = header
        while first > floor and self.lines[first - 1].strip():
            above = self._first_opened[first - 1]
            code = self.rows[above]
            if not code:
                if self._is_foreign(above, header):
                    break
            elif self.indents[above] != self.indents[header] or not self._leads_in(above, first - 1):
                break
            first = above
        return max(self._comment_start(first, header), floor)

    def _is_foreign(self, row: int, header: int) -> bool:
        """Whether a row without code is a directive, or the last comment of the block above."""
        line = self.lines[row]
        if self.syntax.braces:
            return line.startswith("#!") or (self.syntax.type_first and line.lstrip().startswith("#"))
        return line.startswith("#!") or len(line) - len(line.lstrip()) > self.indents[header]

    def _comment_start(self, first: int, header: int) -> int:
        """Goes on past blank lines inside a block comment."""
        lead = "\n".join(self.lines[first:header])
        if not self.syntax.braces or "*/" not in lead or "/*" in lead.partition("*/")[0]:
            return first
        while first and not self.rows[first - 1] and "/*" not in self.lines[first]:
            first -= 1
        return first

    def _leads_in(self, first: int, last: int) -> bool:
        if self.rows[last].endswith((";", "{", "}", ":", ",")):
            return False
        if self.rows[first].startswith(_LEAD_INS):
            return True
        return self.syntax.type_first and bool(re.fullmatch(r"\[.*\]|[\w\s:<>,*&]+", self.rows[first]))
