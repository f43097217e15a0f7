"""For a wide search: where else the project names each definition that holds a hit."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pi_retype.source.file import CallTool
from pi_retype.source.find.hits import grep
from pi_retype.source.find.query import SearchQuery
from pi_retype.source.outline import Definition

_MAX_USES = 6

References = dict[tuple[str, Definition], str]
"""By path and definition, the words to add to its heading, such as "; used a.py:3"."""


async def references(call: CallTool, query: SearchQuery, holders: set[tuple[str, Definition]]) -> References:
    """For each definition, where else its name stands in the project. A namesake counts as well."""
    names = {holder: name for holder in holders if (name := _called(holder[1]))}
    if not names:
        return {}
    pattern = rf"\b(?:{'|'.join(sorted(set(names.values())))})\b"
    # The search's own paths may be ignored by git, or lie outside the project.
    found = await grep(call, SearchQuery(pattern, [*{".", *query.paths}], "*" if query.glob == "*" else None))
    # A file that both searches reach is found under two spellings of its path.
    absolute = [path for path in found.lines if path.startswith(("/", "~", ".."))]
    duplicates = {
        (path[at.end() :], len(found.lines[path])) for path in absolute for at in re.finditer("/", path)
    }
    places: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for path, lines in sorted(
        each for each in found.lines.items() if (each[0], len(each[1])) not in duplicates
    ):
        for number, text in lines.items():
            for name in set(re.findall(pattern, text)):
                places[name].append((path, number))
    uses = {}
    for (path, definition), name in names.items():
        own = range(definition.start, definition.end + 1)
        others = [(other, number) for other, number in places[name] if other != path or number not in own]
        uses[path, definition] = _worded(others, path) + (" so far" if found.truncated else "")
    return uses


def _called(definition: Definition) -> str:
    """The name by which other code uses a definition, or "" if it has none."""
    name = definition.name
    if name in ("__init__", "__new__", "constructor", "initialize") and definition.owners:
        name = definition.owners[-1]
    is_implicit = definition.kind in ("section", "key") or re.match(r"[Tt]est(?![a-z])|__\w+__$", name)
    return name if name.isidentifier() and not is_implicit else ""


def _worded(places: Sequence[tuple[str, int]], own_path: str) -> str:
    by_path: defaultdict[str, list[str]] = defaultdict(list)
    for path, number in places:
        by_path[path].append(str(number))
    if len(places) > _MAX_USES:
        return f"; {len(places)} uses in {len(by_path)} {'files' if len(by_path) > 1 else 'file'}"
    listed = ", ".join(
        f"{'here ' if path == own_path else f'{path}:'}{','.join(ns)}" for path, ns in by_path.items()
    )
    return f"; used {listed}" if places else "; no uses"
