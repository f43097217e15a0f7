"""Parses one answer of Pi's `grep`, `find` or `ls`. Its paths are relative to the folder searched."""

import re
from dataclasses import dataclass

from pi_retype.tools.pi.answer import Answer
from pi_retype.tools.ripgrep import GrepLine

_EMPTY = ("", "No matches found", "No files found matching pattern", "(empty directory)")
_NOTICE = re.compile(r"\n\n\[[^\n]*(?:limit reached|lines truncated)[^\n]*\]\Z")
_HIT = re.compile(r"(.+?)(:)(\d+): (.*)", re.DOTALL)
_HIT_OR_CONTEXT = re.compile(r"(.+?)([:-])(\d+)\2 (.*)", re.DOTALL)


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

    def lines(self, *, has_context: bool = False) -> list[GrepLine]:
        matches = map((_HIT_OR_CONTEXT if has_context else _HIT).fullmatch, self.rows)
        return [GrepLine(match[1], int(match[3]), match[4], match[2] == ":") for match in matches if match]


def page_of(answer: Answer) -> Page:
    text = answer.unless_error().text
    found = _NOTICE.search(text)
    notice = found[0] if found else ""
    rows = [] if text in _EMPTY else text.removesuffix(notice).split("\n")
    at_limit, overflows = bool(re.search(r"\d \w+ limit reached", notice)), "KB limit reached" in notice
    total = (answer.details.get("truncation") or {}).get("totalLines", len(rows))
    return Page(rows, at_limit, overflows, total)
