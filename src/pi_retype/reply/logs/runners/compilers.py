"""Reads the diagnostics of tsc and of gcc-style compilers, and what make prints around them."""

import re

from ..pieces import Diagnostic, Piece, Runner, boilerplate, filled, routine


def diagnostic(block: re.Match[str]) -> list[Piece]:
    return [Diagnostic(block["severity"], block["place"] or "", block["message"], filled(block[0]))]


def _read_pretty(block: re.Match[str]) -> list[Piece]:
    lines = [line for line in filled(block[0]) if line.strip(" ~")]
    return [Diagnostic("error", block["place"], block["message"], lines)]


TSC = Runner(
    "tsc",
    marks=["error TS"],
    rules=[
        (
            r"(?P<place>[^\s+-].{0,300}?\(\d+,\d+\)): (?P<severity>error) (?P<message>TS\d+: .*+)\n(?:  .*+\n)*+",
            diagnostic,
        ),
        (
            r"(?P<place>[^\s+-][^:\n]*+:\d+:\d+) - error (?P<message>TS\d+: .*+)\n"
            r"(?:\n?(?:  .*+\n| *+\d++ .*+\n(?= ++~*+\n)))*+\n*+",
            _read_pretty,
        ),
        (r"Errors  Files\n(?: ++\d++  .*+\n)++", boilerplate),
    ],
)

_FILE = r"[^\s:+-][^:\n]*+"
_EXCERPT = r"(?: *+(?:\d++|\+\+\+|\.\.\.)? \|.*+\n|.*+\n *+~*+\^[~ ]*+\n)*+"
_LEAD_IN = (
    rf"(?:(?:In file included from | ++(?:inlined )?from |In (?:member )?function |{_FILE}: (?:In|At) ).*+\n"
    rf"|{_FILE}:\d+:\d+:   .*+\n){{0,30}}+"
)

GCC = Runner(
    "gcc",
    marks=["error: ", "warning: ", "Entering directory"],
    rules=[
        (
            rf"{_LEAD_IN}(?P<place>{_FILE}:\d+:\d+): (?:fatal )?(?P<severity>error|warning): (?P<message>.*+)\n"
            rf"{_EXCERPT}(?:{_LEAD_IN}{_FILE}(?::\d+)*+: note: .*+\n{_EXCERPT})*+",
            diagnostic,
        ),
        (r"g?make\[\d+\]: (?:Entering|Leaving) directory .*+\n", routine(4)),
        (r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?) (?:.* )?-c .*+\n|\[[ \d/%]++\] Building .*+\n", routine(5)),
    ],
)
