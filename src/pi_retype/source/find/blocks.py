"""For a wide search: the block of code around each hit."""

import re
from collections.abc import Sequence

from pi_retype.source.file import SourceFile, extent
from pi_retype.source.find.hits import LINE_WIDTH, Found
from pi_retype.source.find.references import References
from pi_retype.source.outline import Definition
from pi_retype.source.passages import NumberedLine

_CLOSING = r"[])}{]|(?:else|elif|except|finally|end)\b"


def holder_of(file: SourceFile, line: int) -> Definition | None:
    """The definition around a line. A one-line field counts too, since it has uses of its own."""
    around = file.around(line)
    fields = (d for d in file.members(around) if d.line == line and d.kind == "value") if around else iter(())
    return next(fields, around)


def rows_in_blocks(
    found: Found, file: SourceFile, hits: Sequence[int], uses: References, size: int
) -> list[NumberedLine]:
    """As in grep, a colon follows the number of a hit, and a dash that of a line around it."""
    matching, rows = found.lines[file.path], {}
    for hit in hits:
        holder = holder_of(file, hit)
        heading = f"#{holder.label} {extent(holder)}{uses.get((file.path, holder), '')}" if holder else "#"
        rows[hit] = NumberedLine(hit, f"{hit}:{found.clipped(matching[hit])}", heading)
        for number in [*_block(file, hit, holder, size), *_opener(file, hit)]:
            if number not in matching:
                rows.setdefault(
                    number, NumberedLine(number, f"{number}-{file.lines[number - 1].rstrip()}", heading)
                )
    ordered = [rows[number] for number in sorted(rows)]
    first = next((index for index, row in enumerate(ordered) if row.heading != "#"), len(ordered))
    return [row._replace(heading="") for row in ordered[:first]] + ordered[first:]


def _block(file: SourceFile, line: int, holder: Definition | None, size: int) -> range:
    """The largest block around a line, by indentation and within its definition, that has at most `size`."""
    if holder and holder.certain and file.size(holder.start, holder.end) <= size:
        return range(holder.start, holder.end + 1)
    first, last = (holder.start, holder.end) if holder else (1, len(file.lines))
    best, start = range(0), line
    while first <= start <= line <= last and file.size(start, line) <= size:
        depth, end = len(file.indent(start)), start
        while (below := file.text_below(end)) and below <= last and _continues(file, below, depth):
            end = below
            if file.size(start, end) > size:
                return best
        best = range(start, end + 1)
        if not depth:
            break
        while start and len(file.indent(start)) >= depth and file.size(start, line) <= size:
            start = file.text_above(start)
    return best


def _opener(file: SourceFile, line: int) -> list[int]:
    """The line above, if it opens the call or the block of which a line is the start."""
    above = file.text_above(line) if line <= len(file.lines) else 0
    if not above or file.size(above, above) > LINE_WIDTH or file.around(above) != file.around(line):
        return []
    return [above] if len(file.indent(above)) < len(file.indent(line)) else []


def _continues(file: SourceFile, line: int, depth: int) -> bool:
    """Whether a line is still part of a statement whose first line is indented by `depth`."""
    own, text = len(file.indent(line)), file.lines[line - 1].lstrip()
    return own > depth or (own == depth and bool(re.match(_CLOSING, text)))
