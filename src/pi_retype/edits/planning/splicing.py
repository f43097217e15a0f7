"""Puts new text into a file. Every other byte stays: line endings, a BOM, the lack of a last newline."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pi_retype.runs.change import Change
from pi_retype.source.file import BOM, SourceFile


@dataclass(frozen=True, order=True)
class Splice:
    """Text in place of the characters from `start` up to `end`, which are counted as `SourceFile.offsets`."""

    start: int
    end: int
    text: str = ""


def lines_of(text: str) -> list[str]:
    return text.removeprefix(BOM).replace("\r\n", "\n").removesuffix("\n").split("\n")


def without_blank_ends(lines: Sequence[str]) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return list(lines[filled[0] : filled[-1] + 1])


def newline_at(file: SourceFile, line: int) -> str:
    """The ending of a line, or of the nearest one that has an ending."""
    ended = len(file.lines) - (not file.text.endswith(("\n", "\r")))
    return "\r\n" if ended > 0 and file.lines[max(min(line, ended), 1) - 1].endswith("\r") else "\n"


def line_splice(file: SourceFile, start: int, end: int, lines: Sequence[str] = ()) -> Splice:
    """Lines in place of those from `start` to `end`. With an `end` of `start - 1`, they are inserted."""
    newline = newline_at(file, min(start, end))
    return Splice(file.offsets[start - 1], file.offsets[end], "".join(line + newline for line in lines))


def spliced(file: SourceFile, splices: Iterable[Splice]) -> Change:
    """The change that the splices make together. Those that remove text may overlap."""
    old = file.text.removeprefix(BOM)
    is_unended = bool(old) and not old.endswith("\n")
    pieces, position = [file.text.removesuffix(old)], 0
    for splice in sorted(splices):
        if is_unended and position <= len(old) < splice.start:
            pieces += [old[position:], newline_at(file, len(file.lines))]
        else:
            pieces.append(old[position : splice.start])
        pieces.append(splice.text)
        position = max(position, splice.end)
    new = "".join([*pieces, old[position:]])
    if is_unended and position > len(old):
        new = re.sub(r"\r?\n\Z", "", new)
    return Change(file.path, file.text, new)
