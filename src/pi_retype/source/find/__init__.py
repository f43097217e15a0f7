"""`src.find`: shows the definition of the searched name, and other hits by line, source first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pi_retype.source.file import CallTool, SourceFile
from pi_retype.source.find.hits import gather_hits
from pi_retype.source.find.query import SearchQuery
from pi_retype.source.find.render import render
from pi_retype.source.listing import Listing
from pi_retype.source.passages import Note
from pi_retype.source.paths import role_of, scope_of
from pi_retype.tools import ToolError

_STOPPED_EARLY = "The search stopped early, and .data lacks hits: narrow the pattern, path or glob."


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
    """Searches for a regex. `data` has every hit, shown or not. `budget` is the reply's size in bytes."""
    if not pattern:
        raise ToolError("src.find needs a pattern. To list a folder or outline a file, use src.show(path).")

    async def search(query: SearchQuery) -> Listing:
        found = await gather_hits(call, query)
        passages, files = await render(call, found, context=context, wide=wide, budget=budget)
        if found.truncated:
            passages.append(Note(_STOPPED_EARLY))
        data = [
            _describe(path, line, text, files.get(path))
            for path in sorted(found.lines, key=lambda path: (role_of(path), path))
            for line, text in sorted(found.lines[path].items())
        ]
        return Listing([*map(Note, found.notes), *passages], data, found.truncated)

    query = SearchQuery(pattern, *scope_of(path or None, glob), ignore_case)
    if (listing := await search(query)).passages:
        return listing
    for guess, other in query.second_guesses():
        with suppress(ToolError):
            if passages := (await search(other)).passages:
                # Leave `data` empty, so that the stage's code does not act on a guessed pattern's hits.
                return Listing([Note(f"No matches. {guess}:"), *passages], [])
    ignored = "" if glob == "*" else ' Files that git ignores were skipped: glob "*" searches them too.'
    return Listing([Note(f"No matches.{ignored}")], [])


def _describe(path: str, line: int, text: str, file: SourceFile | None) -> dict[str, Any]:
    hit: dict[str, Any] = {"path": path, "line": line, "text": text}
    if definition := file and file.around(line):
        hit |= {"symbol": definition.label, "start": definition.start, "end": definition.end}
        if not definition.certain:
            hit["certain"] = False
    return hit
