"""Chooses what a search shows whole. The definition around every hit would cost more than it saves."""

from collections.abc import Callable, Mapping, Sequence

from pi_retype.source.file import SourceFile
from pi_retype.source.find.hits import Found, Query
from pi_retype.source.outline import Definition
from pi_retype.source.passages import Note, Passage
from pi_retype.source.paths import Role, role_of
from pi_retype.source.views import view_definitions, without_overloads

_MAX_NAMESAKES = 4
"""A name with more definitions is a protocol, such as `__init__`: which one matters is the model's call."""
_MAX_DEFINITIONS = 12
_ROOM = 10000
_SHORT = 2500

_Defined = tuple[SourceFile, Definition]


def expand(query: Query, found: Found, files: Mapping[str, SourceFile]) -> list[Passage]:
    """What defines the searched names, or else the one function that has the hits."""
    matched = [
        (file, definition)
        for path, file in files.items()
        for definition in without_overloads(file, file.definitions)
        if definition.line in found.lines.get(path, ()) or definition.line in found.definers.get(path, ())
    ]
    chosen: list[_Defined] = []
    others: list[_Defined] = []
    for name in sorted(query.names, key=query.pattern.find):
        namesakes = _namesakes(query, name, matched)
        chosen += [defined for defined in _best(namesakes) if defined not in chosen]
        others += namesakes
    del chosen[_MAX_DEFINITIONS:]
    passages = view_definitions(chosen, _ROOM) or _lone_function(found, files)
    if found.capped and (places := [f"{f.path}#{d.label}" for f, d in others if (f, d) not in chosen]):
        passages.append(Note(f"Defined at: {', '.join(list(dict.fromkeys(places))[:_MAX_DEFINITIONS])}"))
    return passages


def _namesakes(query: Query, name: str, matched: Sequence[_Defined]) -> list[_Defined]:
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
    """Source beats tests, and a function a field. Among too many, a class beats a method."""
    best = _lowest(namesakes, lambda f, d: (role_of(f.path), d.kind == "value" and bool(d.owners)))
    for candidates in (best, _lowest(best, lambda _, d: (bool(d.owners), d.kind == "value"))):
        if len({(file.path, d.label) for file, d in candidates}) <= _MAX_NAMESAKES:
            return candidates
    return []


def _lowest(
    among: list[_Defined], rank: Callable[[SourceFile, Definition], tuple[int, int]]
) -> list[_Defined]:
    lowest = min((rank(*defined) for defined in among), default=None)
    return [defined for defined in among if rank(*defined) == lowest]


def _lone_function(found: Found, files: Mapping[str, SourceFile]) -> list[Passage]:
    """When all hits in the source lie in one short function, the next turn would ask for it."""
    paths = [path for path in found.lines if role_of(path) == Role.SOURCE]
    if len(paths) != 1 or paths[0] not in files:
        return []
    file = files[paths[0]]
    function, *others = {file.around(line) for line in found.lines[paths[0]]}
    if others or not function or function.kind != "function":
        return []
    return view_definitions([(file, function)]) if file.size(function.start, function.end) <= _SHORT else []
