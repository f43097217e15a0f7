"""The results of Pi's `grep`, `find` and `ls`: all of them, and no text that `read` would not show.

Plain Pi has `grep` switched off, so users' hooks guard only `read`. Where there are such hooks, each file
with hits is read, and a hit's text counts only if that read shows it.
"""

import asyncio
import os
from dataclasses import dataclass, field, replace

from pi_retype.limits import CALLS_AT_ONCE, HITS
from pi_retype.tools import Arguments, Result, ToolError, cut_mark, globs, skipped_note
from pi_retype.tools.editing import whole_number
from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.listings import CUT_LINE, ListedHits, ListedRow, Page, is_cut, page_of
from pi_retype.tools.pi.paging import FindPager, GrepPager
from pi_retype.tools.pi.reading import pages_with
from pi_retype.tools.ripgrep import unreadable_paths

_HIDDEN = cut_mark("read does not show this line")


async def listing_result(execute: Execute, name: str, arguments: Arguments, files: Files) -> Result:
    """For `find` and `ls`."""
    limit = _limit(arguments)
    arguments = {**arguments, "limit": arguments.get("limit") or HITS}
    if files.pi_version < (1, 11) and (pattern := str(arguments.get("pattern"))).startswith("./"):
        root = files.absolute(str(arguments.get("path") or "."))  # an older Pi matches nothing for `./`
        arguments = {**arguments, "pattern": f"{globs.escape(root)}/{pattern[2:]}"}
    answer = await execute(name, arguments)
    first = page_of(answer)
    names, is_complete = first.rows, not first.is_full
    if first.overflows and name == "find":
        pager = FindPager(execute, arguments, files)
        await pager.split()
        names = sorted(pager.paths.union(names))
        is_complete = pager.is_complete and not first.at_limit and len(first.rows) < first.total <= len(names)
    folder = str(arguments.get("path") or "")
    data = [path_below(folder, row) for row in names[:limit]]
    return Result("\n".join(first.rows) or answer.text, data, truncated=not is_complete)


@dataclass
class _Found:
    """A search's hits, and the rows of its text. Their paths start at `folder`."""

    folder: str
    hits: ListedHits
    rows: list[ListedRow]
    is_complete: bool
    unreadable: list[str] = field(default_factory=list)


async def grep_result(execute: Execute, arguments: Arguments, files: Files) -> Result:
    limit = _limit(arguments)
    arguments = {**arguments, "limit": arguments.get("limit") or HITS}
    answer = await execute("grep", arguments)
    must_check = bool(answer.details.get("mustCheck"))
    found = await _gather(execute, arguments, files, answer)
    lines = {name: {**hits} for name, hits in found.hits.items()}
    for row in found.rows:
        lines.setdefault(row.path, {})[row.number] = row.text
    shown = await _as_read_shows(execute, found.folder, lines, must_check=must_check)

    hits = {
        name: {n: shown[name][n] for n in numbers} for name, numbers in found.hits.items() if name in shown
    }
    data = _data(found.folder, hits)
    has_cut_line = any(is_cut(line) for each in hits.values() for line in each.values())
    rows = (row for row in found.rows if row.path in shown)
    text = "\n".join(str(replace(r, text=_HIDDEN) if shown[r.path][r.number] == _HIDDEN else r) for r in rows)
    if not lines and not must_check and not answer.is_error:
        text = answer.text  # another extension's grep may have a format of its own
    warnings = (
        *skipped_note("cannot be opened", [path_below(found.folder, name) for name in found.unreadable]),
        *skipped_note("read is refused", [path_below(found.folder, name) for name in lines.keys() - shown]),
    )
    is_truncated = not found.is_complete or len(data) > limit or has_cut_line
    return Result(text or "No matches found", data[:limit], truncated=is_truncated, warnings=warnings)


async def _gather(execute: Execute, arguments: Arguments, files: Files, answer: Answer) -> _Found:
    """All hits of the search that gave `answer`."""
    path, has_context = files.spelling(str(arguments.get("path") or "")), bool(arguments.get("context"))
    is_folder = os.path.isdir(files.locate(path))
    has_unreadable = answer.is_error and is_folder and bool(unreadable_paths(answer.text))
    first = Page([]) if has_unreadable else page_of(answer)
    hits, rows = first.hits(has_context=has_context), first.lines(has_context=has_context)
    is_complete = not first.is_full and len(rows) == len(first.rows)
    if hits.keys() == {os.path.basename(path)} and not is_folder:  # Pi names a file by its base name alone
        return _Found(os.path.dirname(path), hits, rows, is_complete)
    pager = GrepPager(execute, arguments, files, _limit(arguments))
    # An older Pi starts a glob with a slash at the working folder, and not at the one searched.
    glob, is_elsewhere = str(arguments.get("glob") or ""), files.locate(path) != files.locate(".")
    if files.pi_version < (1, 11) and "/" in glob and (is_elsewhere or "./" in glob):
        first = Page([])
        await pager.search()
    elif first.overflows or has_unreadable or pager.misreported(""):
        await pager.search("", None if has_context else answer)
    else:
        return _Found(path, hits, rows, is_complete)
    every_row = [
        ListedRow(name, ":", *hit)
        for name, each in sorted(pager.hits.items())
        for hit in sorted(each.items())
    ]
    # A glob such as `*` takes in ignored files, which the further calls cannot do.
    has_all = not first.at_limit and (has_context or len(every_row) >= first.total)
    rows = rows if first.overflows else every_row[: _limit(arguments)]
    return _Found(path, pager.hits, rows, pager.is_complete and has_all, pager.unreadable)


def _limit(arguments: Arguments) -> int:
    return min(max(1, whole_number(arguments.get("limit")) or HITS), HITS)


def _data(folder: str, hits: ListedHits) -> list[dict[str, object]]:
    data: list[dict[str, object]] = []
    for name, lines in sorted(hits.items()):
        path = path_below(folder, name)
        for number, text in sorted(lines.items()):
            marked = text.removesuffix(CUT_LINE) + cut_mark("the line goes on") if is_cut(text) else text
            data.append({"path": path, "line": number, "text": marked})
    return data


async def _as_read_shows(execute: Execute, folder: str, found: ListedHits, *, must_check: bool) -> ListedHits:
    """The lines in full where `grep` cut them. With `must_check`, less all that `read` does not show."""
    slots = asyncio.Semaphore(CALLS_AT_ONCE)
    shown: ListedHits = {}

    async def read_file(name: str, lines: dict[int, str]) -> None:
        wanted = [number for number, text in lines.items() if must_check or is_cut(text)]
        checked = dict.fromkeys(lines, _HIDDEN) if must_check else {**lines}
        try:
            async with slots:
                async for offset, page, numbers in pages_with(execute, path_below(folder, name), wanted):
                    rows = page.removeprefix("\ufeff").split("\n")
                    for number in numbers:
                        text, row = lines[number], "".join(rows[number - offset : number - offset + 1])
                        start = text.removesuffix(CUT_LINE)[:-1] if is_cut(text) else text
                        if is_cut(text) and row.startswith(start):
                            checked[number] = row.removesuffix("\r")
                        elif start in row or start in page:  # a hook may have moved the line
                            checked[number] = text
        except ToolError:
            if must_check:
                return
        shown[name] = checked

    await asyncio.gather(*(read_file(name, lines) for name, lines in found.items()))
    return shown
