"""What a place such as `a.py#Class.method` or `a.py:10-40` can mean."""

import asyncio
import re
from dataclasses import dataclass
from posixpath import normpath

from pi_retype.source.file import CallTool, SourceFile, read
from pi_retype.tools import ToolError


@dataclass(frozen=True)
class Place:
    path: str
    symbol: str = ""
    lines: str = ""
    """`120`, `10-40`, `10,40`, `10-` or `-15`."""

    def range_in(self, length: int) -> tuple[int, int]:
        """The first and the last line as written, in a file of that many lines. They may lie outside it."""
        first, dash, last = self.lines.replace(",", "-").partition("-")
        if not first:
            return length - int(last) + 1, length
        return int(first), int(last) if last else max(length, int(first)) if dash else int(first)


def _readings(written: str) -> list[Place]:
    """What a place can mean, likeliest first: `#` and `:` are legal in paths too."""
    readings = []
    if numbered := re.fullmatch(
        r"([^#]+?)(?::|#(?=L))L?(\d{1,9}(?:[-,]L?\d{0,9})?|-\d{1,9})(?::\d*)?", written
    ):
        readings.append(Place(numbered[1], lines=numbered[2].replace("L", "")))
    for mark in list(re.finditer(r"#|::?(?=[^\W\d])", written))[:3]:
        if mark.start():
            readings.append(Place(written[: mark.start()], symbol=written[mark.end() :]))
    return [*readings, Place(written)]


class SourceFiles:
    """The files of one use of `src`. Each is read once, so that all of its places see the same text."""

    def __init__(self, call: CallTool) -> None:
        self._call = call
        self._reads: dict[str, asyncio.Future[SourceFile]] = {}

    async def read(self, path: str) -> SourceFile | ToolError:
        key = path if path.startswith(("@", "~")) else f"./{normpath(path)}"
        if key not in self._reads:
            self._reads[key] = asyncio.ensure_future(read(self._call, path))
        try:
            return await self._reads[key]
        except ToolError as error:
            return error

    async def open(self, written: str) -> tuple[Place, SourceFile | ToolError]:
        """The first reading of a place whose path exists, or else the likeliest, with its file or failure."""
        readings = _readings(written.strip()[:1000] or ".")
        for place in readings:
            file = await self.read(place.path)
            if isinstance(file, SourceFile) or file.kind != "missing":
                return place, file
        return readings[0], await self.read(readings[0].path)
