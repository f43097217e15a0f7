"""Gets the rest of a search whose results do not fit into the 50 KiB of one answer, folder by folder.

That is not enough for a single file with so many hits, or a single folder with so many names.
"""

import asyncio
import contextlib
import os
from collections.abc import Iterable

from pi_retype.limits import HITS, PI_SEARCH_CALLS
from pi_retype.tools import Arguments, ToolError, globs
from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.listings import ListedHits, Page, page_of
from pi_retype.tools.ripgrep import unreadable_paths

_CALLS_AT_ONCE = 8
_HITS_IN_A_PAGE = 5000  # about what an answer holds at most; it stops ripgrep early


class _Pager:
    """What was gathered stays when a call fails, and `is_complete` is then false."""

    def __init__(self, execute: Execute, arguments: Arguments, files: Files) -> None:
        self.is_complete = True
        self._execute = execute
        self._arguments = {name: value for name, value in arguments.items() if name != "context"}
        self._files = files
        self._root = files.spelling(str(arguments.get("path") or "."))
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._calls = 0

    async def _call(self, tool: str, folder: str, **arguments: object) -> Answer:
        async with self._slots:
            self._calls += 1
            if self._calls > PI_SEARCH_CALLS:
                raise ToolError(f"A search may take {PI_SEARCH_CALLS:,} calls.")
            path = path_below(self._root, folder)
            return await self._execute(tool, {**self._arguments, "path": path, **arguments})


class GrepPager(_Pager):
    """Searches each subfolder that a full answer names on its own, and then the folder again without them."""

    def __init__(self, execute: Execute, arguments: Arguments, files: Files, limit: int) -> None:
        super().__init__(execute, arguments, files)
        self.hits: ListedHits = {}
        self.unreadable: list[str] = []
        self._glob = str(self._arguments.pop("glob", None) or "")
        self._is_wanted = globs.selector(self._glob)
        self._limit = limit

    async def search(self, folder: str = "", first: Answer | None = None) -> None:
        """`folder` is empty, or ends in a slash. `first` is its first answer, if that is known."""
        done: set[str] = set()
        async with asyncio.TaskGroup() as subfolders:
            try:
                names = self.misreported(folder) or self._take(
                    folder, first or await self._grep(folder, done)
                )
                while names:
                    if not names.isdisjoint(done) or sum(map(len, self.hits.values())) > self._limit:
                        raise ToolError("The search is past its limit, or does not advance.")
                    for name in names:
                        if name.endswith("/") and not globs.excludes(self._glob, folder + name):
                            subfolders.create_task(self.search(folder + name))
                    done |= names
                    names = self._take(folder, await self._grep(folder, done))
            except ToolError:
                self.is_complete = False

    def misreported(self, folder: str) -> set[str]:
        """Pi gives only the base name for a hit below a subfolder whose name starts with two dots."""
        with (
            contextlib.suppress(OSError),
            os.scandir(self._files.locate(path_below(self._root, folder))) as found,
        ):
            return {
                f"{e.name}/" for e in found if e.name.startswith("..") and e.is_dir(follow_symlinks=False)
            }
        return set()

    async def _grep(self, folder: str, done: set[str]) -> Answer:
        """A call takes one glob, so the stage's is applied here where it cannot be passed on."""
        glob = "" if "/" in self._glob else self._glob
        if done:
            # An older Pi starts a glob at the working folder, and not at the one searched.
            start = self._files.name_of(path_below(self._root, folder)) + "/"
            starts = ("", start.removeprefix("./")) if self._files.pi_version < (1, 11) else ("",)
            glob = "!/{" + ",".join(globs.escape(s + name.rstrip("/")) for s in starts for name in done) + "}"
        return await self._call("grep", folder, limit=_HITS_IN_A_PAGE, **({"glob": glob} if glob else {}))

    def _take(self, folder: str, answer: Answer) -> set[str]:
        """Keeps an answer's hits. If more are to come, gives the names in `folder` to leave out next."""
        if answer.is_error:
            if not (failed := unreadable_paths(answer.text)):
                raise answer.error()
            absolute = self._files.absolute(path_below(self._root, folder))
            paths = [os.path.relpath(os.path.join(absolute, path), absolute) for path in failed]
            self.unreadable += [folder + path for path in paths if "/" not in path]
            return _first_parts(paths)
        page = page_of(answer)
        found = page.hits()
        for path, lines in found.items():
            if self._is_wanted(folder + path):
                self.hits.setdefault(folder + path, {}).update(lines)
        if not page.is_full:
            return set()
        if not found:
            raise ToolError("The answer has no hits that can be read.")
        *finished, last = found  # ripgrep reports file by file
        if finished or "/" in last:
            return _first_parts(finished or [last])
        if self._is_wanted(folder + last):
            self.is_complete = False
        return {last}


class FindPager(_Pager):
    """Lists the children of a folder whose answer is full, and searches each subfolder on its own."""

    def __init__(self, execute: Execute, arguments: Arguments, files: Files) -> None:
        super().__init__(execute, arguments, files)
        self.paths: set[str] = set()
        pattern, root = str(arguments.get("pattern")), files.absolute(self._root)
        # What is left keeps its first slash, which ties it to the folder searched.
        self._pattern = pattern.removeprefix(globs.escape(root)).removeprefix(root)
        self._is_wanted = globs.matcher(self._pattern, ignore_case=pattern == pattern.lower())

    async def split(self, folder: str = "") -> None:
        # Only an absolute pattern means "directly in this folder" to every Pi.
        absolute = self._files.absolute(path_below(self._root, folder)).rstrip("/")
        children = await self._find(folder, f"{globs.escape(absolute)}/*")
        subfolders = [folder + name for name in children.rows if name.endswith("/")]
        await asyncio.gather(*map(self._search, subfolders))

    async def _search(self, folder: str) -> None:
        if (await self._find(folder, "*" if "/" in self._pattern else self._pattern)).is_full:
            await self.split(folder)

    async def _find(self, folder: str, pattern: str) -> Page:
        if len(self.paths) <= HITS:
            with contextlib.suppress(ToolError):
                page = page_of(await self._call("find", folder, pattern=pattern, limit=HITS))
                self.paths.update(filter(self._is_wanted, (folder + row for row in page.rows)))
                return page
        self.is_complete = False
        return Page([])


def _first_parts(paths: Iterable[str]) -> set[str]:
    """A subfolder keeps its slash."""
    return {"".join(path.partition("/")[:2]) for path in paths}
