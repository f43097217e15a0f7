"""Reads the logs of `go test`. With -v, what tests say stays in place: it comes before their outcome."""

import re
from textwrap import dedent

from ..pieces import Aside, Failure, Piece, Runner, boilerplate, counts, filled, routine, ticks


def _read_failure(block: re.Match[str]) -> list[Piece]:
    lines = filled(dedent(block["said"]))
    if not lines:
        return [Aside(block[0])]
    # Earlier lines may be t.Log's; the one that failed the test tends to come last.
    places = [found[1] for line in lines if (found := re.match(r"(\S+\.go:\d++): ", line))]
    place = places[-1] if places else ""
    return [Failure(block["name"], place, [line.removeprefix(f"{place}: ") for line in lines], lines)]


GO = Runner(
    "go",
    marks=["--- FAIL: ", "--- PASS: ", "ok  \t"],
    rules=[
        (
            r"(?P<indent> *+)--- FAIL: (?P<name>\S++) \([\d.]++s\)\n"
            r"(?P<said>(?:(?P=indent)    (?!--- ).*+\n)*+)",
            _read_failure,
        ),
        (r"(?:=== (?:RUN|PAUSE|CONT) .*+\n(?====| *+--- |\Z))++", boilerplate),
        (r"(?: *+--- PASS: .*+\n)++", ticks),
        (r"(?:(?:PASS|FAIL)\n)?(?P<counts>(?:FAIL|ok  )\t.*+)\n(?:FAIL\n)?", counts),
        (r"(?:\?   \t.*\[no test files\]\n)++", routine(3)),
    ],
)
