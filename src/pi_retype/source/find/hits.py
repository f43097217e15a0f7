"""Gathers a search's matching lines from the toolbox's grep, so that its cap loses the least useful ones."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pi_retype.source.file import CallTool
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
    def member(self) -> tuple[str, str] | None:
        """The owner and the name in `Class.method`, a text that the definition itself does not contain."""
        match = re.fullmatch(r"([A-Z]\w*)(?:\\?\.|::|#)([^\W\d]\w*)(?:\\b|\\?\()?", self.pattern)
        return (match[1], match[2]) if match else None

    @property
    def names(self) -> set[str]:
        """The names that the pattern looks for: its words, less keywords such as `def`."""
        if self.member:
            return {self.member[1]}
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
    """Lines that may define a searched name, fetched apart when the hits may lack them."""
    capped: bool = False
    notes: list[str] = field(default_factory=list)


async def gather_hits(call: CallTool, query: Query) -> Found:
    try:
        return await _gather(call, query)
    except ToolError as error:
        if error.kind != "pattern":
            raise
        if re.search(r"\(\?<?[=!]", query.pattern):
            raise ToolError("src.find has no look-around: search more widely, and filter .data.") from error
        if "\n" in query.pattern or "\\n" in query.pattern:
            raise ToolError("src.find matches within one line: search for one of the lines.") from error
    found = await _gather(call, replace(query, pattern=_as_text(query.pattern)))
    found.notes.insert(0, "Not a valid regex, so searched as text.")
    return found


def second_guesses(query: Query) -> Iterator[tuple[str, Query]]:
    """What a pattern that matches nothing may have meant."""
    if "\\|" in query.pattern:
        yield "With | for \\|", replace(query, pattern=query.pattern.replace("\\|", "|"))
    if re.search(r"(?<!\\)[(\[$*+?]", query.pattern):
        yield "As text", replace(query, pattern=_as_text(query.pattern))
    if not query.ignore_case:
        yield "Ignoring case", replace(query, ignore_case=True)


def _as_text(pattern: str) -> str:
    """Escapes a pattern, but for what a model means even so: `a(|b(` is either, and `\\b` a word's edge."""
    choices = re.split(r"(?<![|\\ ])\|(?![| ])", pattern)
    escaped = (
        re.sub(r"(\\[bsSwd][*+]?|\\[^\w<>]|\.\*)|[][\\.+*?(){}^$|]", lambda m: m[1] or f"\\{m[0]}", choice)
        for choice in choices
    )
    return "|".join(filter(None, escaped))


async def _gather(call: CallTool, query: Query) -> Found:
    found = await _grep(call, query)
    queries = [query]
    if found.capped and not query.glob:
        queries.append(replace(query, glob=f"!{{{','.join(_NOT_SOURCE)}}}"))
        _merge(found.lines, await _grep(call, queries[-1]))
    if query.names and (found.capped or query.member):
        searches = (_grep(call, replace(each, pattern=query.defining)) for each in queries)
        for definers in await asyncio.gather(*searches):
            _merge(found.definers, definers)
    return found


def _merge(lines: dict[str, dict[int, str]], more: Found) -> None:
    for path, hits in more.lines.items():
        lines.setdefault(path, {}).update(hits)


async def _grep(call: CallTool, query: Query) -> Found:
    found = Found()
    arguments = {"pattern": query.pattern, "glob": query.glob or "!.git", "limit": _LIMIT}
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
        found.capped |= result.truncated
        for hit in result.data or []:
            if not in_git_folder(hit["path"]):
                found.lines.setdefault(hit["path"].removeprefix("./"), {})[hit["line"]] = hit["text"]

    await asyncio.gather(*map(search, query.paths))
    return found
