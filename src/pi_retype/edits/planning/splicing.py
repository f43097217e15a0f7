"""Puts new lines into a file. Every other byte stays: line endings, a BOM, the lack of a last newline."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pi_retype.runs.change import Change, lines_with_ends
from pi_retype.source.file import BOM, SourceFile
from pi_retype.source.outline import Definition


class Splice(NamedTuple):
    """New lines in place of those from `start` to `end`. With an `end` of `start - 1`, they are inserted."""

    start: int
    end: int
    lines: Sequence[str] = ()


def lines_of(text: str) -> list[str]:
    return text.removeprefix(BOM).replace("\r\n", "\n").removesuffix("\n").split("\n")


def filled_rows(lines: Sequence[str]) -> range:
    """The indexes from the first line that is not blank to the last."""
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return range(filled[0], filled[-1] + 1) if filled else range(0)


def without_blank_ends(lines: Sequence[str]) -> list[str]:
    return [lines[row] for row in filled_rows(lines)]


def spliced(file: SourceFile, *splices: Splice) -> Change:
    """The change that the splices make together. Those that remove lines may overlap."""
    text = file.text.removeprefix(BOM)
    is_unended = bool(text) and not text.endswith("\n")
    old = lines_with_ends(text + _newline(file, len(file.lines)) if is_unended else text)
    new, position = [file.text.removesuffix(text)], 0
    for start, end, lines in sorted(splices, key=lambda splice: splice[:2]):
        new += old[position : start - 1]
        new += [line + _newline(file, min(start, end)) for line in lines]
        position = max(position, end)
    after = "".join(new + old[position:])
    return Change(file.path, file.text, re.sub(r"\r?\n\Z", "", after) if is_unended else after)


def _newline(file: SourceFile, line: int) -> str:
    """The ending of a line, or of the nearest one that has an ending."""
    ended = len(file.lines) - (not file.text.endswith(("\n", "\r")))
    return "\r\n" if ended > 0 and file.lines[max(min(line, ended), 1) - 1].endswith("\r") else "\n"


def preview(file: SourceFile, *splices: Splice) -> SourceFile:
    """The file as it would be. New lines are parsed in their place, since a method needs its class."""
    return SourceFile(file.path, spliced(file, *splices).after or "")


def added_definitions(file: SourceFile, new: Splice) -> list[Definition]:
    """The outermost definitions of new lines, with the line numbers that they would have."""
    added = [d for d in preview(file, new).definitions if 0 <= d.line - new.start < len(new.lines)]
    return [d for d in added if d.depth == added[0].depth]


def with_ending(file: SourceFile, line: int, ending: str) -> Splice:
    """A line whose code has `ending` in place of any last comma. Its comment stays."""
    text, end = file.lines[line - 1].removesuffix("\r"), len(file.code[line - 1])
    return Splice(line, line, [text[:end].removesuffix(",") + ending + text[end:]])


def with_comma(file: SourceFile, lines: Sequence[str], wanted: bool) -> list[str]:
    """New lines for a file, with or without a comma after their last code."""
    text, result = SourceFile(file.path, "\n".join(lines)), list(lines)
    if last := filled_rows(text.code).stop:
        result[last - 1 : last] = with_ending(text, last, "," if wanted else "").lines
    return result


def opens_section_beside(file: SourceFile, section: Definition, lines: Sequence[str]) -> bool:
    """Whether lines open with a heading that would end the section, rather than start a part of it."""
    new = Splice(section.end + 1, section.end, lines)
    first = new.start + filled_rows(lines).start
    return any(d.start <= first and d.depth <= section.depth for d in added_definitions(file, new))
