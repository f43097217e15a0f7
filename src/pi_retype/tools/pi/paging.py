"""Repeats a search in smaller parts, when its results do not fit into the 50 KiB of one of Pi's answers.

That is not enough for a single file with so many hits, or a single folder with so many names.
"""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from pi_retype.limits import HITS, PI_SEARCH_CALLS
from pi_retype.tools import Arguments, ToolError, globs
from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.pi.answer import Execute
from pi_retype.tools.pi.listings import Page, page_of
from pi_retype.tools.ripgrep import GrepLine, grep_options, hit_limit, ripgrep, unreadable_paths

_CALLS_AT_ONCE = 8
_FILES_IN_A_CALL = 100
_HITS_IN_A_CALL = 5000  # about what an answer holds at most; it stops ripgrep early


class Pager:
    """What was gathered stays when a call fails or a limit is reached, and `is_complete` is then false."""

    def __init__(self, execute: Execute, arguments: Arguments, files: Files) -> None:
        self.hits: list[GrepLine] = []
        self.paths: set[str] = set()
        self.unreadable: list[str] = []
        self.is_complete = True
        self._execute = execute
        self._arguments = arguments
        self._files = files
        self._root = files.spelling(str(arguments.get("path") or "."))
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._calls = 0

    async def grep(self) -> None:
        """Fills `hits`. Our own ripgrep only names the files that match: all text comes through Pi."""
        options = ["--files-with-matches", "--null", *grep_options(self._arguments), "."]
        found = ripgrep(options, Path(self._files.locate(self._root)), b"\0", self.unreadable)
        if names := sorted([os.fsdecode(name).removeprefix("./") async for name in found]):
            await self._grep_files(names)

    async def _grep_files(self, names: list[str]) -> None:
        """Halves the list until an answer is complete, and has exactly the files that were asked for."""
        if len(names) == 1:
            if page := await self._call("grep", names[0], limit=_HITS_IN_A_CALL):
                self.hits += (replace(hit, path=names[0]) for hit in page.lines())
                self.is_complete &= not page.is_full
            return
        if len(names) <= _FILES_IN_A_CALL:
            folder = os.path.join(os.path.commonpath(names), "")
            glob = self._glob_of(folder, [name.removeprefix(folder) for name in names])
            if not (page := await self._call("grep", folder, glob=glob, limit=_HITS_IN_A_CALL)):
                return
            hits = [replace(hit, path=folder + hit.path) for hit in page.lines()]
            if not page.is_full and {hit.path for hit in hits} == {*names}:
                self.hits += hits
                return
        middle = len(names) // 2
        await asyncio.gather(self._grep_files(names[:middle]), self._grep_files(names[middle:]))

    def _glob_of(self, folder: str, names: list[str]) -> str:
        # An older Pi starts a glob at the working folder, and not at the one searched.
        start = self._files.name_of(path_below(self._root, folder)) if self._files.is_older_pi else ""
        return "/{" + ",".join(globs.escape(os.path.normpath(os.path.join(start, n))) for n in names) + "}"

    async def find(self, folder: str = "") -> None:
        """Fills `paths`: lists the folder's children, and searches each subfolder on its own."""
        root, pattern = self._files.absolute(self._root), str(self._arguments.get("pattern"))
        # An absolute pattern keeps the slash after the root, which ties it to the folder searched.
        relative = pattern.removeprefix(globs.escape(root)).removeprefix(root)
        is_wanted = globs.matcher(relative, ignore_case=pattern == pattern.lower())

        async def search(place: str, glob: str) -> Page:
            page = await self._call("find", place, pattern=glob, limit=HITS) or Page([])
            self.paths.update(filter(is_wanted, (place + row for row in page.rows)))
            return page

        async def descend(subfolder: str) -> None:
            if (await search(subfolder, "*" if "/" in relative else relative)).is_full:
                await self.find(subfolder)

        # Only an absolute pattern means "directly in this folder" to every Pi.
        children = await search(folder, f"{globs.escape(os.path.join(root, folder))}*")
        await asyncio.gather(*(descend(folder + name) for name in children.rows if name.endswith("/")))

    async def _call(self, tool: str, path: str, **changed: object) -> Page | None:
        """One page of results. None if the call is refused, or if the search has reached a limit."""
        arguments = {key: value for key, value in self._arguments.items() if key not in ("context", "glob")}
        limit = hit_limit(arguments.get("limit"))
        async with self._slots:
            self._calls += 1
            if self._calls <= PI_SEARCH_CALLS and len(self.hits or self.paths) <= limit:
                try:
                    arguments |= {**changed, "path": path_below(self._root, path)}
                    return page_of(await self._execute(tool, arguments))
                except ToolError as error:
                    if unreadable_paths(str(error)):  # a search of fewer files will avoid that path
                        return Page([])
        self.is_complete = False
        return None
