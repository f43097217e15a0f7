"""Gathers a search's matching lines from the toolbox's grep, so that its cap loses the least useful ones."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pi_retype.source.file import Call
from pi_retype.source.paths import (
    DOC_FOLDERS,
    TEST_FOLDERS,
    VENDORED_FOLDERS,
    explain_failure,
    in_git_folder,
)
from pi_retype.toolboxes import ToolError

_LIMIT = 500
_KEYWORDS = (
    "def|class|function|func|fn|fun|struct|enum|union|interface|trait|impl|type|module|define|const|let|var"
)
_NOT_SOURCE = [".git", *TEST_FOLDERS, *DOC_FOLDERS, *VENDORED_FOLDERS, "*.min.*", "*.map", "*.md", "*_test.*"]


@dataclass(frozen=True)
class Query:
    pattern: str
    paths: Sequence[str]
    glob: str | None
    ignore_case: bool

    @property
    def names(self) -> set[str]:
        """The names that the pattern looks for. In `class A\\(Base` that is A, and in `self\\.b` it is b."""
        plain = re.sub(r"\\[A-Za-z]|\[[^\]]{0,80}\]|\(\?\w*:?", " ", self.pattern[:1000])
        words = set(re.findall(r"[^\W\d]\w*", plain))
        return (words - {*_KEYWORDS.split("|"), "self", "this", "async", "export", "pub", "import"}) or words

    @property
    def defining(self) -> str:
        """A regex, valid in Python and in ripgrep, for the lines that may define one of the names."""
        name = f"(?:{'|'.join(sorted(self.names))})"
        return (
            rf"\b(?:{_KEYWORDS})[ *]+(?:\([^()]*\) *|self\.)?{name}\b"
            rf"|^(?:\w+ )*{name} *(?::[^=]*)?=[^=]"
            rf"|^\s*(?:[\w<>\[\],*&:]+ )*[*&]?(?:\w+::)*{name}(?:<.*>)?\(.*\{{\s*$"
            rf"|^(?:\w[\w<>*&:]* |\s+(?:public|private|protected|static|async) [^=(]*)[*&]?(?:\w+::)*{name}\("
            rf"|^(?:\w+::)*{name}\("
        )


@dataclass
class Found:
    """Matching lines by path and line number, and what the model should know of the search."""

    lines: dict[str, dict[int, str]] = field(default_factory=dict)
    definers: dict[str, dict[int, str]] = field(default_factory=dict)
    """Lines that may define a searched name, fetched apart when the cap was reached."""
    capped: bool = False
    notes: list[str] = field(default_factory=list)


async def gather_hits(call: Call, query: Query) -> Found:
    try:
        found = await _grep(call, query)
    except ToolError as error:
        if not re.search(r"regex parse error|not allowed in a regex", str(error)):
            raise
        return await _gather_literally(call, query)
    if found.capped:
        if not query.glob:
            source = await _grep(call, replace(query, glob=f"!{{{','.join(_NOT_SOURCE)}}}"))
            for path, lines in source.lines.items():
                found.lines.setdefault(path, {}).update(lines)
        if query.names:
            found.definers = (await _grep(call, replace(query, pattern=query.defining))).lines
    return found


async def _gather_literally(call: Call, query: Query) -> Found:
    """Searches for an invalid regex as text. `a(|b(` still means either."""
    choices = [
        re.sub(r"\\(\W)", r"\1", choice) for choice in re.split(r"(?<![|\\ ])\|(?![| ])", query.pattern)
    ]
    if "\n" in query.pattern or "\\n" in query.pattern:
        raise ToolError("src.find matches within one line: search for one of the lines.")
    escaped = [re.sub(r"[][\\.+*?(){}^$|]", r"\\\g<0>", choice) for choice in choices if choice]
    found = await gather_hits(call, replace(query, pattern="|".join(escaped)))
    found.notes.insert(0, "Not a valid regex, so searched as text.")
    return found


async def _grep(call: Call, query: Query) -> Found:
    found = Found()
    arguments = {"pattern": query.pattern, "glob": query.glob or "!.git", "limit": _LIMIT}
    if query.ignore_case:
        arguments["ignoreCase"] = True

    async def search(path: str) -> None:
        try:
            result = await call("grep", {**arguments, "path": path})
        except ToolError as error:
            if not re.search(r"ENOENT|Path not found", str(error)):
                raise
            found.notes.append(await explain_failure(call, path, error))
            return
        found.capped |= result.truncated
        for hit in result.data or []:
            if not in_git_folder(hit["path"]):
                found.lines.setdefault(hit["path"].removeprefix("./"), {})[hit["line"]] = hit["text"]

    await asyncio.gather(*map(search, query.paths))
    return found
