"""The results of Pi's `grep`, `find` and `ls`: all of them, and no text that `read` would not show.

Plain Pi has `grep` switched off, so users' hooks guard only `read`. Where there are such hooks, each file
with hits is read, and a hit's text counts only if that read shows it.
"""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from pi_retype.limits import CALLS_AT_ONCE, HITS
from pi_retype.tools import Arguments, Result, ToolError, cut_mark, globs, skipped_note
from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.listings import Page, page_of
from pi_retype.tools.pi.paging import Pager
from pi_retype.tools.pi.reading import pages_with
from pi_retype.tools.ripgrep import CUT_LINE, GrepLine, hit_limit, unreadable_paths

_HIDDEN = cut_mark("read does not show this line")


async def listing_result(execute: Execute, name: str, arguments: Arguments, files: Files) -> Result:
    """The result of a call of `find` or `ls`."""
    folder = str(arguments.get("path") or "")
    arguments = {**arguments, "limit": arguments.get("limit") or HITS}
    if files.is_older_pi and (pattern := str(arguments.get("pattern"))).startswith("./"):
        # An older Pi matches nothing for `./`.
        arguments = {**arguments, "pattern": f"{globs.escape(files.absolute(folder))}/{pattern[2:]}"}
    answer = await execute(name, arguments)
    first = page_of(answer)
    names, is_complete = first.rows, not first.is_full
    if first.overflows and name == "find":
        pager = Pager(execute, arguments, files)
        await pager.find()
        names = sorted(pager.paths.union(names))
        is_complete = pager.is_complete and not first.at_limit and len(first.rows) < first.total <= len(names)
    data = [path_below(folder, row) for row in names[: hit_limit(arguments["limit"])]]
    return Result("\n".join(first.rows) or answer.text, data, truncated=not is_complete)


async def grep_result(execute: Execute, arguments: Arguments, files: Files) -> Result:
    arguments = {**arguments, "limit": arguments.get("limit") or HITS}
    limit, has_context = hit_limit(arguments["limit"]), bool(arguments.get("context"))
    answer = await execute("grep", arguments)
    folder = files.spelling(str(arguments.get("path") or ""))
    is_folder = os.path.isdir(files.locate(folder))
    is_unusable = is_folder and _is_unusable(answer, str(arguments.get("glob") or ""), folder, files)
    # Searching file by file would get around a hook that changes the call, for example to leave files out.
    may_repeat = is_folder and not answer.details.get("isRedirected")
    first = Page([]) if is_unusable and may_repeat else page_of(answer)
    rows = first.lines(has_context=has_context)
    hits = {row for row in rows if row.is_hit}
    is_complete = not (first.is_full or is_unusable) and len(rows) == len(first.rows)

    pager = Pager(execute, arguments, files)
    if may_repeat and (is_unusable or first.overflows):
        await pager.grep()
        hits.update(pager.hits)
        rows = rows or sorted(hits)[:limit]
        is_complete = pager.is_complete and not first.at_limit and (has_context or len(hits) >= first.total)
    elif not is_folder and {row.path for row in rows} == {os.path.basename(folder)}:
        folder = os.path.dirname(folder)  # Pi names a file that is searched alone by its base name

    must_check = bool(answer.details.get("mustCheck"))
    shown, refused = await _as_read_shows(execute, folder, [*rows, *hits], must_check=must_check)
    places = sorted({(hit.path, hit.number) for hit in hits if hit.path in shown})
    paths = {name: path_below(folder, name) for name in shown}
    data = [{"path": paths[name], "line": n, "text": _with_mark(shown[name][n])} for name, n in places]
    rows = [row for row in rows if row.path in shown]
    rows = [replace(row, text=_HIDDEN) if shown[row.path][row.number] == _HIDDEN else row for row in rows]
    # Another extension's grep may have a format of its own, in which no line is recognised.
    text = "\n".join(map(str, rows)) if shown or must_check or is_unusable else answer.text
    warnings = (
        *skipped_note("cannot be opened", [path_below(folder, name) for name in pager.unreadable]),
        *skipped_note("read is refused", refused),
    )
    is_truncated = not is_complete or len(data) > limit or any(_is_cut(shown[name][n]) for name, n in places)
    return Result(text or "No matches found", data[:limit], truncated=is_truncated, warnings=warnings)


def _is_unusable(answer: Answer, glob: str, folder: str, files: Files) -> bool:
    """Whether Pi's search of a folder has missed hits, or given them wrong paths."""
    if answer.is_error:  # one subfolder that cannot be opened fails the whole search
        return bool(unreadable_paths(answer.text))
    if files.is_older_pi and "/" in glob and ("./" in glob or files.locate(folder) != files.locate(".")):
        return True  # an older Pi starts a glob at the working folder, and matches nothing for `./`
    # Pi gives only the base name for a hit below a subfolder whose name starts with two dots.
    return any(Path(files.locate(folder)).glob("..?*"))


def _is_cut(line: str) -> bool:
    # Pi cuts at 500 UTF-16 units, and a hook may have changed the length.
    return line.endswith(CUT_LINE) and len(line) > 250


def _with_mark(line: str) -> str:
    return line.removesuffix(CUT_LINE) + cut_mark("the line goes on") if _is_cut(line) else line


async def _as_read_shows(
    execute: Execute, folder: str, lines: list[GrepLine], *, must_check: bool
) -> tuple[dict[str, dict[int, str]], list[str]]:
    """The lines by file and number, in full where `grep` cut them, and the files that `read` refused.

    With `must_check`, a refused file is left out, and a line that `read` does not show becomes a mark.
    """
    shown: dict[str, dict[int, str]] = {}
    for line in lines:
        shown.setdefault(line.path, {})[line.number] = line.text
    refused: list[str] = []
    slots = asyncio.Semaphore(CALLS_AT_ONCE)

    async def read_file(name: str, texts: dict[int, str]) -> None:
        wanted = [number for number, text in texts.items() if must_check or _is_cut(text)]
        try:
            async with slots:
                async for offset, page, numbers in pages_with(execute, path_below(folder, name), wanted):
                    rows = dict(enumerate(page.removeprefix("\ufeff").split("\n"), offset))
                    for number in numbers:
                        text, row = texts[number], rows.get(number, "")
                        start = text.removesuffix(CUT_LINE)[:-1] if _is_cut(text) else text
                        if _is_cut(text) and row.startswith(start):
                            texts[number] = row.removesuffix("\r")
                        elif must_check and start not in row and start not in page:  # a hook may move a line
                            texts[number] = _HIDDEN
        except ToolError:
            if must_check:
                del shown[name]
                refused.append(path_below(folder, name))

    await asyncio.gather(*(read_file(name, texts) for name, texts in shown.items()))
    return shown, refused
