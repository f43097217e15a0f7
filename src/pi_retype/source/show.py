"""`src.show`: turns places such as `a.py#Class.method` or `a.py:120` into the source that they name."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pi_retype.source.file import CallTool, Notebook, SourceFile, extent, part_of, read
from pi_retype.source.find.hits import grep
from pi_retype.source.find.query import SearchQuery, defining
from pi_retype.source.listing import Listing
from pi_retype.source.passages import TO_THE_END, Excerpt, Note, Passage, some_of
from pi_retype.source.paths import alike_path, explain_failure, paths_named, role_of
from pi_retype.source.places import Place, SourceFiles
from pi_retype.source.views import view_definition, view_file, without_overloads
from pi_retype.tools import ToolError

_AROUND_LINE = 3000
"""The most characters of a definition that one of its lines brings along."""
_WINDOW = 15
_MAX_NAMESAKES = 8
_MAX_ENTRIES = 200
_GLOBBED_FILES = 4


async def show(call: CallTool, places: Sequence[str]) -> Listing:
    """The source at each place. A bad place is explained where it would have stood."""
    if not places:
        return Listing([Note('Name a place: "a.py", "a.py#Class.method", "a.py:120" or "a.py:10-40".')], [])
    files = SourceFiles(call)

    async def resolve(written: str) -> list[Passage]:
        place, file = await files.open(written)
        if isinstance(file, ToolError) and file.kind == "missing":
            return await _guessed(call, files, place, file)
        return await _view_or_explain(call, place, file)

    views = await asyncio.gather(*map(resolve, dict.fromkeys(places)))
    passages = [passage for view in views for passage in view]
    excerpts = [passage for passage in passages if isinstance(passage, Excerpt)]
    return Listing(passages, [{"path": e.file.path, "start": e.start, "end": e.end} for e in excerpts])


async def _guessed(call: CallTool, files: SourceFiles, place: Place, error: ToolError) -> list[Passage]:
    """A place whose path is a glob, lacks its first folders, or is slightly wrong."""
    paths = await paths_named(call, place.path)
    if len(paths) > (_GLOBBED_FILES if "*" in place.path else 1):
        return [Note(f"{place.path} is ambiguous: {some_of(paths, _MAX_NAMESAKES)}")]
    passages: list[Passage] = []
    if not paths and (alike := await alike_path(call, place.path)):
        paths, passages = [alike], [Note(f"No {place.path}. Nearest:")]
    for path in paths:
        passages += await _view_or_explain(call, replace(place, path=path), await files.read(path))
    if not passages and place == Place(place.path):
        passages = await _defined_anywhere(call, files, place.path.removeprefix("#"))
    return passages or [Note(await explain_failure(call, place.path, error))]


async def _defined_anywhere(call: CallTool, files: SourceFiles, symbol: str) -> list[Passage]:
    """For a place that is only a symbol, such as `Cart.add`. Source wins over tests and vendored code."""
    if not re.fullmatch(r"\w+(?:\.\w+)*", symbol):
        return []
    holders: list[SourceFile] = []
    with suppress(ToolError):
        paths = (await grep(call, SearchQuery(defining({symbol.partition(".")[0]}), ["."]))).lines
        read_files = await asyncio.gather(*map(files.read, sorted(paths, key=role_of)[:_MAX_ENTRIES]))
        holders = [f for f in read_files if isinstance(f, SourceFile) and f.named(symbol, exactly=True)]
    holders = [file for file in holders if role_of(file.path) == role_of(holders[0].path)]
    if len(holders) > 1:
        places = sorted(f"{file.path}#{symbol}" for file in holders)
        return [Note(f"{symbol} is ambiguous: {some_of(places, _MAX_NAMESAKES)}")]
    return _symbol(holders[0], symbol) if holders else []


async def _view_or_explain(call: CallTool, place: Place, file: SourceFile | ToolError) -> list[Passage]:
    if isinstance(file, SourceFile):
        return _view(file, place)
    try:
        if file.kind == "folder":
            return [await _folder(call, place.path)]
        if file.kind == "too-large" and not place.symbol and not place.lines.startswith("-"):
            return [await _part_of_large(call, place)]
    except ToolError as error:
        file = error
    return [Note(await explain_failure(call, place.path, file))]


async def _folder(call: CallTool, path: str) -> Note:
    entries = (await call("ls", {"path": path})).data or []
    names = [re.sub(r".*/(?=.)", "", entry) for entry in entries]
    return Note(f"== {path.rstrip('/')}/\n{some_of(names, _MAX_ENTRIES) or '(empty)'}")


async def _part_of_large(call: CallTool, place: Place) -> Passage:
    """Lines of a file that cannot be read whole, and so has no outline."""
    start, end = sorted(max(number, 1) for number in place.range_in(10**9)) if place.lines else (1, _WINDOW)
    file = await read(call, place.path, range(start, end + 1))
    if len(file.lines) < start:
        return Note(f"{file.path} has nothing at line {start}.")
    return Excerpt(file, start, len(file.lines), "" if place.lines else "of a file too large to read whole")


def _view(file: SourceFile, place: Place) -> list[Passage]:
    if place.symbol:
        return _symbol(file, place.symbol)
    if isinstance(file, Notebook) and (cells := _cells(file, place)):
        return cells
    if not place.lines or not file.lines:
        return view_file(file)
    length = len(file.lines)
    start, end = sorted(max(number, 1) for number in place.range_in(length))
    if start > length:
        return [Note(f"{file.path} has only {length} lines.")]
    if place.lines.isdigit():
        return _around(file, start)
    reaches_end = end >= length and not place.lines.startswith("-")
    return [Excerpt(file, start, min(end, length), TO_THE_END if reaches_end else "")]


def _cells(file: Notebook, place: Place) -> list[Passage]:
    """The cells' source within a place. Lines that hold none, such as an output's, are shown as JSON."""
    start, end = sorted(place.range_in(len(file.lines))) if place.lines else (1, len(file.lines))
    cells = [d for d in file.definitions if not d.depth and d.start <= end and d.end >= start]
    if not cells or place.lines.isdigit():
        return []
    excerpts = [Excerpt(file, max(cell.start, start), min(cell.end, end), cell.label) for cell in cells]
    return [*excerpts, Note("Outputs are left out. src.replaceAll changes this text; tools.edit sees JSON.")]


def _symbol(file: SourceFile, symbol: str) -> list[Passage]:
    found = without_overloads(file.named(symbol))
    if not found:
        several = [name.strip() for name in symbol.split(",")]
        if len(several) > 1:
            return [passage for name in several if name for passage in _symbol(file, name)]
        return [Note(file.missing(symbol))]
    shown, rest = found[:_MAX_NAMESAKES], [f"{d.label} {extent(d)}" for d in found[_MAX_NAMESAKES:]]
    passages = [passage for definition in shown for passage in view_definition(file, definition, len(shown))]
    if rest:
        passages.append(Note(f"Also: {some_of(rest, 4 * _MAX_NAMESAKES)}"))
    return passages


def _around(file: SourceFile, line: int) -> list[Passage]:
    """The definition around a line, or a window if that is long or there is none."""
    definition, first, last = file.around(line), 1, len(file.lines)
    if definition and definition.certain:
        first, last = definition.start, definition.end
        if file.size(first, last) <= _AROUND_LINE:
            return [Excerpt(file, first, last, definition.label)]
    return [Excerpt(file, max(line - _WINDOW, first), min(line + _WINDOW, last), part_of(definition))]
