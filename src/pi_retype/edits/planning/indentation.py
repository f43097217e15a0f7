"""Indents new lines to fit a file. The insides of their strings stay as they are, except docstrings."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pi_retype.edits.planning.code import lacks_parser, preview, rows_in_strings
from pi_retype.source.file import SourceFile, indent_of
from pi_retype.source.outline.grammars import is_program
from pi_retype.tools import ToolError


def first_indent(lines: Sequence[str]) -> str:
    return indent_of(next((line for line in lines if line.strip()), ""))


def least_indent(file: SourceFile, replaced: range, lines: Sequence[str]) -> str:
    """The least indentation of lines that stand, or will stand, in place of some rows."""
    return min((indent_of(lines[row]) for row in _movable(file, replaced, lines)), key=len, default="")


def indented(
    file: SourceFile, replaced: range, lines: Sequence[str], indent: str, base: str | None = None
) -> list[str]:
    """Lines to replace some rows, moved from `base` to `indent`. `base` defaults to the first line's."""
    rows, moved = _movable(file, replaced, lines), list(lines)
    movable = [lines[row] for row in rows]
    base = first_indent(movable) if base is None else base
    ours, theirs = _step(movable), _step(file.lines)
    converts = is_program(file.path, file.text) and ours and theirs and ("\t" in ours) != ("\t" in theirs)
    for row in rows:
        if lines[row].startswith(base):  # else it is a label, a directive or a comment, left where it is
            inner = indent_of(lines[row])[len(base) :]
            moved[row] = indent + (inner.replace(ours, theirs) if converts else inner) + lines[row].lstrip()
    if moved[1:] != list(lines[1:]) and re.search(r"[\"'`]|<<", "".join(lines)) and lacks_parser(file):
        raise ToolError("Without a parser, indenting the text might change a string. Indent it yourself.")
    return moved


def _movable(file: SourceFile, replaced: range, lines: Sequence[str]) -> list[int]:
    in_strings = rows_in_strings(preview(file, replaced, lines), docstrings=False)
    return [
        row
        for row, line in enumerate(lines)
        # Ruby's block comments must start their lines.
        if line.strip() and replaced.start + row not in in_strings and not line.startswith(("=begin", "=end"))
    ]


def _step(lines: Sequence[str]) -> str:
    """The commonest step from one level of indentation to the next."""
    indents = [indent_of(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b != a and b.startswith(a))
    return steps.most_common(1)[0][0] if steps else ""
