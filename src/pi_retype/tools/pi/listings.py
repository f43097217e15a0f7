"""Makes data of one answer of Pi's `grep`, `find` or `ls`. Paths are relative to the folder searched."""

import re
from dataclasses import dataclass

from pi_retype.tools.pi.answer import Answer

CUT_LINE = "... [truncated]"
_EMPTY = ("", "No matches found", "No files found matching pattern", "(empty directory)")
_NOTICE = re.compile(r"\n\n\[[^\n]*(?:limit reached|lines truncated)[^\n]*\]\Z")
_HIT = re.compile(r"(.+?)(:)(\d+): (.*)", re.DOTALL)
_HIT_OR_CONTEXT = re.compile(r"(.+?)([:-])(\d+)\2 (.*)", re.DOTALL)

ListedHits = dict[str, dict[int, str]]
"""The text of lines, by path and line number."""


@dataclass(frozen=True)
class ListedRow:
    path: str
    mark: str
    """`:` for a hit, and `-` for a line of context."""
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.path}{self.mark}{self.number}{self.mark} {self.text}"


@dataclass(frozen=True)
class Page:
    rows: list[str]
    at_limit: bool = False
    """Whether there are more rows than the caller's limit."""
    overflows: bool = False
    """Whether the rows within that limit did not fit into the answer."""
    total: int = 0
    """How many rows there are within the caller's limit."""

    @property
    def is_full(self) -> bool:
        return self.at_limit or self.overflows

    def lines(self, *, has_context: bool = False) -> list[ListedRow]:
        matches = map((_HIT_OR_CONTEXT if has_context else _HIT).fullmatch, self.rows)
        return [ListedRow(match[1], match[2], int(match[3]), match[4]) for match in matches if match]

    def hits(self, *, has_context: bool = False) -> ListedHits:
        found: ListedHits = {}
        for row in self.lines(has_context=has_context):
            if row.mark == ":":
                found.setdefault(row.path, {})[row.number] = row.text
        return found


def page_of(answer: Answer) -> Page:
    text = answer.unless_error().text
    found = _NOTICE.search(text)
    notice = found[0] if found else ""
    rows = [] if text in _EMPTY else text.removesuffix(notice).split("\n")
    at_limit, overflows = bool(re.search(r"\d \w+ limit reached", notice)), "KB limit reached" in notice
    total = (answer.details.get("truncation") or {}).get("totalLines", len(rows))
    return Page(rows, at_limit, overflows, total)


def is_cut(line: str) -> bool:
    # Pi cuts at 500 UTF-16 units, and a hook may have changed the length.
    return line.endswith(CUT_LINE) and len(line) > 250
