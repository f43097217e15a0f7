"""Finds the comments and strings of C and C++, and hides what the preprocessor would take away."""

import re

from pi_retype.source.outline.literals import COMMENT, SLASHES, STRING, UNCLOSED, Span, quoted, scanner

_scan = scanner(
    "/#",
    rf"""#(?:\\\r?\n|{quoted('"')}(?<!\n)|(?>{SLASHES})|.)*+""",
    SLASHES,
    r'R"(\w{0,16})\([\s\S]*?(?:\)\1"|\Z)',
    quoted('"'),
    r"'(?<![\da-fA-F]')(?:[^'\\\n]{1,4}|\\.[^'\n]{0,8})'",
)


def scan_c(text: str) -> list[Span]:
    """A directive counts as a comment, and the body of a `#define` as a string."""
    spans = _scan(text)
    for index, (start, end, mask) in enumerate(spans):
        if text[start] == "#":
            end = min(end + (mask == UNCLOSED), len(text) - 1)  # a last backslash takes in an empty row
            name = re.compile(r"#\s*define\s+\w+").match(text, start)
            spans[index] = (name.end(), end, STRING) if name else (start, end, COMMENT)
    return spans


def without_rival_branches(text: str, spans: list[Span], code: str) -> str:
    """Blanks each `#else` branch that leaves a brace or a parenthesis unpaired, as its `#if` branch did."""
    branches: list[int | None] = []  # for each open `#if`, where its current `#else` branch starts
    pieces, kept = [], 0
    for start, end, _ in spans:
        if text[start] != "#" or not (word := re.compile(r"#\s*(if|el|endif)").match(text, start)):
            continue
        if word[1] != "if" and branches and (first := branches.pop()) is not None and first >= kept:
            branch = code[first:start]
            if branch.count("{") != branch.count("}") or branch.count("(") != branch.count(")"):
                pieces += [code[kept:first], re.sub(r"[^\n]", " ", branch)]
                kept = start
        if word[1] != "endif":
            branches.append(end if word[1] == "el" else None)
    return "".join([*pieces, code[kept:]])
