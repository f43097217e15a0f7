"""Indents new lines to fit a file. The insides of their strings stay as they are, except docstrings."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pi_retype.edits.planning.splicing import Splice, preview
from pi_retype.source.file import SourceFile, indent_of
from pi_retype.source.outline.grammars import is_program
from pi_retype.tools import ToolError


def first_indent(lines: Sequence[str]) -> str:
    return indent_of(next((line for line in lines if line.strip()), ""))


def least_indent(file: SourceFile, new: Splice) -> str:
    return min(map(indent_of, _movable(file, new).values()), key=len, default="")


def indented(file: SourceFile, new: Splice, indent: str, base: str | None = None) -> Splice:
    """The splice with its lines moved from `base` to `indent`. `base` defaults to the first line's."""
    movable, moved = _movable(file, new), list(new.lines)
    base = first_indent([*movable.values()]) if base is None else base
    ours, theirs = _step([*movable.values()]), _step(file.lines)
    converts = is_program(file.path, file.text) and ours and theirs and ("\t" in ours) != ("\t" in theirs)
    for row, line in movable.items():
        if line.startswith(base):  # a line further left, such as a label or a directive, stays there
            inner = indent_of(line)[len(base) :]
            moved[row] = indent + (inner.replace(ours, theirs) if converts else inner) + line.lstrip()
    if moved[1:] != list(new.lines[1:]) and re.search(r"[\"'`]|<<", "".join(moved)) and file.lacks_parser:
        raise ToolError("Without a parser, indenting the text might change a string. Indent it yourself.")
    return new._replace(lines=moved)


def _movable(file: SourceFile, new: Splice) -> dict[int, str]:
    """By index, the new lines whose indentation may change. Ruby's block comments must start their lines."""
    in_strings = preview(file, new).lines_in_strings(docstrings=False)
    return {
        row: line
        for row, line in enumerate(new.lines)
        if line.strip() and new.start + row not in in_strings and not line.startswith(("=begin", "=end"))
    }


def _step(lines: Sequence[str]) -> str:
    """The commonest step from one level of indentation to the next."""
    indents = [indent_of(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b != a and b.startswith(a))
    return steps.most_common(1)[0][0] if steps else ""
