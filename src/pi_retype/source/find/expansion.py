"""Chooses the definitions that a search shows. Showing one for every hit would cost more than it saves."""

import re
from collections.abc import Callable, Mapping, Sequence

from pi_retype.source.file import SourceFile
from pi_retype.source.find.hits import LINE_WIDTH, Found
from pi_retype.source.find.query import SearchQuery, defining
from pi_retype.source.outline import Definition
from pi_retype.source.passages import Passage
from pi_retype.source.paths import Role, role_of
from pi_retype.source.views import glance, without_overloads

_MAX_NAMESAKES = 4
"""A name with more definitions is a protocol, such as `__init__`: which one matters is the model's call."""
_MAX_DEFINITIONS = 12
# Sizes are in characters. What is shown is paid for on every later turn, but so is a further turn.
_BUDGET = 4500
_MAX_DEFINITION = 2000
_MAX_AROUND_HITS = 1200

_Defined = tuple[SourceFile, Definition]


def likely_definers(found: Found) -> list[str]:
    """The few files that are likeliest to define a searched name."""
    query, ranked = found.query, []
    is_defining = re.compile(defining(query.names), query.flags).search
    owner = query.member[0] if query.member else "\n"
    for path, lines in (found.definers or found.lines).items() if query.names else ():
        if texts := [text for text in lines.values() if is_defining(text[:LINE_WIDTH])]:
            text_lacks_owner = all(owner not in text for text in lines.values())
            path_lacks_owner = owner.lower() not in path.lower()
            is_inner = all(text[:1].isspace() for text in texts)
            ranked.append((text_lacks_owner, role_of(path), path_lacks_owner, is_inner, path))
    if query.member and ranked and not min(ranked)[0]:
        ranked = [rank for rank in ranked if not rank[0]]
    return [path for *_, path in sorted(ranked)[: min((_MAX_NAMESAKES + 1) * len(query.names), 20)]]


def expand(found: Found, files: Mapping[str, SourceFile]) -> list[Passage]:
    """What defines the searched names, or else the one function that has the hits."""
    query = found.query
    matched = [
        (file, definition)
        for path, file in files.items()
        for definition in without_overloads(file.definitions)
        if definition.line in found.lines.get(path, ()) or definition.line in found.definers.get(path, ())
    ]
    chosen: list[_Defined] = []
    for name in sorted(query.names, key=query.pattern.find):
        chosen += [defined for defined in _best(_namesakes(query, name, matched)) if defined not in chosen]
    del chosen[_MAX_DEFINITIONS:]
    # The shortest definitions are served first, so that as many as possible are shown in full.
    views, budget = {}, _BUDGET
    for file, definition in sorted(chosen, key=lambda each: each[0].size(each[1].start, each[1].end)):
        size, limit = file.size(definition.start, definition.end), min(budget, _MAX_DEFINITION)
        views[file, definition] = glance(file, definition, _other_hits(found, file, definition), limit)
        budget -= size if size <= limit else 0
    return [passage for defined in chosen for passage in views[defined]] or _lone_function(found, files)


def _other_hits(found: Found, file: SourceFile, definition: Definition) -> list[int]:
    """The hits in a definition that are not just its own name again."""
    lines = found.lines.get(file.path, {})
    inside = range(definition.line + 1, definition.end + 1)
    return sorted(n for n, text in lines.items() if n in inside and definition.name not in text)


def _namesakes(query: SearchQuery, name: str, matched: Sequence[_Defined]) -> list[_Defined]:
    """The definitions of a name. Failing those, the one or two whose names contain it."""

    def fold(word: str) -> str:
        return (word.lower() if query.ignore_case else word).strip("#?!")

    if query.member:
        return [(file, d) for file, d in matched if (*d.owners, d.name)[-2:] == query.member]
    if exact := [(file, d) for file, d in matched if fold(d.name) == fold(name)]:
        return exact
    partial = [
        (file, d)
        for file, d in matched
        if fold(name) in fold(d.name)
        and d.kind in ("function", "class")
        and role_of(file.path) == Role.SOURCE
    ]
    return partial if len(partial) <= 2 and len(name) > 3 else []


def _best(namesakes: list[_Defined]) -> list[_Defined]:
    """Prefers source to tests, functions to fields, and, among too many definitions, classes to methods."""
    best = _lowest(namesakes, lambda f, d: (role_of(f.path), d.kind == "value" and bool(d.owners)))
    # A type that is opened again, as by each of Rust's `impl` blocks, is shown by its first definition.
    firsts = {(file.path, d.label): d for file, d in reversed(best)}
    best = [(file, d) for file, d in best if d.kind == "function" or d is firsts[file.path, d.label]]
    for candidates in (best, _lowest(best, lambda _, d: (bool(d.owners), d.kind == "value"))):
        if len({(file.path, d.label) for file, d in candidates}) <= _MAX_NAMESAKES:
            return candidates[:_MAX_NAMESAKES]
    return []


def _lowest(
    among: list[_Defined], rank: Callable[[SourceFile, Definition], tuple[int, int]]
) -> list[_Defined]:
    lowest = min((rank(*defined) for defined in among), default=None)
    return [defined for defined in among if rank(*defined) == lowest]


def _lone_function(found: Found, files: Mapping[str, SourceFile]) -> list[Passage]:
    """The function that holds all hits in the source, if any, since the model would ask for it next."""
    paths = [path for path in found.lines if role_of(path) == Role.SOURCE]
    if len(paths) != 1 or paths[0] not in files:
        return []
    file = files[paths[0]]
    function, *others = {file.around(line) for line in found.lines[paths[0]]}
    if others or not function or function.kind != "function":
        return []
    return glance(file, function, sorted(found.lines[file.path]), _MAX_AROUND_HITS, opening=False)
