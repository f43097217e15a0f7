"""All the results of `grep`, `find` and `ls`. An answer of Pi's holds 50 KiB, so the rest comes in parts."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import Any

from pi_retype.limits import HITS, PI_SEARCH_CALLS
from pi_retype.tools import Arguments, Result, ToolError, cut_mark, globs
from pi_retype.tools.paths import locate, path_below
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.grepping import CUT_LINE, Search, is_cut
from pi_retype.tools.pi.listings import Page, page_of
from pi_retype.tools.pi.reading import whole_number
from pi_retype.tools.pi.walking import Walk

_CALLS_AT_ONCE = 8


async def search_result(execute: Execute, name: str, arguments: Arguments, cwd: Path) -> Result:
    limit = min(max(1, whole_number(arguments.get("limit")) or HITS), HITS)
    arguments = {**arguments, "limit": arguments.get("limit") or HITS}
    answer = await execute(name, arguments)
    first = page_of(answer)
    with _Parts(execute) as parts:
        if name == "grep":
            data, is_whole = await _hits(parts, arguments, first, cwd)
        else:
            data, is_whole = await _paths(parts, name, arguments, first, cwd)
    is_whole &= len(data) <= limit and not first.at_limit
    return Result("\n".join(first.rows) or answer.text, data[:limit], truncated=not is_whole)


class _Parts:
    """Makes the further calls of one search: a few at a time, a limited number, and none once it is over."""

    def __init__(self, execute: Execute) -> None:
        self._execute = execute
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._left = PI_SEARCH_CALLS

    def __enter__(self) -> Execute:
        return self._call

    def __exit__(self, *_: object) -> None:
        self._left = 0

    async def _call(self, name: str, arguments: Arguments) -> Answer:
        async with self._slots:
            if self._left <= 0:
                raise ToolError(f"A search may take {PI_SEARCH_CALLS:,} calls.")
            self._left -= 1
            return await self._execute(name, arguments)


async def _hits(execute: Execute, arguments: Arguments, first: Page, cwd: Path) -> tuple[list[Any], bool]:
    path, has_context = str(arguments.get("path") or ""), bool(arguments.get("context"))
    hits = first.hits(has_context=has_context)
    # Pi names a file that it searched by its base name alone.
    is_file = {hit[0] for hit in hits} == {os.path.basename(path)} and not os.path.isdir(locate(cwd, path))
    folder = os.path.dirname(path) if is_file else path
    search = Search(execute, arguments, folder)
    search.add(hits)
    if first.overflows:
        try:
            await (search.in_one_file(hits[0][0]) if is_file else search.in_every_file(hits))
        except ToolError:
            search.is_whole = False
    if first.overflows or first.has_cut_lines:
        await search.with_whole_lines()
    data = []
    for name, lines in sorted(search.hits.items()):
        below = path_below(folder, name)
        for line, text in sorted(lines.items()):
            if (first.overflows or first.has_cut_lines) and is_cut(text):
                text, search.is_whole = text.removesuffix(CUT_LINE) + cut_mark("the line goes on"), False
            data.append({"path": below, "line": line, "text": text})
    return data, search.is_whole and (has_context or not first.overflows or len(data) >= (first.total or 0))


async def _paths(
    execute: Execute, name: str, arguments: Arguments, first: Page, cwd: Path
) -> tuple[list[Any], bool]:
    folder, names, is_whole = str(arguments.get("path") or ""), first.rows, not first.overflows
    if first.overflows:
        walk = Walk(execute, folder)
        with contextlib.suppress(ToolError):
            await (walk.children() if name == "ls" else walk.everything())
            is_whole = True
        pattern = str(arguments.get("pattern", "*")).removeprefix(f"{locate(cwd, folder)}/")
        found = {*filter(globs.matcher(pattern, ignore_case=pattern == pattern.lower()), walk.paths)}
        # `find` does the walking, and it leaves out the ignored files that `ls` counts.
        is_whole &= len(found) >= first.total if first.total else name == "find" and found >= {*names}
        names = sorted(found.union(names))
    return [path_below(folder, row) for row in names], is_whole
