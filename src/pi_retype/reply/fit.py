"""Fits a tree of texts into a number of bytes: the largest parts shrink first, and each cut says so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pi_retype.languages import TYPESCRIPT, Language
from pi_retype.limits import format_size

MIN_SHARE = 320
"""A part is left out rather than cut shorter than this."""

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def valid_text(text: str) -> str:
    """Providers refuse a lone surrogate or a NUL, and would go on refusing it on every later turn."""
    if text.isascii() and "\0" not in text:
        return text
    return _NOT_TEXT.sub(lambda match: "␀" if match[0] == "\0" else "\ufffd", text)


class Outer(str):
    """An enclosing value's expression, used where the part's own would be too long or cannot be typed."""


@dataclass
class Text:
    text: str
    recall_code: str = ""
    """The expression with which a later stage gets the complete text."""
    label: str = ""
    ends_matter: bool = False
    """Keep more of the end than of the start, as suits a command's output."""
    verbatim: bool = True
    """Whether this is exactly the text that `recall_code` gives, so that a cut can name lines and offsets."""
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.text, self.label = valid_text(self.text), valid_text(self.label)
        self.size = len(self.label.encode()) + len(self.text.encode())


@dataclass
class Group:
    parts: Sequence["Text | Group"]
    separator: str = "\n"
    recall_code: str = ""
    label: str = ""
    in_order: bool = False
    """If parts must be left out, drop the last ones and not the largest."""
    left_out: int = 0
    """How many further parts were not even laid out, because they could never fit."""
    container: Literal["list", "object", ""] = ""
    """What `recall_code` gives, if the parts are its items."""
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.label = valid_text(self.label)
        joints = len(self.separator) * max(0, len(self.parts) - 1)
        self.size = len(self.label.encode()) + sum(part.size for part in self.parts) + joints
        self.size += (
            len(_more(self, self.left_out, len(self.parts), TYPESCRIPT).encode()) if self.left_out else 0
        )


Part = Text | Group


def fit(part: Part, budget: int, language: Language = TYPESCRIPT) -> str:
    """`part` as text of at most `budget` bytes. Each cut names the expression that gives what is missing."""
    text = _fit(part, budget, language)
    # `_fit` goes over the budget only if that is too small for a single notice.
    return text if part.size <= budget else text.encode()[: max(0, budget)].decode(errors="ignore")


def _fit(part: Part, budget: int, language: Language) -> str:
    """May exceed `budget` to keep a cut's notice complete. The enclosing part then becomes one notice."""
    available = budget - len(part.label.encode())
    text = part.label + (
        _fit_text(part, available, language)
        if isinstance(part, Text)
        else _fit_group(part, available, language)
    )
    if part.size <= budget or len(text.encode()) <= budget:
        return text
    notice = f"[cut {format_size(part.size)}{f': {part.recall_code}' if part.recall_code else ''}]"
    return part.label + notice if len(notice.encode()) <= available else notice


def _more(group: Group, count: int, first: int, language: Language) -> str:
    """The notice for `count` missing parts, of which the first has that index."""
    rest = group.recall_code
    if rest and group.container and not isinstance(rest, Outer):
        rest = language.slice(rest if group.container == "list" else language.entries(rest), first)
    return f"\n[{count} more cut{f': {rest}' if rest else ''}]"


def _fit_group(group: Group, budget: int, language: Language) -> str:
    parts, gap = group.parts, len(group.separator)
    floors = [min(part.size, MIN_SHARE) + gap for part in parts]
    kept = list(range(len(parts)))
    if group.left_out or (len(parts) > 1 and sum(floors) - gap > budget):
        budget -= len(_more(group, len(parts) + group.left_out, len(parts), language).encode())
        order = kept if group.in_order else sorted(kept, key=floors.__getitem__)
        kept, used = [], -gap
        for index in order:
            used += floors[index]
            if used > budget and kept:
                break
            kept.append(index)

    # From the smallest up, each part may take an equal share of what the smaller ones left.
    texts: dict[int, str] = {}
    available = budget - gap * (len(kept) - 1)
    for index in sorted(kept, key=lambda index: parts[index].size):
        share = available // (len(kept) - len(texts))
        texts[index] = _fit(parts[index], share, language)
        available -= len(texts[index].encode())
    missing = len(parts) - len(kept) + group.left_out
    first_missing = next(index for index in range(len(parts) + 1) if index not in texts)
    notice = _more(group, missing, first_missing, language) if missing else ""
    return group.separator.join(texts[index] for index in sorted(kept)) + notice


def _fit_text(part: Text, budget: int, language: Language) -> str:
    data = part.text.encode()
    if len(data) <= budget:
        return part.text

    def notice(start: int, end: int) -> bytes:
        first, last = data.count(b"\n", 0, start) + 1, data.count(b"\n", 0, end - 1) + 1
        lines = f"lines {first}-{last}, " if last > first and part.verbatim else ""
        missing = part.recall_code
        if missing and part.verbatim and not isinstance(missing, Outer):
            missing = language.slice(missing, *(language.length(data[:at].decode()) for at in (start, end)))
        return f"[cut {lines}{format_size(end - start)}{f': {missing}' if missing else ''}]".encode()

    available = max(0, budget - len(notice(0, len(data))) - 32)  # the final numbers may be longer
    head_end = _boundary(data, available // 3 if part.ends_matter else available * 3 // 4, forward=False)
    tail_start = _boundary(data, len(data) - (available - head_end), forward=True)
    head, tail = data[:head_end], data[tail_start:]
    before = b"" if not head or head.endswith(b"\n") else b"\n"
    return (head + before + notice(head_end, tail_start) + (b"\n" + tail if tail else b"")).decode()


def _boundary(data: bytes, position: int, *, forward: bool) -> int:
    """The start of a line next to `position`, or of a character if the whole span is within one line."""
    line_start = data.find(b"\n", position - 1, -1) + 1 if forward else data.rfind(b"\n", 0, position) + 1
    if line_start:
        return line_start
    while 0 < position < len(data) and data[position] & 0xC0 == 0x80:
        position += 1 if forward else -1
    return position
