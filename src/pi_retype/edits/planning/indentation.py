"""Indents new lines to fit a file. The insides of their strings stay as they are, except docstrings."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pi_retype.edits.planning.code import is_program, rows_in_strings
from pi_retype.source.file import SourceFile, indent_of


def first_indent(lines: Sequence[str]) -> str:
    return indent_of(next((line for line in lines if line.strip()), ""))


def least_indent(file: SourceFile, at: int, lines: Sequence[str]) -> str:
    """The least indentation of lines that stand, or will stand, after line `at`."""
    return min((indent_of(lines[row]) for row in _movable(file, at, lines)), key=len, default="")


def indented(
    file: SourceFile, at: int, lines: Sequence[str], indent: str, base: str | None = None
) -> list[str]:
    """Lines to go after line `at`, moved from `base` to `indent`. `base` defaults to the first line's."""
    rows, moved = _movable(file, at, lines), list(lines)
    movable = [lines[row] for row in rows]
    base = first_indent(movable) if base is None else base
    ours, theirs = _step(movable), _step(file.lines)
    converts = is_program(file) and ours and theirs and ("\t" in ours) != ("\t" in theirs)
    for row in rows:
        if lines[row].startswith(base):  # else it is a label, a directive or a comment, left where it is
            inner = indent_of(lines[row])[len(base) :]
            moved[row] = indent + (inner.replace(ours, theirs) if converts else inner) + lines[row].lstrip()
    return moved


def _movable(file: SourceFile, at: int, lines: Sequence[str]) -> list[int]:
    fixed = rows_in_strings(file, [*file.lines[:at], *lines], docstrings=False)
    fixed |= {at + row for row, line in enumerate(lines) if line.startswith(("=begin", "=end"))}  # Ruby's
    return [row for row, line in enumerate(lines) if line.strip() and at + row not in fixed]


def _step(lines: Sequence[str]) -> str:
    """The commonest step from one level of indentation to the next."""
    indents = [indent_of(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b != a and b.startswith(a))
    return steps.most_common(1)[0][0] if steps else ""
