"""Gets more hits than fit into one answer of Pi's `grep`, and the whole of the lines that it cuts."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from pi_retype.limits import HITS
from pi_retype.tools import Arguments, ToolError, globs
from pi_retype.tools.pi.answer import Execute
from pi_retype.tools.pi.listings import Hit, Page, page_of
from pi_retype.tools.pi.reading import read
from pi_retype.tools.pi.walking import Walk

CUT_LINE = "... [truncated]"
_FILES_IN_A_GLOB = 400
_HITS_IN_A_PART = 5000  # more than an answer holds; it only stops ripgrep early
_MATCHING_SECONDS = 2
_LINES_READ_ALONE = 8


class Search:
    """Gathers `hits` by file and line. They stay there if the search is cut short."""

    def __init__(self, execute: Execute, arguments: Arguments, folder: str) -> None:
        self.hits: dict[str, dict[int, str]] = {}
        self.is_whole = True
        self._execute = execute
        self._arguments = {name: value for name, value in arguments.items() if name != "context"}
        self._folder = folder

    def add(self, hits: Sequence[Hit]) -> None:
        for path, line, text in hits:
            self.hits.setdefault(path, {})[line] = text

    async def in_every_file(self, first: Sequence[Hit]) -> None:
        """Ripgrep reports file by file, so of a full answer only the last file is unfinished."""
        walk = Walk(self._execute, self._folder)
        await walk.everything()
        self.is_whole &= walk.paths >= self.hits.keys()  # `grep` saw a file that `find` ignores
        files = sorted({*filter(self._is_searched(), walk.paths)} - _finished(first))
        batches = (files[at : at + _FILES_IN_A_GLOB] for at in range(0, len(files), _FILES_IN_A_GLOB))
        await asyncio.gather(*map(self._in_files, batches))

    async def in_one_file(self, path: str) -> None:
        """No search can be narrowed to a part of a file, so the file is read, and its lines matched here."""
        known = self.hits.get(path, {})
        with contextlib.suppress(ToolError, re.error, TimeoutError):
            pattern = str(self._arguments.get("pattern"))
            regex = re.compile(
                re.escape(pattern) if self._arguments.get("literal") else pattern,
                re.IGNORECASE * bool(self._arguments.get("ignoreCase")),
            )
            lines = await self._lines(path)
            with _time_limit():
                found = {n: line.removesuffix("\r") for n, line in lines.items() if regex.search(line)}
            # Python's syntax is not quite ripgrep's, and a hook may have treated `read` differently.
            last = max(known, default=0)
            if known.keys() == {n for n in found if n <= last} and all(
                _agree(known[n], found[n]) for n in known
            ):
                self.hits[path] = found
                return
        self.is_whole = False

    async def with_whole_lines(self) -> None:
        await asyncio.gather(*map(self._complete_lines, self.hits))

    async def _in_files(self, files: Sequence[str]) -> None:
        if sum(map(len, self.hits.values())) > HITS:
            return
        page = await self._grep(files)
        self.add(hits := page.hits())
        if not page.is_full or not hits:
            return
        if not (finished := _finished(hits)):
            await self.in_one_file(hits[0][0])
        rest = sorted({*files} - (finished or {hits[0][0]}))
        parts = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        await asyncio.gather(*(self._in_files(part) for part in parts if part))

    async def _grep(self, files: Sequence[str]) -> Page:
        glob = globs.any_of(map(globs.escape, files))
        return page_of(
            await self._execute("grep", {**self._arguments, "glob": glob, "limit": _HITS_IN_A_PART})
        )

    def _is_searched(self) -> Callable[[str], bool]:
        glob = str(self._arguments.get("glob") or "*")
        matches = globs.matcher(glob.removeprefix("!"))

        def is_searched(path: str) -> bool:
            if not glob.startswith("!"):
                return not path.endswith("/") and matches(path)
            return not path.endswith("/") and not any(map(matches, _with_parents(path)))

        return is_searched

    async def _complete_lines(self, path: str) -> None:
        hits = self.hits[path]
        cut = [number for number, text in hits.items() if is_cut(text)]
        lines: dict[int, str] = {}
        if len(cut) > _LINES_READ_ALONE:
            with contextlib.suppress(ToolError):
                lines = await self._lines(path)
        for number in cut:
            with contextlib.suppress(ToolError, KeyError):
                line = (lines or await self._lines(path, number))[number].removesuffix("\r")
                if _agree(hits[number], line):
                    hits[number] = line

    async def _lines(self, path: str, only: int | None = None) -> dict[int, str]:
        place = {
            "path": os.path.join(self._folder or ".", path),
            **({"offset": only, "limit": 1} if only else {}),
        }
        text = (await read(self._execute, place, Path("/"), is_local=False)).text
        return dict(enumerate(text.removeprefix("\ufeff").removesuffix("\n").split("\n"), only or 1))


def is_cut(text: str) -> bool:
    # Pi counts UTF-16 units, and a hook may have changed the length.
    return text.endswith(CUT_LINE) and len(text) > 250


def _agree(hit: str, line: str) -> bool:
    return hit == line or (is_cut(hit) and line.startswith(hit.removesuffix(CUT_LINE)[:-1]))


def _finished(hits: Sequence[Hit]) -> set[str]:
    return {path for path, _, _ in hits if path != hits[-1][0]}


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents[:-1])]


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """Unlike ripgrep, Python can take for ever over a pattern, and the whole core would wait."""

    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MATCHING_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
