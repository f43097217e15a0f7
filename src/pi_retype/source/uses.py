"""`src.uses`: where identifiers of some names occur. It goes by syntax, and knows no types or scopes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pi_retype.limits import USED_FILES
from pi_retype.packages import Unavailable
from pi_retype.source.file import CallTool, SourceFile
from pi_retype.source.find.hits import grep, read_files
from pi_retype.source.find.query import SearchQuery
from pi_retype.source.listing import Listing
from pi_retype.source.outline.grammars import is_program
from pi_retype.source.outline.parsing import Parsed, parse
from pi_retype.source.passages import Note, NumberedLines, Passage, some_of
from pi_retype.source.paths import role_of
from pi_retype.tools import ToolError

if TYPE_CHECKING:
    from tree_sitter import Node

_STRING_TYPES = re.compile("string|_str_|content|heredoc|regex|text$")
_NAMED_PLACES = 8


class Occurrence(NamedTuple):
    name: str
    offset: int
    node: "Node"
    kind: Literal["code", "string", "comment"]


def occurrences(parsed: Parsed, names: Collection[str]) -> Iterator[Occurrence]:
    """Code that is interpolated into a string counts as code."""
    for match in re.finditer(_as_words(names).encode(), parsed.source):
        node = parsed.root.descendant_for_byte_range(*match.span()) or parsed.root
        name, offset = match[0].decode(), match.start()
        if "comment" in node.type:
            yield Occurrence(name, offset, node, "comment")
        elif _STRING_TYPES.search(node.type):
            yield Occurrence(name, offset, node, "string")
        elif "identifier" not in node.type or parsed.text_of(node).rpartition("#")[2] == name:
            # `$name` is another name, but `#name` is how JavaScript writes a private one.
            yield Occurrence(name, offset, node, "code")


def _as_words(names: Collection[str]) -> str:
    """`\\b` goes only beside ASCII letters and digits: in bytes, it finds no edge of `$el`, `ok?` or `π`."""
    words = (re.sub(r"(?a)^(?=\w)|(?<=\w)$", r"\\b", re.sub(r"[$?]", r"\\\g<0>", name)) for name in names)
    return "|".join(words)


async def list_uses(call: CallTool, names: Sequence[str]) -> Listing:
    names = [name.removeprefix("#") for name in names]
    if not names or not all(re.fullmatch(r"[\w$]+[?!]?", name) for name in names):
        raise ToolError('src.uses takes bare names: src.uses("add", "Cart"). For a pattern, use src.find.')
    pattern = _as_words(names)
    found = await grep(call, SearchQuery(pattern, ["."]))
    if len(found.lines) > USED_FILES:
        raise ToolError(f"{len(found.lines):,} files have these names, over {USED_FILES:,}. Use src.find.")
    paths = sorted(found.lines, key=lambda path: (role_of(path), path))
    files = await read_files(call, paths)
    passages: list[Passage] = []
    data: list[dict[str, Any]] = []
    as_text: dict[str, list[str]] = defaultdict(list)
    unseen: list[str] = []
    for path in paths:
        used = []
        for name, line, kind in _occurrences_in(files[path], found.lines[path], names):
            if kind == "code":
                used.append(line)
                symbol = {"symbol": around.label} if (around := files[path].around(line)) else {}
                text = files[path].lines[line - 1].removesuffix("\r")
                data.append({"name": name, "path": path, "line": line, "text": text, **symbol})
            elif kind == "string":
                as_text[name].append(f"{path}:{line}")
        for n in found.lines[path]:
            if not re.search(pattern, "".join(files[path].lines[n - 1 : n])):
                unseen.append(f"{path}:{n}")
        if used:
            file = files[path]
            passages.append(
                NumberedLines(file, [found.row(file, n, file.lines[n - 1]) for n in dict.fromkeys(used)])
            )

    notes = list(found.notes)
    if found.truncated:
        notes.append("The search stopped early, so uses are missing.")
    elif unseen:
        notes.append(f"Lines that match, but that read does not show: {some_of(unseen, _NAMED_PLACES)}")
    elif unused := [name for name in names if not any(use["name"] == name for use in data)]:
        notes.append(f"Not in code: {', '.join(unused)}")
    for name, places in as_text.items():
        notes.append(f"{name} in strings or unparsed files: {some_of(places, _NAMED_PLACES)}")
    return Listing([*passages, *map(Note, notes)], data, found.truncated)


def _occurrences_in(
    file: SourceFile, hits: dict[int, str], names: Sequence[str]
) -> list[tuple[str, int, str]]:
    """The name, line and kind of each use. In a file that is not code or is unreadable, all are strings."""
    try:
        parsed = parse(file.path, file.text) if file.text and is_program(file.path, file.text) else None
    except Unavailable as error:
        raise ToolError(str(error)) from None
    if parsed:
        found = [
            (each.name, parsed.row_at(each.offset) + 1, str(each.kind)) for each in occurrences(parsed, names)
        ]
    else:
        found = [
            (name, n, "string") for n, text in hits.items() for name in re.findall(_as_words(names), text)
        ]
    return list(dict.fromkeys(found))
