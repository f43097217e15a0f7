"""Reads the logs of cargo and rustc."""

import re
from collections.abc import Iterator

from ..pieces import Counts, Failure, Piece, Runner, boilerplate, filled, ticks
from .compilers import diagnostic

_PANIC = re.compile(r"^thread '[^'\n]*+' (?:\(\d++\) )?panicked at (.*):\d++:\n", re.MULTILINE)
_STANDARD_FRAME = re.compile(r"^ ++\d++: .*+\n ++at /rustc/.*+\n|^note: .*RUST_BACKTRACE.*+\n", re.MULTILINE)


def _read_failures(block: re.Match[str]) -> Iterator[Piece]:
    if not block["names"]:
        yield block[0]
        return
    _, *entries = re.split(r"(?m)^---- (.*) stdout ----\n", block["entries"])
    told = set(entries[::2])
    for name, entry in zip(entries[::2], entries[1::2], strict=True):
        entry = _STANDARD_FRAME.sub("", entry)
        if panic := _PANIC.search(entry):
            message, _, stack = entry[panic.end() :].partition("stack backtrace:\n")
            lines = [f"panicked at {panic[1]}", *filled(message), *filled(stack)]
            yield Failure(name, panic[1], filled(message), lines, printed=filled(entry[: panic.start()]))
        else:
            yield Failure(name, "", filled(entry), filled(entry))
    yield from (
        Failure(name, "", [], []) for name in map(str.strip, filled(block["names"])) if name not in told
    )


def _read_counts(block: re.Match[str]) -> list[Piece]:
    return [Counts(", ".join(re.findall(r"\d++ passed|\b[1-9]\d*+ [a-z ]++(?=;)", block[0])))]


CARGO = Runner(
    "cargo",
    marks=["test result: ", " --> ", "Compiling ", "Checking "],
    rules=[
        (
            r"failures:\n\n(?P<entries>(?s:.*?))(?:^failures:\n(?P<names>(?:    .*+\n)++)|\Z)",
            _read_failures,
        ),
        (r"test result: (?:ok|FAILED)\. \d++ passed;.*+\n", _read_counts),
        (r"(?:running \d++ tests?\n|test .* \.\.\. (?:ok|FAILED|ignored.*+)\n)++", ticks),
        (
            r"(?P<severity>error|warning)(?P<message>(?:\[\w++\])?: .*+)\n ++--> (?P<place>.*+)\n"
            r"(?:(?: |\d++ ++[|+~-]|note: |help: |\.\.\.).*+\n)*+\n?",
            diagnostic,
        ),
        (r"warning: `[^`\n]++` \([^)\n]++\) generated \d++ warning.*+\n", boilerplate),
        (r"(?: ++(?:(?:Compiling|Checking|Downloaded) \S++ v\d|Finished `).*+\n)++", boilerplate),
    ],
)
