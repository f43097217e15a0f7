"""Explains why a piece of text does not match a file exactly once, so that the next attempt does."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from pi_retype.source.file import BOM, SourceFile
from pi_retype.source.outline import span

_MAX_LISTED = 8
_MAX_QUOTED_LINES = 30
_MAX_QUOTED_WIDTH = 400
_MARGIN = 2
"""Lines quoted on each side of several, since the wanted text may have left some out."""
_COMMON = 200
"""A word on more lines than this says nothing about the place."""


def _normal(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def starting_lines(file_text: str, piece: str) -> list[int]:
    """The line on which each occurrence starts. Line endings do not matter, as in an edit."""
    text, piece = _normal(file_text), _normal(piece)
    lines, line, previous = [], 1, 0
    offset = text.find(piece)
    while offset >= 0:
        line += text.count("\n", previous, offset)
        lines.append(line)
        previous, offset = offset, text.find(piece, offset + 1)
    return lines


def explain_mismatch(file_text: str, old_text: str, path: str) -> str:
    """Where each duplicate is, or the nearest text; "" if it matches once. The path tells the language."""
    if not _normal(old_text):
        return "The text to match is empty."
    starts = starting_lines(file_text, old_text)
    if len(starts) == 1:
        return ""
    file = SourceFile(path, _normal(file_text))
    if starts:
        lines = list(dict.fromkeys(starts))
        more = ", …" if len(lines) > _MAX_LISTED else ""
        places = ", ".join(f"{line}{_holder(file, line)}" for line in lines[:_MAX_LISTED])
        return f"It matches {len(starts)} times, at {'lines' if len(lines) > 1 else 'line'} {places}{more}."
    wanted = _normal(old_text).strip("\n").split("\n")
    start = _nearest(file.lines, wanted)
    return _quote(file, start, wanted) if start else "Nothing like it is in the file."


def _holder(file: SourceFile, line: int) -> str:
    return f" (in {definition.label})" if (definition := file.around(line)) else ""


def _words(line: str) -> set[str]:
    """A line's words, and the line itself without its spaces."""
    words = re.findall(r"\w+", line)
    return {*words, *map(" ".join, pairwise(words)), "".join(line.split())} - {""}


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The line where the text would start. Each rare word votes for one, and the likeliest are compared."""
    sample = [(offset, _words(line[:_MAX_QUOTED_WIDTH])) for offset, line in enumerate(wanted[:_COMMON])]
    vocabulary = {word for _, words in sample for word in words}
    rows_of: defaultdict[str, list[int]] = defaultdict(list)
    for row, line in enumerate(lines):
        for word in _words(line) & vocabulary:
            rows_of[word].append(row)
    votes: Counter[int] = Counter()
    for offset, words in sample:
        for word in sorted(words):
            rows = rows_of[word]
            for row in rows[:_COMMON]:
                votes[max(row - offset, 0)] += _COMMON * _COMMON // len(rows)
    likeness = {row + 1: _likeness(lines[row : row + len(wanted)], wanted) for row, _ in votes.most_common(5)}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= 0.4 else None


def _likeness(lines: Sequence[str], wanted: Sequence[str]) -> float:
    """The share of the wanted text's words, by length, that the lines have."""
    theirs, ours = (Counter(re.findall(r"\w+", "\n".join(text))) for text in (lines, wanted))
    shared, total = (sum(map(len, words.elements())) for words in (theirs & ours, ours))
    return shared / total if total else 1


def _quote(file: SourceFile, start: int, wanted: Sequence[str]) -> str:
    lines = file.lines[start - 1 : start - 1 + len(wanted)]
    end, holder = start + len(lines) - 1, _holder(file, start)
    is_spacing = "".join("".join(wanted).split()) in "".join("".join(lines).split())
    lead = "Only whitespace differs from" if is_spacing else "The nearest text is"
    if len(lines) > _MAX_QUOTED_LINES:
        same = next((n for n, pair in enumerate(zip(lines, wanted, strict=False)) if pair[0] != pair[1]), 0)
        lead = f"It is nearest to lines {span(start, end)}, and first differs in"
        start += max(same - _MARGIN, 0)
        end, holder = min(start + _MAX_QUOTED_LINES // 2, end), _holder(file, start)
    elif len(wanted) > 1 and not is_spacing:
        lead, start, end = (
            "The nearest text is in",
            max(start - _MARGIN, 1),
            min(end + _MARGIN, len(file.lines)),
        )
    where = f"lines {start}-{end}" if end > start else f"line {start}"
    return "\n".join(
        [f"{lead} {where}{holder}:", *(_clip(line, wanted) for line in file.lines[start - 1 : end])]
    )


def _clip(line: str, wanted: Sequence[str]) -> str:
    """Of a very long line, the part around the wanted text's longest word."""
    width = _MAX_QUOTED_WIDTH + max(map(len, wanted))
    if len(line) <= width:
        return line
    word = max(re.findall(r"\w+", "\n".join(wanted)), key=lambda word: len(word) * (word in line), default="")
    start = max(line.find(word) - width // 2, 0)
    return f"…{line[start : start + width]}…"
