"""Parses a text with tree-sitter, and runs its language's query over the tree."""

from __future__ import annotations

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from pi_retype.packages import Unavailable, load
from pi_retype.source.outline.grammars import Grammar, grammar_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

STRING = "\x01"
"""Stands for each character of a string in masked text."""
_LINE = re.compile(rb"\S.*")


class Match(NamedTuple):
    """What one pattern of the query captured, and the pattern's `#set!` settings."""

    captures: dict[str, list[Node]]
    settings: dict[str, str | None]


def parse(path: str, text: str) -> Parsed | None:
    """A text's syntax tree, or None if no grammar can read it. Raises `Unavailable` if one is missing."""
    grammar = grammar_of(path, text)
    return Parsed(grammar, text) if grammar and not grammar.matches("refuse", text) else None


def try_parse(path: str, text: str) -> Parsed | None:
    try:
        return parse(path, text)
    except Unavailable:
        return None


def why_unparsed(path: str, text: str) -> str:
    """Why a text has no syntax tree, or "" if it has one."""
    try:
        if parse(path, text):
            return ""
    except Unavailable as error:
        return str(error)
    return "It is nested too deeply to parse." if grammar_of(path, text) else "Its language has no outline."


@cache
def _language(grammar: Grammar) -> Language:
    module, _, function = grammar.words("grammar")[0].partition(".")
    with warnings.catch_warnings(action="ignore"):  # some wheels hand their grammar over in a deprecated way
        language: Language = load("tree_sitter").Language(getattr(load(module), function or "language")())
    return language


@cache
def _query(grammar: Grammar) -> Query:
    query: Query = load("tree_sitter").Query(_language(grammar), grammar.patterns)
    return query


class Parsed:
    """A text with its tree. Offsets count bytes of UTF-8, and rows count from 0."""

    def __init__(self, grammar: Grammar, text: str) -> None:
        self.grammar = grammar
        self.source = text.encode(errors="replace")
        self.visible = self.source
        """The source as the parser sees it, with spaces for what the query file says to `ignore`."""
        self.ignored = b""
        for pattern in grammar.settings.get("ignore", ()):
            found = re.finditer(pattern.encode(), self.visible, re.MULTILINE)
            spans = [match.span(match.lastindex or 0) for match in found]
            self.ignored += b"".join(self.visible[start:end] for start, end in spans)
            self.visible = _blanked(self.visible, spans)
        self._parsable = self.visible
        for embedded in grammar.settings.get("only", ()):
            scripts = [m.span(1) for m in re.finditer(embedded.encode(), self.visible, re.MULTILINE)]
            edges = [0, *(edge for span in scripts for edge in span), len(self.visible)]
            self._parsable = _blanked(self.visible, zip(edges[::2], edges[1::2], strict=True))
        joined = self._parsable
        for comments in grammar.settings.get("join", ()):
            joined = re.sub(
                comments.encode(), lambda m: m[0].replace(b"\n", b" "), joined, flags=re.MULTILINE
            )
        self.root: Node = load("tree_sitter").Parser(_language(grammar)).parse(joined + b"\n").root_node
        """The query file's `join` makes the nodes' own rows wrong, so use `row_at` for them."""

    @cached_property
    def matches(self) -> list[Match]:
        """The query's matches, in the order of its patterns."""
        query = _query(self.grammar)
        settings = [query.pattern_settings(index) for index in range(query.pattern_count)]
        found = sorted(load("tree_sitter").QueryCursor(query).matches(self.root), key=lambda each: each[0])
        return [Match(captures, settings[index]) for index, captures in found]

    @cached_property
    def _captured(self) -> dict[str, list[Node]]:
        captured: dict[str, list[Node]] = {}
        for match in self.matches:
            for capture, nodes in match.captures.items():
                captured.setdefault(capture, []).extend(nodes)
        return captured

    def nodes(self, capture: str) -> list[Node]:
        return self._captured.get(capture, [])

    def spans(self, capture: str) -> list[tuple[int, int]]:
        """The ranges of a capture's outermost nodes, in order."""
        spans: list[tuple[int, int]] = []
        for node in sorted(self.nodes(capture), key=lambda node: (node.start_byte, -node.end_byte)):
            if not spans or node.start_byte >= spans[-1][1]:
                spans.append((node.start_byte, min(node.end_byte, len(self.source))))
        if capture == "comment" and "join" in self.grammar.settings:
            return [line.span() for span in spans for line in _LINE.finditer(self.source, *span)]
        return spans

    def walk(self) -> list[Node]:
        """All named nodes, the root first."""
        nodes = [self.root]
        for node in nodes:  # the list grows as it is read
            nodes += node.named_children
        return nodes

    def text_of(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    @cached_property
    def offsets(self) -> list[int]:
        """Where each row starts, and last where one more would."""
        return [0, *accumulate([len(line) + 1 for line in self.source.split(b"\n")])]

    def row_at(self, offset: int) -> int:
        return bisect_right(self.offsets, min(offset, len(self.source))) - 1

    @cached_property
    def comment_ends(self) -> dict[int, int]:
        """The last row of each comment, by its first. Some grammars count the line break as part of one."""
        return {self.row_at(start): self.row_at(end - 1) for start, end in self.spans("comment")}

    @cached_property
    def code(self) -> bytes:
        """The source with spaces for its comments."""
        return _blanked(self.source, self.spans("comment"))

    @cached_property
    def skeleton(self) -> bytes:
        """What the parser saw, with spaces for comments and strings, so that all its brackets are code."""
        return _blanked(self._parsable, [*self.spans("comment"), *self.spans("string")])

    @cached_property
    def masked(self) -> str:
        """The text at its own length and with its rows: comments as spaces, and strings as `STRING`."""
        literals = [(*span, " ") for span in self.spans("comment")]
        literals += [(*span, STRING) for span in self.spans("string")]
        pieces, position = [], 0
        for start, end, mask in sorted(literals):
            if start >= position:
                literal = self.source[start:end].decode(errors="replace")
                pieces += [self.source[position:start].decode(errors="replace"), re.sub(".", mask, literal)]
                position = end
        return "".join([*pieces, self.source[position:].decode(errors="replace")])


_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def _blanked(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    result = bytearray(text)
    for start, end in spans:
        result[start:end] = text[start:end].translate(_SPACES)
    return bytes(result)
