"""`src.show`: turns places such as `a.py#Class.method` or `a.py:120` into the source that they name."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pi_retype.source.file import CallTool, SourceFile, read
from pi_retype.source.listing import Excerpt, Listing, Note, Passage
from pi_retype.source.paths import explain_failure, meant_paths
from pi_retype.source.views import view_definitions, view_file, without_overloads
from pi_retype.toolboxes import ToolError

_AROUND_LINE = 6000
"""The most characters of a definition that one of its lines brings along."""
_WINDOW = 15
_MAX_NAMESAKES = 8
_MAX_ENTRIES = 200


@dataclass(frozen=True)
class _Place:
    path: str
    symbol: str = ""
    lines: str = ""
    """`120`, `10-40`, `10-` or `-15`."""


def _readings(place: str) -> list[_Place]:
    """What a place can mean, likeliest first: `#` and `:` are legal in paths too."""
    readings = []
    if numbered := re.fullmatch(
        r"([^#]+?)(?::|#(?=L))L?(\d{1,9}(?:[-,]L?\d{0,9})?|-\d{1,9})(?::\d*)?", place
    ):
        readings.append(_Place(numbered[1], lines=numbered[2].replace("L", "").replace(",", "-")))
    for mark in list(re.finditer(r"#|::?(?=[^\W\d])", place))[:3]:
        if mark.start():
            readings.append(_Place(place[: mark.start()], symbol=place[mark.end() :]))
    return [*readings, _Place(place)]


async def show(call: CallTool, places: Sequence[str]) -> Listing:
    """The source at each place. A bad place is explained where it would have stood."""
    files: dict[str, asyncio.Future[SourceFile]] = {}

    async def view(place: _Place) -> list[Passage]:
        if place.path not in files:
            files[place.path] = asyncio.ensure_future(read(call, place.path))
        return _view(await files[place.path], place)

    async def resolve(place: str) -> list[Passage]:
        failures = []
        for reading in _readings(place.strip()[:1000] or "."):
            try:
                return await view(reading)
            except ToolError as error:
                if error.kind == "folder":
                    return [await _folder(call, reading.path)]
                failures.append((reading, error))
                if error.kind != "missing":
                    del failures[:-1]
                    break
        reading, failure = failures[0]
        if failure.kind == "missing" and (meant := await meant_paths(call, reading.path)):
            with suppress(ToolError):
                passages = [passage for path in meant for passage in await view(replace(reading, path=path))]
                is_short_for = "*" in reading.path or meant[0].endswith(f"/{reading.path}")
                return passages if is_short_for else [Note(f"No {reading.path}. Nearest:"), *passages]
        return [Note(await explain_failure(call, reading.path, failure))]

    if not places:
        return Listing([Note('Name a place: "a.py", "a.py#Class.method", "a.py:120" or "a.py:10-40".')], [])
    views = await asyncio.gather(*map(resolve, dict.fromkeys(places)))
    passages = [passage for view in views for passage in view]
    return Listing(passages, [_describe(passage) for passage in passages if isinstance(passage, Excerpt)])


def _describe(excerpt: Excerpt) -> dict[str, Any]:
    return {"path": excerpt.file.path, "start": excerpt.start, "end": excerpt.end}


async def _folder(call: CallTool, path: str) -> Note:
    try:
        entries = (await call("ls", {"path": path})).data or []
    except ToolError as error:
        return Note(await explain_failure(call, path, error))
    names = [entry.rstrip("/").rpartition("/")[2] + "/" * entry.endswith("/") for entry in entries]
    more = f"\n+{len(names) - _MAX_ENTRIES} more" if len(names) > _MAX_ENTRIES else ""
    return Note(f"== {path.rstrip('/')}/\n{', '.join(names[:_MAX_ENTRIES]) or '(empty)'}{more}")


def _view(file: SourceFile, place: _Place) -> list[Passage]:
    if place.symbol:
        return _symbol(file, place.symbol)
    if not place.lines or not file.lines:
        return view_file(file)
    length = len(file.lines)
    first, dash, last = place.lines.partition("-")
    if not first:
        start, end = max(length - max(int(last), 1) + 1, 1), length
    else:
        start, end = sorted((max(int(first), 1), max(int(last), 1) if last else max(length, int(first))))
    if start > length or (not dash and int(first) > length):
        return [Note(f"{file.path} has only {length} lines.")]
    if not dash:
        return [_around(file, start)]
    return [Excerpt(file, start, min(end, length), "to the end" if first and end >= length else "")]


def _symbol(file: SourceFile, symbol: str) -> list[Passage]:
    found = without_overloads(file, file.named(symbol))
    if not found:
        several = [name.strip() for name in symbol.split(",")]
        if len(several) > 1:
            return [passage for name in several if name for passage in _symbol(file, name)]
        return [Note(file.missing(symbol))]
    passages = view_definitions([(file, definition) for definition in found[:_MAX_NAMESAKES]])
    if rest := found[_MAX_NAMESAKES:]:
        passages.append(Note("Also: " + ", ".join(f"{d.label} {d.span}" for d in rest[: 4 * _MAX_NAMESAKES])))
    return passages


def _around(file: SourceFile, line: int) -> Excerpt:
    """The definition around a line, or a window if that is huge or there is none."""
    definition = file.around(line)
    if definition and file.size(definition.start, definition.end) <= _AROUND_LINE:
        return Excerpt(file, definition.start, definition.end, definition.label)
    if definition:
        start, end = max(line - 2 * _WINDOW, definition.start), min(line + 2 * _WINDOW, definition.end)
        return Excerpt(file, start, end, f"in {definition.label} {definition.span}")
    return Excerpt(file, max(line - _WINDOW, 1), min(line + _WINDOW, len(file.lines)))
