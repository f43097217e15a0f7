"""Finds the headings of Markdown, reStructuredText and plain text, and the tables of TOML and INI files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import PurePosixPath

from pi_retype.source.outline.definition import is_file_directive
from pi_retype.source.outline.literals import quoted, triple_quoted

_TOML_LITERAL = "|".join([triple_quoted('"'), r"'''[\s\S]*?(?:'''|\Z)", quoted('"'), r"'[^'\n]*'?", "#.*"])


@dataclass(frozen=True)
class Heading:
    """A heading, with rows counted from 0. An overline or a comment puts `first` before `row`."""

    title: str
    level: int
    first: int
    row: int


def _markdown(lines: Sequence[str]) -> Iterator[Heading]:
    fence = "---" if lines[0].rstrip() == "---" else ""  # front matter
    in_comment = False
    for row, line in enumerate(map(str.rstrip, lines)):
        if fence:
            if row and line.lstrip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif opened := re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line[:200]):
            fence = opened[1]
        elif hashes := re.match(r" {0,3}(#{1,6})[ \t]", line):
            title = line[hashes.end() :].strip()
            unclosed = title.rstrip("#")
            yield Heading(unclosed.strip() if unclosed.endswith(" ") else title, len(hashes[1]), row, row)
        elif row and re.fullmatch(r"={2,}|-{2,}", line) and _is_lone_text(lines, row - 1):
            yield Heading(lines[row - 1].strip(), 1 if line[0] == "=" else 2, row - 1, row - 1)


def _is_lone_text(lines: Sequence[str], row: int) -> bool:
    return bool(re.match(r"[^\s#>|`*-]", lines[row])) and (row == 0 or not lines[row - 1].strip())


def _is_rule(line: str) -> bool:
    return len(line) >= 3 and line[0] in "=-~^\"'`#*+_:." and not line.strip(line[0])


def _underlined(lines: Sequence[str]) -> Iterator[Heading]:
    """In reStructuredText a style's level is its order of appearance."""
    levels: dict[tuple[str, bool], int] = {}
    lines = [line.rstrip() for line in lines]
    for row, (title, rule) in enumerate(pairwise(lines)):
        if not title or not _is_rule(rule) or _is_rule(title):
            continue
        overlined = row > 0 and lines[row - 1] == rule and (row == 1 or not lines[row - 2])
        if overlined or (not title[0].isspace() and len(rule) >= min(len(title), 4)):
            level = levels.setdefault((rule[0], overlined), len(levels) + 1)
            yield Heading(title.strip(), level, row - overlined, row)


def _plain(lines: Sequence[str]) -> Iterator[Heading]:
    yield from list(_underlined(lines)) or _markdown(lines)


def _tables(lines: Sequence[str]) -> Iterator[Heading]:
    """A table starts with the comments that touch it."""
    for row, line in enumerate(lines):
        if table := re.match(r"\[\[?([^\[\]]+)\]\]?\s*(?:[#;]|$)", line):
            first = row
            while (
                first and lines[first - 1].startswith(("#", ";")) and not is_file_directive(lines[first - 1])
            ):
                first -= 1
            yield Heading(table[1], 1, first, row)


def _toml_tables(lines: Sequence[str]) -> Iterator[Heading]:
    """A row inside a string or an array may look like a table's header."""
    code = re.sub(_TOML_LITERAL, lambda m: "[" + "\n" * m[0].count("\n") + "]", "\n".join(lines))
    depths = accumulate((row.count("[") - row.count("]") for row in code.split("\n")), initial=0)
    return _tables([line if depth <= 0 else "" for line, depth in zip(lines, depths, strict=False)])


_READERS: dict[str, Callable[[Sequence[str]], Iterator[Heading]]] = {
    **dict.fromkeys((".md", ".mdx", ".markdown"), _markdown),
    **dict.fromkeys((".ini", ".cfg"), _tables),
    ".toml": _toml_tables,
    **dict.fromkeys((".rst", ".txt"), _underlined),
    **dict.fromkeys(("readme", "changes", "changelog", "news", "history"), _plain),
}


def headings_of(path: str, text: str) -> list[Heading] | None:
    """The headings of a document, or None if the file is not one."""
    name = PurePosixPath(path.lower())
    reader = _READERS.get(name.suffix or name.name)
    return list(reader(text.split("\n"))) if reader else None
