"""Explains why a piece of text does not match a file exactly once, so that the next attempt does."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from pi_retype.source.file import BOM, SourceFile
from pi_retype.source.outline import span

_MAX_LISTED = 8
_MAX_QUOTED_LINES = 30
_MAX_QUOTED_WIDTH = 400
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
        places = ", ".join(map(file.locate, lines[:_MAX_LISTED]))
        return f"It matches {len(starts)} times, at {'lines' if len(lines) > 1 else 'line'} {places}{more}."
    wanted = _normal(old_text).strip("\n").split("\n")
    nearest = _nearest(file.lines, wanted)
    return _quote(file, *nearest, wanted) if nearest else "Nothing like it is in the file."


def _words(line: str) -> set[str]:
    """A line's words, and the line itself without its spaces."""
    words = re.findall(r"\w+", line)
    return {*words, *map(" ".join, pairwise(words)), "".join(line.split())} - {""}


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> tuple[int, int] | None:
    """Each rare word votes for where the text would start. The likeliest starts are then compared closely."""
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
    spans = [_align(lines, wanted, start) for start, _ in votes.most_common(5)]
    likeness = {span: _likeness(lines[span[0] - 1 : span[1]], wanted) for span in spans}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= 0.4 else None


def _align(lines: Sequence[str], wanted: Sequence[str], start: int) -> tuple[int, int]:
    """The lines that stand for the wanted ones near a row, though some were added or left out."""
    low = max(start - 5, 0)
    window = [line.strip() for line in lines[low : start + len(wanted) + 5]]
    matcher = SequenceMatcher(None, window, [line.strip() for line in wanted])
    blocks = [
        b for b in matcher.get_matching_blocks() if re.search(r"\w", "".join(window[b.a : b.a + b.size]))
    ]
    if len(wanted) == 1 or not blocks:
        return start + 1, min(start + len(wanted), len(lines))
    first, last = blocks[0], blocks[-1]
    return max(low + first.a - first.b, 0) + 1, min(low + last.a + len(wanted) - last.b, len(lines))


def _likeness(lines: Sequence[str], wanted: Sequence[str]) -> float:
    """The share of the wanted text's words, by length, that the lines have."""
    theirs, ours = (Counter(re.findall(r"\w+", "\n".join(text))) for text in (lines, wanted))
    shared, total = (sum(map(len, words.elements())) for words in (theirs & ours, ours))
    return shared / total if total else 1


def _quote(file: SourceFile, start: int, end: int, wanted: Sequence[str]) -> str:
    lines = file.lines[start - 1 : end]
    spacing = "".join("".join(wanted).split()) in "".join("".join(lines).split())
    lead = "Only whitespace differs from" if spacing else "The nearest text is"
    if len(lines) > _MAX_QUOTED_LINES:
        same = next((n for n, pair in enumerate(zip(lines, wanted, strict=False)) if pair[0] != pair[1]), 0)
        lead = f"It is nearest to lines {span(start, end)}, and first differs in"
        start += max(same - 2, 0)
        end = min(start + _MAX_QUOTED_LINES // 2, end)
    where = f"lines {start}-{end}" if end > start else f"line {start}"
    if definition := file.around(start):
        where += f" (in {definition.label})"
    return "\n".join([f"{lead} {where}:", *(_clip(line, wanted) for line in file.lines[start - 1 : end])])


def _clip(line: str, wanted: Sequence[str]) -> str:
    """Of a very long line, the part around the wanted text's longest word."""
    width = _MAX_QUOTED_WIDTH + max(map(len, wanted))
    if len(line) <= width:
        return line
    word = max(re.findall(r"\w+", "\n".join(wanted)), key=lambda word: len(word) * (word in line), default="")
    start = max(line.find(word) - width // 2, 0)
    return f"…{line[start : start + width]}…"
