"""Reads the diagnostics of tsc and gcc-style compilers, and what make prints around them."""

import re

from ..pieces import Aside, Diagnostic, Piece, Runner, boilerplate, filled, routine


def diagnostic(block: re.Match[str]) -> list[Piece]:
    # Underlines only repeat the column.
    lines = [line for line in filled(block[0]) if line.strip(" |~^")]
    # An error inside a template is the fault of the line that used it.
    users = (line.partition(": ")[0] for line in lines if line.endswith(":   required from here"))
    return [Diagnostic(block["severity"], next(users, block["place"]), block["message"], lines)]


TSC = Runner(
    "tsc",
    marks=["error TS"],
    rules=[
        (
            r"(?P<place>[^\s+-][^:\n]*+(?<=\d\))): (?P<severity>error) (?P<message>TS\d+: .*+)\n"
            r"(?:  .*+\n)*+",
            diagnostic,
        ),
        (
            r"(?P<place>[^\s+-][^:\n]*+:\d+:\d+) - (?P<severity>error) (?P<message>TS\d+: .*+)\n"
            r"(?:\n?(?: *+\d++ .*+\n ++~*+\n|  .*+\n))*+\n*+",
            diagnostic,
        ),
        (r"Errors  Files\n(?: ++\d++  .*+\n)++", boilerplate),
    ],
)

_FILE = r"[^\s:+-][^:\n]*+"
_EXCERPT = r"(?: [ \d+.]*+\|.*+\n|.*+\n *+~*+\^[~ ]*+\n)*+"
_LEAD_IN = (
    rf"(?:(?:In file included from | ++(?:inlined )?from |In (?:member )?function |{_FILE}: (?:In|At) ).*+\n"
    rf"|{_FILE}:\d+:\d+:   .*+\n){{0,30}}+"
)

GCC = Runner(
    "gcc",
    marks=["error: ", "warning: ", "Entering directory"],
    rules=[
        (
            rf"{_LEAD_IN}(?P<place>{_FILE}:\d+:\d+): "
            r"(?:fatal )?(?P<severity>error|warning): (?P<message>.*+)\n"
            rf"{_EXCERPT}(?:{_LEAD_IN}{_FILE}(?::\d+)*+: note: .*+\n{_EXCERPT})*+",
            diagnostic,
        ),
        (r"g?make\[\d+\]: (?:Entering|Leaving) directory .*+\n", routine(4)),
        (r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?) (?:.* )?-c .*+\n|\[[ \d/%]++\] Building .*+\n", routine(5)),
        (r"g?make(?:\[\d+\])?: \*\*\* .*+\n", lambda block: [Aside(block[0])]),
    ],
)
