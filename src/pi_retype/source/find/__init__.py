"""`src.find`: shows the definition of the searched name whole, and other hits by line, source first."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pi_retype.source.file import CallTool, SourceFile, read
from pi_retype.source.find.expansion import expand
from pi_retype.source.find.hits import Found, Query, gather_hits, second_guesses
from pi_retype.source.listing import Listing
from pi_retype.source.passages import Excerpt, Hits, Note, Passage
from pi_retype.source.paths import Role, role_of
from pi_retype.toolboxes import ToolError

_MAX_HITS = 40
_MAX_HITS_OUTSIDE_SOURCE = 12
"""For tests and docs together, when there are too many hits and the source has some."""
_MAX_FILES = 20
_MAX_COUNTED_FILES = 20
_LINE_WIDTH = 160


async def find(
    call: CallTool,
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
    listing = await _list(call, query, found, context)
    if listing.passages:
        return listing
    for guess, other in second_guesses(query):
        with suppress(ToolError):
            if passages := (await _list(call, other, await gather_hits(call, other), context)).passages:
                return Listing([Note(f"No matches. {guess}:"), *passages], [])  # not for code to act on
    return Listing([Note("No matches.")], [])


async def _list(call: CallTool, query: Query, found: Found, context: int) -> Listing:
    definers = _definers(query, found)
    order = sorted(found.lines, key=lambda path: (role_of(path), path not in definers, path))
    room = _MAX_HITS // (1 + min(max(context, 0), 3))
    shares = _shares({path: len(found.lines[path]) for path in order}, room)
    wanted = list(dict.fromkeys([*shares, *list(definers)[:_MAX_FILES]]))
    files = dict(zip(wanted, await asyncio.gather(*(_read(call, path) for path in wanted)), strict=True))
    passages: list[Passage] = [*map(Note, found.notes), *expand(query, found, files)]
    shown = [passage for passage in passages if isinstance(passage, Excerpt)]
    for path, share in shares.items():
        spans = [range(passage.start, passage.end + 1) for passage in shown if passage.file is files[path]]
        lines = {n: text for n, text in found.lines[path].items() if not any(n in span for span in spans)}
        passages += _hits(files[path], lines, share, context, query)
    passages += _remainder(found, [path for path in order if path not in shares])
    hits = [(path, *hit) for path in order for hit in sorted(found.lines[path].items())]
    return Listing(passages, [_describe(*hit, files.get(hit[0])) for hit in hits], found.capped)


async def _read(call: CallTool, path: str) -> SourceFile:
    """A file that cannot be read still has its hits listed, without definitions."""
    try:
        return await read(call, path)
    except ToolError:
        return SourceFile(path, "")


def _definers(query: Query, found: Found) -> dict[str, None]:
    """The files that may define a searched name: likeliest first, as an ordered set."""
    defining = re.compile(query.defining, re.IGNORECASE * query.ignore_case)
    owner = query.member[0].lower() if query.member else "/"
    ranked = [
        (role_of(path), owner not in path.lower().rpartition("/")[2], text[:1].isspace(), path)
        for path, lines in (*found.lines.items(), *found.definers.items())
        for text in lines.values()
        if query.names and defining.search(text[:_LINE_WIDTH])
    ]
    return dict.fromkeys(path for *_, path in sorted(ranked))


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


def _hits(
    file: SourceFile, lines: Mapping[int, str], share: int, context: int, query: Query
) -> list[Passage]:
    """A file's share of its hits. Whole words and definitions come first, and imports last."""
    headers = {definition.line for definition in file.definitions}
    names = query.names
    partial = {number for number, text in lines.items() if names.isdisjoint(re.findall(r"\w+", text))}
    ranked = sorted(lines, key=lambda n: (n in partial, n not in headers, file.around(n) is None, n))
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
