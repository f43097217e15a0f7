"""`src.find`: shows the definition of the searched name whole, and other hits by line, source first."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pi_retype.source.file import Call, SourceFile, read
from pi_retype.source.hits import Found, Query, gather_hits
from pi_retype.source.listing import Excerpt, Hits, Listing, Note, Part
from pi_retype.source.outline import Definition
from pi_retype.source.paths import Role, role_of
from pi_retype.source.views import view_definition
from pi_retype.toolboxes import ToolError

_MAX_HITS = 40
_MAX_HITS_OUTSIDE_SOURCE = 12
"""For tests and docs together, when there are too many hits and the source has some."""
_MAX_FILES = 20
_MAX_COUNTED_FILES = 20
_MAX_NAMESAKES = 4
"""A name with more definitions is a protocol, such as `__init__`: which one matters is the model's call."""
_DEFINITIONS_ROOM = 10000
_LONE_FUNCTION_ROOM = 2500
_LINE_WIDTH = 160

Defined = tuple[SourceFile, Definition]


async def find(
    call: Call,
    pattern: str,
    *,
    path: str | Sequence[str] | None = None,
    glob: str | None = None,
    context: int = 0,
    ignore_case: bool = False,
) -> Listing:
    """Searches for a regex. `data` has a `{path, line, text, symbol?}` for each hit, shown or not."""
    if not pattern:
        raise ToolError("src.find needs a pattern. To list a folder or outline a file, use src.show(path).")
    query = Query(pattern, [path] if isinstance(path, str) and path else path or ["."], glob, ignore_case)
    found = await gather_hits(call, query)
    if not found.lines and not found.notes and not ignore_case:
        query = replace(query, ignore_case=True)
        found = await gather_hits(call, query)
        if found.lines:  # to read, not for code to act on
            listing = await _list(call, query, found, context)
            return Listing([Note("No matches. Ignoring case:"), *listing.parts], [])
    return await _list(call, query, found, context)


async def _list(call: Call, query: Query, found: Found, context: int) -> Listing:
    notes = [Note(note) for note in found.notes]
    if not found.lines:
        return Listing([*notes, Note("No matches.")], [])
    definers = _definers(query, found)
    order = sorted(found.lines, key=lambda path: (role_of(path), path not in definers, path))
    shares = _shares(
        {path: len(found.lines[path]) for path in order}, _MAX_HITS // (1 + min(max(context, 0), 3))
    )
    wanted = list(dict.fromkeys([*shares, *definers[:_MAX_FILES]]))
    files = dict(zip(wanted, await asyncio.gather(*(_read(call, path) for path in wanted)), strict=True))
    parts: list[Part] = [*notes, *_expansions(query, found, files)]
    shown = [part for part in parts if isinstance(part, Excerpt)]
    for path, share in shares.items():
        spans = [range(part.start, part.end + 1) for part in shown if part.file is files[path]]
        lines = {n: text for n, text in found.lines[path].items() if not any(n in span for span in spans)}
        parts += _hits(files[path], lines, share, context, query)
    parts += _remainder(found, [path for path in order if path not in shares])
    data = [
        _describe(path, *hit, files.get(path)) for path in order for hit in sorted(found.lines[path].items())
    ]
    return Listing(parts, data)


async def _read(call: Call, path: str) -> SourceFile:
    """A file that cannot be read still has its hits listed, without definitions."""
    try:
        return await read(call, path)
    except ToolError:
        return SourceFile(path, "")


def _definers(query: Query, found: Found) -> list[str]:
    """The files that may define a searched name, likeliest first."""
    defining = re.compile(query.defining, re.IGNORECASE * query.ignore_case)
    paths = {
        path
        for path, lines in found.lines.items()
        if query.names and any(defining.search(text[:_LINE_WIDTH]) for text in lines.values())
    }
    return sorted({*paths, *found.definers}, key=lambda path: (role_of(path), path))


