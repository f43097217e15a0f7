"""Turns what a language's query captured into definitions."""

from __future__ import annotations

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pi_retype.source.outline.definition import MAX_DEPTH, Definition, Kind
from pi_retype.source.outline.parsing import Match, Parsed
from pi_retype.source.outline.ranges import Range, Ranges

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS: tuple[Kind, ...] = ("function", "class", "namespace", "value", "key")


@dataclass
class _Scope:
    """A definition, or a `@local` node, whose end has not been reached yet."""

    end: int
    definition: Definition | None
    owners: tuple[str, ...]
    """The owners of what is defined inside it."""
    is_local: bool
    items: int = 0


@dataclass(frozen=True)
class _Candidate:
    kind: Kind
    match: Match
    name: Node | None
    range: Range


def definitions(parsed: Parsed) -> list[Definition]:
    """The definitions in order, each before those inside it."""
    candidates = _candidates(parsed)
    names_in_range = Counter(each.range for each in candidates if each.name)
    local_spans = sorted((node.byte_range for node in parsed.nodes("local")), reverse=True)
    scopes, found, local_end = [_Scope(len(parsed.source) + 1, None, (), False)], [], 0
    for candidate in candidates:
        kind, extent = candidate.kind, candidate.range
        while scopes[-1].end < extent.end:
            scopes.pop()
        while local_spans and local_spans[-1][0] <= extent.start:
            local_end = max(local_end, local_spans.pop()[1])
        scope, parent = scopes[-1], scopes[-1].definition
        is_local = scope.is_local or (extent.start < local_end and not (parent and parent.kind == "class"))
        if candidate.name:
            *owners, name = _names(parsed, candidate.match, candidate.name)
        else:
            owners, name = [], str(scope.items)
            scope.items += 1
        if len(scopes) > MAX_DEPTH or not name or (kind == "value" and is_local):
            continue
        if not extent.starts_line and (kind != "key" or "alone" in candidate.match.settings):
            continue
        line = parsed.row_at(candidate.name.start_byte if candidate.name else extent.start) + 1
        certain = extent.certain and names_in_range[extent] <= 1
        path = (*scope.owners, *owners)
        definition = Definition(
            name, kind, extent.first + 1, line, extent.last + 1, path, len(scopes) - 1, certain
        )
        found.append(definition)
        inner_owners = scope.owners if "unqualified" in candidate.match.settings else (*path, name)
        if names_in_range[extent] <= 1:
            scopes.append(_Scope(extent.end, definition, inner_owners, kind == "function"))
    return sorted(found, key=lambda definition: definition.line)


def _candidates(parsed: Parsed) -> list[_Candidate]:
    """Where several patterns capture one name, the first in the query file counts."""
    ranges, by_node = Ranges(parsed), {}
    for match in parsed.matches:
        captures = match.captures
        if kind := next((kind for kind in _KINDS if kind in captures), None):
            node, name = captures[kind][0], _name_node(captures)
            if (name or kind == "key") and (key := (name or node).id, bool(name)) not in by_node:
                extent = ranges.of(node, captures["end"][-1] if "end" in captures else None)
                by_node[key, bool(name)] = _Candidate(kind, match, name, extent)
    return sorted(by_node.values(), key=lambda each: (each.range.start, -each.range.end, bool(each.name)))


def _name_node(captures: dict[str, list[Node]]) -> Node | None:
    if "declarator" not in captures:
        return next(iter(captures.get("name") or captures.get("title") or ()), None)
    node = captures["declarator"][0]
    while node.type.endswith("declarator") and node.named_child_count:
        inner = (child for child in node.named_children if child.type.endswith(("declarator", "identifier")))
        node = node.child_by_field_name("declarator") or next(inner, node.named_children[-1])
    return node


def _names(parsed: Parsed, match: Match, node: Node) -> list[str]:
    """A definition's name, after the owners that its header spells out, as in `Server::start`."""
    if "title" in match.captures:
        return [unquoted(" ".join(parsed.text_of(node).split("\n")))]
    written = ".".join(parsed.text_of(each) for each in [*match.captures.get("owner", ()), node])
    while (noise := match.settings.get("strip")) and re.search(noise, written):
        written = re.sub(noise, "", written)
    written = " ".join(written.split())
    return re.split(r"\s*(?:::|\.(?=[\w$#\[]))\s*(?![^[]*\])", written.removeprefix("::")[:400])


def unquoted(word: str) -> str:
    if len(word) < 2 or word[0] != word[-1] or word[0] not in "\"'`":
        return word
    if word[0] == '"' and "\\" in word:
        with suppress(ValueError):
            return str(json.loads(re.sub(r"(\\\\)|\\x", lambda m: m[1] or r"\u00", word)))  # YAML has `\xe9`
    return word[1:-1].replace("''", "'") if word[0] == "'" else word[1:-1]
