"""Shortens runs of lines, always leaving a note where something was."""

import re
from collections import Counter
from collections.abc import Sequence

WIDTH = 1000
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_NO_NUMBERS = str.maketrans("", "", "0123456789+-")


def shape(line: str) -> str:
    """Equal for lines that differ only in their numbers."""
    return _ADDRESS.sub("", line[:WIDTH]).translate(_NO_NUMBERS)


def narrow(line: str, width: int = WIDTH) -> str:
    return line if len(line) <= width else f"{line[: width * 3 // 4]}…{line[-width // 4 :]}"


def clip(lines: Sequence[str], limit: int) -> list[str]:
    """About `limit` lines, from both ends."""
    if len(lines) > limit + 2:
        end = limit // 2
        lines = [*lines[: limit - end], f"… {len(lines) - limit} lines", *lines[len(lines) - end :]]
    return [narrow(line) for line in lines]


class Thinner:
    """Of a line that recurs more than `limit` times with other numbers, keeps the first and last few."""

    def __init__(self, lines: Sequence[str], limit: int) -> None:
        self._totals = Counter(map(shape, lines))
        self._seen: Counter[str] = Counter()
        self._limit = limit
        self.dropped = 0

    def thin(self, lines: Sequence[str]) -> list[str]:
        kept = []
        for line in lines:
            key = shape(line)
            self._seen[key] += 1
            total, nth = self._totals[key], self._seen[key]
            # Lines without a word, such as braces, are structure and not noise.
            if total <= self._limit or nth <= 3 or nth > total - 2 or not any(map(str.isalnum, key)):
                kept.append(line)
                continue
            self.dropped += 1
            if nth == 4:
                kept.append(f"… {total - 5} more like: {narrow(line.strip(), 60)}")
        return kept
