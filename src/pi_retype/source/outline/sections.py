"""The sections of a document. Each runs from its heading to the next one of its level or above.

reStructuredText, plain text and INI have no grammar, so a line or two decide what is a heading there.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath

from pi_retype.source.outline.definition import Definition, is_file_directive
from pi_retype.source.outline.parsing import Parsed, try_parse
from pi_retype.source.outline.ranges import Ranges


def _heading(title: str, level: int, first: int, row: int, certain: bool = True) -> Definition:
    """A heading as a section, with its level as its depth. `first` is the row of an overline or comment."""
    return Definition(title, "section", first + 1, row + 1, row + 1, depth=level, certain=certain)


def sections(headings: Sequence[Definition], text: str) -> list[Definition]:
    """Gives each heading its owners and the end of its section."""
    lines, found = text.split("\n"), []
    ends = [len(lines)] * len(headings)
    open_ones: list[int] = []
    for index, heading in enumerate(headings):
        while open_ones and headings[open_ones[-1]].depth >= heading.depth:
            ends[open_ones.pop()] = heading.start - 1
        owners = tuple(headings[outer].name for outer in open_ones)
        found.append(replace(heading, owners=owners, depth=len(owners)))
        open_ones.append(index)
    for index, end in enumerate(ends):
        filled = (line for line in range(end, found[index].line, -1) if lines[line - 1].strip())
        found[index] = replace(found[index], end=next(filled, found[index].line))
    return found


def captured_headings(parsed: Parsed) -> list[Definition]:
    matches = [match for match in parsed.matches if "heading" in match.captures]
    ranges, headings = Ranges(parsed) if matches else None, []
    for captures, settings in matches:
        node, name = captures["heading"][0], captures["name"][0]
        if ranges and (extent := ranges.of(node)).starts_line:  # not in a quote or a list
            title = re.sub(r" #+$", "", " ".join(parsed.text_of(name).split()))
            certain = not node.has_error and not (node.next_sibling and node.next_sibling.is_error)
            row = parsed.row_at(name.start_byte)
            headings.append(_heading(title, int(settings["level"] or 1), extent.first, row, certain))
    return sorted(headings, key=lambda heading: heading.line)


def plain_headings(path: str, text: str) -> list[Definition]:
    """The headings of a file that has no grammar."""
    file, lines = PurePosixPath(path.lower()), [line.rstrip() for line in text.split("\n")]
    if file.suffix in (".ini", ".cfg"):
        return list(_bracketed(lines))
    is_notice = file.name in ("readme", "changes", "changelog", "news", "history")
    headings = list(_underlined(lines)) if is_notice or file.suffix in (".rst", ".txt") else []
    markdown = try_parse("a.md", text) if is_notice and not headings else None
    return captured_headings(markdown) if markdown else headings


def _is_rule(line: str) -> bool:
    return len(line) >= 3 and line[0] in "=-~^\"'`#*+_:." and not line.strip(line[0])


def _underlined(lines: Sequence[str]) -> Iterator[Definition]:
    """The headings of reStructuredText, where each new style of underline is the next level."""
    levels: dict[tuple[str, bool], int] = {}
    for row, (title, rule) in enumerate(pairwise(lines)):
        if not title or not _is_rule(rule) or _is_rule(title):
            continue
        overlined = row > 0 and lines[row - 1] == rule and (row == 1 or not lines[row - 2])
        if overlined or (not title[0].isspace() and len(rule) >= min(len(title), 4)):
            level = levels.setdefault((rule[0], overlined), len(levels) + 1)
            yield _heading(title.strip(), level, row - overlined, row)


def _bracketed(lines: Sequence[str]) -> Iterator[Definition]:
    """An INI section starts with the comments that touch it."""
    for row, line in enumerate(lines):
        if header := re.match(r"\[\[?([^\[\]]+)\]\]?\s*(?:[#;]|$)", line):
            first = row
            while (
                first and lines[first - 1].startswith(("#", ";")) and not is_file_directive(lines[first - 1])
            ):
                first -= 1
            yield _heading(header[1], 1, first, row)
