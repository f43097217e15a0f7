"""`src.find`: shows the definition of the searched name, and other hits by line, source first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pi_retype.source.file import CallTool, SourceFile
from pi_retype.source.find.brief import list_briefly
from pi_retype.source.find.hits import Found, gather_hits
from pi_retype.source.find.query import Query
from pi_retype.source.find.wide import list_widely
from pi_retype.source.listing import Listing
from pi_retype.source.passages import Note, Passage
from pi_retype.source.paths import role_of
from pi_retype.tools import ToolError

_MAX_COUNTED_FILES = 8


async def find(
    call: CallTool,
    pattern: str,
    *,
    path: str | Sequence[str] | None = None,
    glob: str | None = None,
    context: int = 0,
    ignore_case: bool = False,
    wide: bool = False,
    budget: int = 16384,
) -> Listing:
    """Searches for a regex. `data` has every hit, shown or not. `wide` fills a reply of `budget` bytes."""
    if not pattern:
        raise ToolError("src.find needs a pattern. To list a folder or outline a file, use src.show(path).")

    async def search(query: Query) -> Listing:
        found = await gather_hits(call, query)
        order = sorted(found.lines, key=lambda path: (role_of(path), path))
        passages, files, unlisted = await (
            list_widely(call, found, order, budget) if wide else list_briefly(call, found, order, context)
        )
        data = [
            _describe(path, line, text, files.get(path))
            for path in order
            for line, text in sorted(found.lines[path].items())
        ]
        return Listing([*map(Note, found.notes), *passages, *_rest(found, unlisted)], data, found.truncated)

    query = Query(pattern, [path] if isinstance(path, str) and path else path or ["."], glob, ignore_case)
    if (listing := await search(query)).passages:
        return listing
    for guess, other in query.second_guesses():
        with suppress(ToolError):
            if passages := (await search(other)).passages:
                return Listing([Note(f"No matches. {guess}:"), *passages], [])  # not for code to act on
    ignored = "" if glob == "*" else ' Files that git ignores were skipped: glob "*" searches them too.'
    return Listing([Note(f"No matches.{ignored}")], [])


def _rest(found: Found, paths: Sequence[str]) -> list[Passage]:
    """Counts for the files whose hits are not listed."""
    notes: list[Passage] = []
    if paths:
        counts = [f"{path} {len(found.lines[path])}" for path in paths[:_MAX_COUNTED_FILES]]
        if others := paths[_MAX_COUNTED_FILES:]:
            counts.append(f"+{sum(len(found.lines[path]) for path in others)} in {len(others)} files")
        notes.append(Note(f"More hits: {', '.join(counts)}"))
    if found.truncated:
        notes.append(
            Note("The search stopped early, and .data lacks hits: narrow the pattern, path or glob.")
        )
    return notes


def _describe(path: str, line: int, text: str, file: SourceFile | None) -> dict[str, Any]:
    hit: dict[str, Any] = {"path": path, "line": line, "text": text}
    if definition := file and file.around(line):
        hit |= {"symbol": definition.label, "start": definition.start, "end": definition.end}
        if not definition.certain:
            hit["certain"] = False
    return hit