def _shares(counts: Mapping[str, int], room: int) -> dict[str, int]:
    """How many hits each file may show. Source is served first, and files of a kind take turns."""
    if sum(counts.values()) <= room // 2:
        return dict(counts)
    shares: Counter[str] = Counter()
    for role in Role:
        paths = [path for path in counts if role_of(path) == role][: _MAX_FILES - len(shares)]
        if role == Role.VENDORED and shares:
            break
        allowed = min(room, _MAX_HITS_OUTSIDE_SOURCE // role) if shares else room
        turns = sorted((turn, rank) for rank, path in enumerate(paths) for turn in range(counts[path]))[
            :allowed
        ]
        shares.update(paths[rank] for _, rank in turns)
        room -= len(turns)
    return shares


def _expansions(query: Query, found: Found, files: Mapping[str, SourceFile]) -> list[Part]:
    """The source to show whole: what defines the searched names, else the one function that has the hits."""
    matched = [
        (file, definition)
        for path, file in sorted(files.items(), key=lambda item: role_of(item[0]))
        for definition in file.definitions
        if definition.line in found.lines.get(path, ()) or definition.line in found.definers.get(path, ())
    ]
    chosen = _choose(query, matched)
    if not chosen:
        return _lone_function(found, files)
    parts: list[Part] = []
    room = _DEFINITIONS_ROOM
    for index, (file, definition) in enumerate(chosen):
        share = max(room // min(len(chosen) - index, 2), _LONE_FUNCTION_ROOM // 4)
        view = view_definition(
            file, definition, min(share, _LONE_FUNCTION_ROOM) if definition.kind == "value" else share
        )
        room -= sum(file.size(part.start, part.end) for part in view if isinstance(part, Excerpt))
        parts += view
    return parts


def _choose(query: Query, matched: Sequence[Defined]) -> list[Defined]:
    def fold(name: str) -> str:
        return (name.lower() if query.ignore_case else name).strip("#?!")

    chosen: list[Defined] = []
    for name in sorted(map(fold, query.names), key=fold(query.pattern).find):
        exact = [(file, d) for file, d in matched if fold(d.name) == name]
        partial = [(file, d) for file, d in matched if name in fold(d.name) and _is_source_code(file, d)]
        candidates = exact or (partial if len(partial) <= 2 else [])
        best = min(map(_rank, candidates), default=None)
        candidates = [candidate for candidate in candidates if _rank(candidate) == best]
        if len({(file.path, d.label) for file, d in candidates}) <= _MAX_NAMESAKES:
            chosen += [candidate for candidate in candidates[: 2 * _MAX_NAMESAKES] if candidate not in chosen]
    return chosen[: 3 * _MAX_NAMESAKES]


def _rank(defined: Defined) -> tuple[Role, bool]:
    file, definition = defined
    return role_of(file.path), definition.kind == "value" and definition.depth > 0


def _is_source_code(file: SourceFile, definition: Definition) -> bool:
    return role_of(file.path) == Role.SOURCE and definition.kind in ("function", "class")


def _lone_function(found: Found, files: Mapping[str, SourceFile]) -> list[Part]:
    """A search for a message or an expression that leads to one short function would be followed by a look at it."""
    paths = [path for path in found.lines if role_of(path) == Role.SOURCE]
    if len(paths) != 1 or paths[0] not in files:
        return []
    file = files[paths[0]]
    function, *others = {file.around(line) for line in found.lines[file.path]}
    if others or not function or function.kind != "function":
        return []
    fits = file.size(function.start, function.end) <= _LONE_FUNCTION_ROOM
    return view_definition(file, function) if fits else []


def _hits(file: SourceFile, lines: Mapping[int, str], share: int, context: int, query: Query) -> list[Part]:
    """A file's share of its hits. Those that define something come first, and imports last."""
    headers = {definition.line for definition in file.definitions}
    ranked = sorted(lines, key=lambda n: (n not in headers, file.around(n) is None, n))
    numbers, omitted = sorted(ranked[:share]), len(ranked[share:])
    is_plain = all(n <= len(file.lines) and len(file.lines[n - 1]) <= 3 * _LINE_WIDTH for n in numbers)
    if context <= 0 or not is_plain:
        return [Hits(file, [(number, _shorten(lines[number], query)) for number in numbers], omitted)]
    windows: list[Excerpt] = []
    for number in numbers:
        start, end = max(number - context, 1), min(number + context, len(file.lines))
        definition = file.around(number)
        if windows and start <= windows[-1].end + 1:
            windows[-1] = replace(windows[-1], end=end)
        else:
            windows.append(
                Excerpt(file, start, end, f"in {definition.label} {definition.span}" if definition else "")
            )
    return [*windows, *([Note(f"+{omitted} more")] if omitted else [])]


def _shorten(text: str, query: Query) -> str:
    """A line without its indentation; of a long one, the part with a searched name."""
    text = text.strip()
    if len(text) <= _LINE_WIDTH:
        return text
    found = min((at for name in query.names if (at := text.lower().find(name.lower())) >= 0), default=0)
    start = max(min(found - _LINE_WIDTH // 3, len(text) - _LINE_WIDTH), 0)
    return "…" * (start > 0) + text[start : start + _LINE_WIDTH] + "…" * (start + _LINE_WIDTH < len(text))


def _remainder(found: Found, paths: Sequence[str]) -> list[Note]:
    """Counts for the files whose hits are not listed."""
    notes = []
    if paths:
        counts = ", ".join(f"{path} {len(found.lines[path])}" for path in paths[:_MAX_COUNTED_FILES])
        more = f", +{len(paths) - _MAX_COUNTED_FILES} files" if len(paths) > _MAX_COUNTED_FILES else ""
        notes.append(Note(f"More hits: {counts}{more}"))
    if found.capped:
        notes.append(Note("Too many hits to count: narrow the pattern, path or glob."))
    return notes


def _describe(path: str, line: int, text: str, file: SourceFile | None) -> dict[str, Any]:
    definition = file.around(line) if file else None
    where = (
        {"symbol": definition.label, "start": definition.start, "end": definition.end} if definition else {}
    )
    return {"path": path, "line": line, "text": text, **where}
