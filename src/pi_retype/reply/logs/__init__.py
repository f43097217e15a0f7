"""Folds a long test or build log: leaves out lines that its runner is known to write, and marks each gap.

No line is reworded, merged or moved.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pi_retype.limits import MIB

from .detection import writes_log
from .runners import RUNNERS, Stretch

SHORT_CHARS = 1536
LONGEST_CHARS = 4 * MIB  # folding holds up the event loop
_LEAST_GAP_CHARS = 160  # a smaller gap would save little more than its mark takes

_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")

_Span = tuple[int, int]


@dataclass(frozen=True)
class Folded:
    text: str
    omitted_lines: int
    """All the lines of the output that `text` lacks."""


def fold_log(command: str, output: str, max_chars: int = 16_000) -> Folded | None:
    """The shorter form of a long test or build log, or None to show `output` as it is.

    `max_chars` is about how many characters the reply can hold.
    """
    if not SHORT_CHARS < len(output) <= LONGEST_CHARS or not writes_log(command):
        return None
    log = _COLOUR.sub("", output).replace("\r\n", "\n")
    runners = [runner for runner in RUNNERS if re.search(f"^(?:{runner.sign})", log, re.MULTILINE)]
    gaps = [gap for runner in runners for stretch in runner.noise for gap in _gaps(log, stretch)]
    folded = _without(log, gaps)
    for stretch in (stretch for runner in runners for stretch in runner.bulk):
        if len(folded.text) > max_chars:
            gaps += _gaps(log, stretch)
            folded = _without(log, gaps)
    return folded if folded.text != output else None


def _gaps(log: str, stretch: Stretch) -> Iterator[_Span]:
    entry = re.compile(stretch.entry, re.MULTILINE)
    for found in re.finditer(f"^{stretch.after}((?:{stretch.entry})++)", log, re.MULTILINE):
        edges = [found.start(1), *(each.end() for each in entry.finditer(log, *found.span(1)))]
        if len(edges) > 2 * stretch.kept and log.startswith(stretch.before, found.end()):
            start, end = edges[stretch.kept], edges[-1 - stretch.kept]
            if end - start >= _LEAST_GAP_CHARS:
                yield start, end


def _without(log: str, gaps: list[_Span]) -> Folded:
    """Gaps that touch or overlap get one mark."""
    pieces, position, omitted = [], 0, 0
    pending = sorted(gaps, reverse=True)
    while pending:
        start, end = pending.pop()
        while pending and pending[-1][0] <= end:
            end = max(end, pending.pop()[1])
        lines = log.count("\n", start, end)
        pieces += [log[position:start], f"[… {lines} line{'s' if lines > 1 else ''}]\n"]
        position, omitted = end, omitted + lines
    return Folded("".join([*pieces, log[position:]]), omitted)
