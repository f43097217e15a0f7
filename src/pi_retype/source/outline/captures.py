"""Turns what a language's query captured into definitions."""

from __future__ import annotations

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pi_retype.source.outline.definition import MAX_NESTING, Definition, DefinitionKind
from pi_retype.source.outline.parsing import Match, Parsed
from pi_retype.source.outline.ranges import Range, Ranges

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS: tuple[DefinitionKind, ...] = ("function", "class", "namespace", "value", "key")


@dataclass
class _Scope:
    """The file, or a definition whose end has not been reached yet."""

    start: int
    end: int
    kind: DefinitionKind
    owners: tuple[str, ...]
    """The owners of what is defined inside it."""
    items: int = 0


@dataclass(frozen=True)
class _Candidate:
    kind: DefinitionKind
    match: Match
    node: Node
    name: Node | None
    range: Range


def definitions(parsed: Parsed) -> list[Definition]:
    """The definitions in order, each before those inside it."""
    candidates = _candidates(parsed)
    names_in_range = Counter(each.range for each in candidates if each.name)
    # After an error or a template's action, a key may seem to belong to any other.
    is_misread = parsed.grammar.has("data") and (parsed.root.has_error or b"{{" in parsed.ignored)
    upcoming_locals = sorted((node.byte_range for node in parsed.nodes("local")), reverse=True)
    signatures = {node.id for node in parsed.nodes("signature")}
    open_locals: list[tuple[int, int]] = []
    scopes, found = [_Scope(0, len(parsed.source) + 1, "namespace", ())], list[Definition]()
    arity: int | None = None
    for candidate in candidates:
        kind, extent, settings = candidate.kind, candidate.range, candidate.match.settings
        while len(scopes) > 1 and scopes[-1].end < extent.end:
            scopes.pop()
        while upcoming_locals and upcoming_locals[-1][0] <= extent.start:
            open_locals.append(upcoming_locals.pop())
        while open_locals and open_locals[-1][1] <= extent.start:
            open_locals.pop()
        scope = scopes[-1]
        is_local = scope.kind in ("function", "value") or (open_locals and open_locals[-1][0] >= scope.start)
        if candidate.name:
            *owners, name = _names(parsed, candidate.match, candidate.name)
        else:
            owners, name = [], str(scope.items)
            scope.items += 1
        is_listed = extent.starts_line or (kind == "key" and "alone" not in settings)
        if not is_listed or not name or len(scopes) > MAX_NESTING or (kind == "value" and is_local):
            continue
        has_one_name, path = names_in_range[extent] <= 1, (*scope.owners, *owners)
        line = parsed.row_at(candidate.name.start_byte if candidate.name else extent.start) + 1
        rows = min(extent.first + 1, line), line, max(extent.last + 1, line)
        certain = extent.certain and has_one_name and not is_misread
        depth, is_signature = len(scopes) - 1, candidate.node.id in signatures
        definition = Definition(name, kind, *rows, path, depth, certain, extent.in_list, is_signature)
        previous_arity, arity = arity, _arity(candidate.match) if "clauses" in settings else None
        if arity is not None and arity == previous_arity and _is_next_clause(parsed, found[-1], definition):
            found[-1] = replace(found[-1], end=definition.end, certain=found[-1].certain and certain)
        else:
            found.append(definition)
        if has_one_name:
            inner_owners = scope.owners if "unqualified" in settings else (*path, name)
            scopes.append(_Scope(extent.start, extent.end, kind, inner_owners))
    return sorted(found, key=lambda definition: definition.line)


def _arity(match: Match) -> int:
    lists = match.captures.get("parameters", ())
    return sum(not parameter.is_extra for each in lists for parameter in each.named_children)


def _is_next_clause(parsed: Parsed, previous: Definition, clause: Definition) -> bool:
    between = parsed.code[parsed.offsets[previous.end] : parsed.offsets[clause.start - 1]]
    return (previous.label, previous.kind) == (clause.label, clause.kind) and not between.strip()


def _candidates(parsed: Parsed) -> list[_Candidate]:
    """What the query captured, in order. Of several patterns that capture one name, the first counts."""
    ranges, by_node = Ranges(parsed), dict[tuple[int, bool], _Candidate]()
    for match in parsed.matches:
        captures = match.captures
        if kind := next((capture for capture in _KINDS if capture in captures), None):
            node, name = captures[kind][0], _name_node(captures)
            if (key := ((name or node).id, bool(name))) not in by_node and (name or kind == "key"):
                extent = ranges.of(node, captures["end"][-1] if "end" in captures else None)
                by_node[key] = _Candidate(kind, match, node, name, extent)
    several = [key for key, each in by_node.items() if "several" in each.match.settings]
    if len(several) == 1:
        del by_node[several[0]]
    return sorted(by_node.values(), key=lambda each: (each.range.start, -each.range.end, bool(each.name)))


def _name_node(captures: dict[str, list[Node]]) -> Node | None:
    if "declarator" not in captures:
        return next(iter(captures.get("name") or captures.get("title") or ()), None)
    node = captures["declarator"][0]
    while node.type.endswith("declarator") and node.named_child_count:
        inner = (child for child in node.named_children if child.type.endswith(("declarator", "identifier")))
        outer, node = node, node.child_by_field_name("declarator") or next(inner, node.named_children[-1])
        if outer.type == node.type == "function_declarator":  # a macro makes the name, as in `NAME(add)(…)`
            break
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
