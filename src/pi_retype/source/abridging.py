"""Outlines only the parts of a long file that hold certain lines, in time proportional to those parts.

The result only labels a search's hits. A change always outlines the whole file.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from pi_retype.source.outline import Definition, outline
from pi_retype.source.outline.syntax import PYTHON, Syntax, syntax_of

_SHORT = 3000
"""A piece of fewer characters is not worth splitting."""
_STATEMENT = r"(?=[A-Za-z_@]|#\[|# |/[/*])(?!(?:else|elif|except|finally|where|case)\b|\w+:\s)"


def outline_near(path: str, text: str, offsets: Sequence[int]) -> list[Definition]:
    """An outline that may lack the definitions that hold none of the sorted offsets."""
    syntax = syntax_of(path, text)
    if not syntax.braces and syntax is not PYTHON:
        return outline(path, text)
    kept, numbers = [], [0]
    position, line = 0, 1
    for start, end in _pieces(text, syntax, offsets, range(len(text)), ""):
        line += text.count("\n", position, start)
        position = start
        kept.append(text[start:end])
        numbers += range(line, line + kept[-1].count("\n") + (end == len(text)))
    return [
        replace(d, start=numbers[d.start], line=numbers[d.line], end=numbers[d.end])
        for d in outline(path, "".join(kept).removesuffix("\n"))
    ]


def _pieces(
    text: str, syntax: Syntax, offsets: Sequence[int], within: range, indent: str
) -> Iterator[tuple[int, int]]:
    """The statements at an indentation that hold an offset. Of a long class, only such members."""

    def holds(start: int, end: int) -> bool:
        return bisect_left(offsets, start) < bisect_left(offsets, end)

    edges = [within.start, *_boundaries(text, syntax, within.start, within.stop, indent), within.stop]
    opening = offsets[bisect_left(offsets, edges[0]) : bisect_left(offsets, edges[1])]
    if indent and any(text[at : at + 1].strip() for at in opening):  # a hit in a header wants all the members
        yield within.start, within.stop
        return
    for start, end in pairwise(edges):
        is_frame = indent and (start == edges[0] or end == edges[-1])  # the parent starts or ends in it
        if not is_frame and not holds(start, end):
            continue
        if not indent and end - start > _SHORT and (inner := _member_indent(text, start, end)):
            yield from _pieces(text, syntax, offsets, range(start, end), inner)
        else:
            yield start, end


def _member_indent(text: str, start: int, end: int) -> str:
    indents = re.compile(rf"\n\r?\n([ \t]+){_STATEMENT}").findall(text, start, end)
    return min(indents, key=len, default="")


def _boundaries(text: str, syntax: Syntax, start: int, end: int, indent: str) -> Iterator[int]:
    """Where a statement starts at an indentation, after a blank line and outside strings and comments.

    Counting stands in for lexing. A stray brace or quote only hides the boundaries after it.
    """
    quotes = ('"""', "'''") if syntax is PYTHON else ('"""', "`")
    odd, depth, comments = [0, 0], 0, 0
    for match in re.compile(rf"\n\r?\n(?={indent}{_STATEMENT})").finditer(text, start, end):
        piece, start = text[start : match.end()], match.end()
        odd = [(count + piece.count(quote)) % 2 for count, quote in zip(odd, quotes, strict=True)]
        if syntax.braces:
            piece = re.sub(r"""'[{}]'|"[{}]"|//.*""", "", piece)
            depth += piece.count("{") - piece.count("}")
            comments = max(comments + piece.count("/*") - piece.count("*/"), 0)
        if not any(odd) and not comments and depth == (syntax.braces and bool(indent)):
            yield start
