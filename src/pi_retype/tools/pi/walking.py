"""Lists more paths than fit into one answer of Pi's `find`, by asking for them in parts."""

import asyncio
import os
from collections.abc import Sequence

from pi_retype.limits import HITS
from pi_retype.tools import globs
from pi_retype.tools.pi.answer import Execute
from pi_retype.tools.pi.listings import Page, page_of

_FOLDERS_IN_A_GLOB = 200
_NOT_ASCII = "[! -~]"  # globs match bytes, so this stands for one byte of a character
_BYTES = [*(globs.escape(chr(code)) for code in range(32, 127) if chr(code) != "/"), _NOT_ASCII]


class Walk:
    """Gathers `paths` below a folder. They stay there if the walk is cut short."""

    def __init__(self, execute: Execute, root: str) -> None:
        self.paths: set[str] = set()
        self._execute = execute
        self._root = root

    async def everything(self, folder: str = "") -> None:
        """`folder` is "" or ends in a slash."""
        if not (await self._find(folder, "*")).is_full:
            return
        names = sorted(name for name in await self.children(folder) if name.endswith("/"))
        batches = (names[at : at + _FOLDERS_IN_A_GLOB] for at in range(0, len(names), _FOLDERS_IN_A_GLOB))
        await asyncio.gather(*(self._below(folder, batch) for batch in batches))

    async def children(self, folder: str = "") -> set[str]:
        return await self._starting_with(folder, [], _BYTES)

    async def _below(self, folder: str, names: Sequence[str]) -> None:
        if len(names) == 1:
            await self.everything(folder + names[0])
        elif (await self._find(folder, globs.any_of(f"{globs.escape(name)}**" for name in names))).is_full:
            half = len(names) // 2
            await asyncio.gather(self._below(folder, names[:half]), self._below(folder, names[half:]))

    async def _starting_with(self, folder: str, start: list[str], following: Sequence[str]) -> set[str]:
        """The names that are `start`, or that go on from it with one of `following`. All are single bytes."""
        if len(following) == 1:
            start, following = [*start, *following], _BYTES
        prefix = "".join(start)
        choices = [f"{prefix}{byte}*" for byte in following] + [prefix] * bool(prefix)
        page = await self._find(folder, globs.any_of(choices))
        names = {row for row in page.rows if "/" not in row.rstrip("/")}
        if not page.is_full:
            return names
        # The bytes that this page had come first, because names in one folder mostly share their starts.
        seen = {_byte_at(name.rstrip("/"), len(start)) for name in names}
        likely = [byte for byte in following if byte in seen] or list(following)
        half = len(likely) // 2
        parts = likely[:half], likely[half:], [byte for byte in following if byte not in likely]
        return names.union(
            *await asyncio.gather(*(self._starting_with(folder, start, p) for p in parts if p))
        )

    async def _find(self, folder: str, pattern: str) -> Page:
        arguments = {"pattern": pattern, "path": os.path.join(self._root or ".", folder), "limit": HITS}
        page = page_of(await self._execute("find", arguments))
        self.paths.update(folder + row for row in page.rows)
        return page


def _byte_at(name: str, position: int) -> str:
    byte = name.encode(errors="replace")[position : position + 1]
    return globs.escape(byte.decode()) if b" " <= byte <= b"~" else _NOT_ASCII
