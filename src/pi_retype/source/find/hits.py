"""Gathers a search's matching lines from the toolbox's grep, and reads the files that they are in."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from posixpath import basename

from pi_retype.source.file import CallTool, SourceFile, extent, read, short_path
from pi_retype.source.find.query import SearchQuery, defining
from pi_retype.source.passages import NumberedLine
from pi_retype.source.paths import explain_failure, in_git_folder
from pi_retype.tools import ToolError

LINE_WIDTH = 160


@dataclass
class Found:
    """Matching lines by path and line number, and what the model should know of the search."""

    query: SearchQuery
    lines: dict[str, dict[int, str]] = field(default_factory=dict)
    definers: dict[str, dict[int, str]] = field(default_factory=dict)
    """For `Class.method`, the lines that may define either name. They are not among the hits."""
    named_files: set[str] = field(default_factory=set)
    """The files with hits that the query names one by one, rather than by their folder."""
    truncated: bool = False
    notes: list[str] = field(default_factory=list)

    def clipped(self, text: str) -> str:
        """Of a long line, the part with the match."""
        if len(text) <= LINE_WIDTH:
            return text
        start = max(min(self.query.column_in(text) - LINE_WIDTH // 3, len(text) - LINE_WIDTH), 0)
        end = start + LINE_WIDTH
        return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")

    def row(self, file: SourceFile, number: int, text: str) -> NumberedLine:
        """A hit as a numbered line, under the definition around it if that has more lines."""
        text, definition = self.clipped(text.strip()), file.around(number)
        if definition and definition.end > definition.start:
            return NumberedLine(number, f" {number}: {text}", f"#{definition.label} {extent(definition)}")
        return NumberedLine(number, f"{number}: {text}")


async def gather_hits(call: CallTool, query: SearchQuery) -> Found:
    try:
        found = await grep(call, query)
    except ToolError as error:
        if error.kind != "pattern":
            raise
        if re.search(r"\(\?<?[=!]", query.pattern):
            raise ToolError("src.find has no look-around: search more widely, and filter .data.") from error
        if "\n" in query.pattern or "\\n" in query.pattern:
            raise ToolError("src.find matches within one line: search for one of the lines.") from error
        found = await grep(call, query.as_text())
        found.notes.insert(0, "Not a valid regex, so searched as text.")
    if member := found.query.member:
        found.definers = (await grep(call, replace(query, pattern=defining(set(member))))).lines
    return found


async def grep(call: CallTool, query: SearchQuery) -> Found:
    found = Found(query)
    arguments: dict[str, object] = {"pattern": query.for_any_line_end, "glob": query.glob or "!.git"}
    if query.ignore_case:
        arguments["ignoreCase"] = True

    async def search(path: str) -> None:
        try:
            result = await call("grep", {**arguments, "path": path})
        except ToolError as error:
            if error.kind != "missing":
                raise
            found.notes.append(await explain_failure(call, path, error))
            return
        found.truncated |= result.truncated
        by_path: dict[str, dict[int, str]] = {}
        for hit in result.data or []:
            if hit["path"].endswith(".ipynb") and hit["text"].lstrip().startswith('"image/'):
                continue  # any short name occurs in a plot's base64
            by_path.setdefault(hit["path"], {})[hit["line"]] = hit["text"]
        # The tool spells paths in its own way, so only the last part can be compared.
        if len(by_path) == 1 and basename(*by_path) == basename(path):
            found.named_files.add(short_path(*by_path))
        found.lines |= {short_path(name): hits for name, hits in by_path.items() if not in_git_folder(name)}

    await asyncio.gather(*map(search, query.paths))
    return found


async def read_files(call: CallTool, paths: Iterable[str]) -> dict[str, SourceFile]:
    """A file that cannot be read counts as empty, and keeps its hits."""

    async def one(path: str) -> tuple[str, SourceFile]:
        try:
            return path, await read(call, path)
        except ToolError:
            return path, SourceFile(path, "")

    return dict(await asyncio.gather(*map(one, dict.fromkeys(paths))))
