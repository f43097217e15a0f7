"""The blank lines around what is inserted or removed, so that definitions keep their usual distance."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from pi_retype.edits.planning.code import (
    lacks_parser,
    language,
    leads_into_definition,
    opens_with_definition,
    rows_in_strings,
)
from pi_retype.edits.planning.indentation import first_indent
from pi_retype.edits.planning.splicing import without_blank_ends
from pi_retype.source.file import SourceFile


def spaced(file: SourceFile, at: int, lines: list[str]) -> tuple[int, list[str]]:
    """The line after which new lines go, and the lines with the blank ones around them."""
    added, indent = opens_with_definition(file, at, lines), first_indent(lines)
    above, below = file.text_above(at + 1), file.text_below(at)
    blocks = [
        d for d in file.definitions if d.kind in ("function", "class") and file.indent(d.line) == indent
    ]
    # Any text keeps its distance from a block that it touches, unless it decorates or describes that block.
    gap_above = added or any(d.end == at for d in blocks)
    touches_below = any(d.start == at + 1 for d in blocks)
    gap_below = added or (touches_below and not leads_into_definition(file, at, lines))
    if (not gap_above and not gap_below) or at in rows_in_strings(file):
        return at, lines
    lines = without_blank_ends(lines)
    gap = _usual_gap(file, indent)
    is_first = not above or len(file.indent(above)) < len(indent)
    is_last = not below or len(file.indent(below)) < len(indent)
    if gap_above:
        at = above
        lines = [""] * (0 if is_first else gap) + lines
    return at, lines + [""] * (gap - (below - at - 1) if gap_below and not is_last else 0)


def _usual_gap(file: SourceFile, indent: str) -> int:
    """The commonest number of blank lines before a definition at this indentation."""
    gaps: Counter[int] = Counter()
    for definition in file.definitions[1:]:
        if definition.kind != "value" and file.indent(definition.line) == indent:
            above = file.text_above(definition.start)
            if len(file.indent(above)) >= len(indent):  # else it is the first of its block
                gaps[definition.start - 1 - above] += 1
    default = 2 if language(file) == "python" and not indent else 1
    return gaps.most_common(1)[0][0] if gaps else default


def spare_blank_lines(file: SourceFile, gone: Set[int]) -> Iterator[int]:
    """The blank lines that go with the removed ones, so that one gap is left where there were two."""
    if lacks_parser(file):  # any of them may be part of a string
        return
    in_strings, is_yaml = rows_in_strings(file), language(file) == "yaml"

    def is_spacing(number: int) -> bool:
        if file.lines[number - 1].strip() or number - 1 in in_strings:
            return False
        key = file.around(number) if is_yaml else None
        return not key or bool(file.members(key))  # else the line is part of a YAML string

    for is_gap, numbers in groupby(range(1, len(file.lines) + 1), lambda n: n in gone or is_spacing(n)):
        gap = list(numbers)
        if is_gap and any(number in gone and file.lines[number - 1].strip() for number in gap):
            yield from set(gap).difference(_kept(file, gap, gone))


def _kept(file: SourceFile, gap: Sequence[int], gone: Set[int]) -> Sequence[int]:
    """Of the blank lines above and below what goes, those that the new neighbours should have."""
    if gap[0] == 1 or gap[-1] == len(file.lines):
        return []
    removed = [number for number in gap if number in gone]
    above, below = range(gap[0], removed[0]), range(removed[-1] + 1, gap[-1] + 1)
    depth = next(len(file.indent(number)) for number in removed if file.lines[number - 1].strip())
    if len(file.indent(gap[-1] + 1)) < depth:  # the end of a block
        return below
    if len(file.indent(gap[0] - 1)) < depth:  # the start of one
        return above
    return max(above, below, key=len)
