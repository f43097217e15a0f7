"""What a log is made of. A runner's rules turn the blocks that they know into pieces.

Text that no rule claims stays a plain string and is shown: that is how crashes, coverage tables
and the output of other commands survive.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

FEW_TESTS = 25


@dataclass(frozen=True)
class Failure:
    name: str
    place: str  # where it was raised
    message: Sequence[str]
    lines: Sequence[str]  # all that the runner said of it, less boilerplate
    source: str = ""  # the line at `place`
    trace: Sequence[str] = ()  # a shorter telling of `lines`, if there is one
    printed: Sequence[str] = ()


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    place: str
    message: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Routine:
    """A line about something that went well. Those of one run are shown if they are few enough."""

    line: str
    shown_up_to: int = FEW_TESTS


@dataclass(frozen=True)
class Tick:
    """Progress, which says nothing once the totals follow, but is all there is of a run that died."""

    line: str


@dataclass(frozen=True)
class Aside:
    """Part of the log, shown as it is and safe from later rules."""

    text: str
    omitted_lines: int = 0


@dataclass(frozen=True)
class Counts:
    """A run's totals. Nothing is grouped across them."""

    text: str


Piece = str | Failure | Diagnostic | Routine | Tick | Aside | Counts
Reader = Callable[[re.Match[str]], Iterable[Piece]]


@dataclass(frozen=True)
class Runner:
    """Rules are tried in order, each on what is left, and each pattern matches whole lines."""

    name: str
    marks: Sequence[str]  # cheap signs of its output
    rules: Sequence[tuple[str, Reader]]
    guesses: Sequence[tuple[str, Reader]] = ()  # rules that could match another program's output

    def read(self, pieces: list[Piece], alone: bool) -> list[Piece]:
        for source, reader in [*self.rules, *(self.guesses if alone else ())]:
            pattern = re.compile(source, re.MULTILINE)
            # Searching for a literal line break is many times faster than for "^".
            finder = re.compile(f"\n(?={source})", re.MULTILINE)
            pieces = [part for piece in pieces for part in _claim(piece, pattern, finder, reader)]
        return pieces


def _claim(
    piece: Piece, pattern: re.Pattern[str], finder: re.Pattern[str], reader: Reader
) -> Iterator[Piece]:
    if not isinstance(piece, str):
        yield piece
        return
    end = 0
    while True:
        block = pattern.match(piece, end)
        if not block and (found := finder.search(piece, end)):
            block = pattern.match(piece, found.end())
        if not block:
            break
        if block.start() > end:
            yield piece[end : block.start()]
        yield from reader(block)
        end = block.end()
    if end < len(piece):
        yield piece[end:]


def boilerplate(_: re.Match[str]) -> list[Piece]:
    return [Aside("")]


def counts(block: re.Match[str]) -> list[Piece]:
    return [Counts(", ".join(" ".join(line.split()) for line in filled(block["counts"])))]


def ticks(block: re.Match[str]) -> list[Piece]:
    return [Tick(line) for line in filled(block[0])]


def routine(shown_up_to: int) -> Reader:
    return lambda block: [Routine(line, shown_up_to) for line in filled(block[0])]


def filled(text: str) -> list[str]:
    """The lines of `text` that are not blank."""
    return [line.rstrip() for line in text.split("\n") if line.strip()]
