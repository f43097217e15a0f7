"""The blank lines around what is inserted or removed, so that definitions keep their usual distance."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from pi_retype.edits.planning.indentation import first_indent
from pi_retype.edits.planning.splicing import Splice, filled_rows, preview
from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition


def spaced(file: SourceFile, new: Splice, *others: Splice) -> Splice:
    """The insertion with the usual gap at each of its ends where a definition would start or end."""
    rows, indent = filled_rows(new.lines), first_indent(new.lines)
    lines = new.lines[rows.start : rows.stop]
    # In Markdown, a line that touches an underlined heading would become part of it.
    margin = [""] if file.language == "markdown" else []
    changed = preview(file, new._replace(lines=[*margin, *lines, *margin]), *others)
    blocks = [d for d in changed.definitions if d.kind != "value" and changed.indent(d.line) == indent]

    def blanks(upper: int, neighbour: int, present: int, written: Sequence[str]) -> Sequence[str]:
        """The blank lines to put below line `upper` of the changed file, which has `present` already."""
        block = next((d for d in blocks if d.end == upper or d.start == upper + len(margin) + 1), None)
        if not block:
            return written
        is_sibling = neighbour and len(file.indent(neighbour)) >= len(indent)
        return [""] * (_usual_gap(file, block, indent) - present if is_sibling else 0)

    above, below = file.text_above(new.start), file.text_below(new.end)
    leading = blanks(new.end, above, new.end - above, new.lines[: rows.start])
    trailing = blanks(new.end + len(margin) + len(lines), below, below - new.start, new.lines[rows.stop :])
    return new._replace(lines=[*leading, *lines, *trailing])


def _usual_gap(file: SourceFile, block: Definition, indent: str) -> int:
    """The commonest number of blank lines before the definitions at this indentation, or a key's siblings."""
    gaps: Counter[int] = Counter()
    for definition in file.definitions[1:]:
        is_alike = definition.owners == block.owners if block.kind == "key" else definition.kind != "value"
        if is_alike and file.indent(definition.line) == indent:
            above = file.text_above(definition.start)
            if len(file.indent(above)) >= len(indent):  # a block's first definition does not count
                gaps[definition.start - 1 - above] += 1
    if block.kind == "key":
        return min(gaps, default=0)
    return max(gaps, key=gaps.__getitem__, default=2 if file.language == "python" and not indent else 1)


def spare_blank_lines(file: SourceFile, gone: Set[int]) -> Iterator[int]:
    """The blank lines that go with the removed ones, so that one gap is left where there were two."""
    if file.lacks_parser:  # any blank line may then be part of a string
        return
    in_strings, is_yaml = file.lines_in_strings(), file.language == "yaml"

    def is_spacing(number: int) -> bool:
        if file.lines[number - 1].strip() or number in in_strings:
            return False
        key = file.around(number) if is_yaml else None
        return not key or bool(file.members(key))  # a blank line in a key without members is in a string

    for is_gap, numbers in groupby(range(1, len(file.lines) + 1), lambda n: n in gone or is_spacing(n)):
        gap = list(numbers)
        if is_gap and any(number in gone and file.lines[number - 1].strip() for number in gap):
            yield from set(gap).difference(_kept(file, gap, gone))


def _kept(file: SourceFile, gap: Sequence[int], gone: Set[int]) -> Sequence[int]:
    """Of the blank lines above and below the removed lines, those that the new neighbours should have."""
    if gap[0] == 1 or gap[-1] == len(file.lines):
        return []
    removed = [number for number in gap if number in gone]
    above, below = range(gap[0], removed[0]), range(removed[-1] + 1, gap[-1] + 1)
    depth = next(len(file.indent(number)) for number in removed if file.lines[number - 1].strip())
    if len(file.indent(gap[-1] + 1)) < depth:  # the end of a block
        return below
    if len(file.indent(gap[0] - 1)) < depth:  # the start of a block
        return above
    return max(above, below, key=len)
