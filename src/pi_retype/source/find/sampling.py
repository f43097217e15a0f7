"""Chooses which of many hits a search shows, since the model will narrow the search or ask for all."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from pi_retype.source.file import SourceFile
from pi_retype.source.find.hits import LINE_WIDTH, Found
from pi_retype.source.paths import Role, role_of

_FEW_HITS = 30
"""A search with at most this many hits lists them all."""
_SAMPLED_HITS = 20
_SAMPLED_OUTSIDE_SOURCE = 6
_SAMPLED_FILES = 8


def sampled_shares(counts: Mapping[str, int], context: int) -> dict[str, int]:
    """How many hits each file may show. Files of one role, such as source or tests, take turns."""
    if sum(counts.values()) <= _FEW_HITS:
        return dict(counts)
    weight = 1 + min(max(context, 0), 3) / 2  # a hit with context is as long as this many without
    shares: Counter[str] = Counter()
    budget = int(_SAMPLED_HITS / weight)
    for role in Role:
        paths = [path for path in counts if role_of(path) == role][: _SAMPLED_FILES - len(shares)]
        if role == Role.VENDORED and shares:
            break
        allowed = min(budget, _SAMPLED_OUTSIDE_SOURCE // role) if shares else budget
        turns = [(turn, rank) for rank, path in enumerate(paths) for turn in range(min(counts[path], budget))]
        shares.update(paths[rank] for _, rank in sorted(turns)[:allowed])
        budget -= min(len(turns), allowed)
    return shares


def first_shares(counts: Mapping[str, int], most: int) -> dict[str, int]:
    """How many of the first `most` hits each file has."""
    shares = {}
    for path, count in counts.items():
        if most > 0:
            shares[path] = min(count, most)
        most -= count
    return shares


def best_first(found: Found, file: SourceFile, numbers: Sequence[int]) -> list[int]:
    """Ranks hits: whole words and definitions come first, and imports last."""
    lines, names = found.lines[file.path], found.query.names
    headers = {definition.line for definition in file.definitions}
    partial = {n for n in numbers if names.isdisjoint(re.findall(r"\w+", lines[n][: 3 * LINE_WIDTH]))}
    return sorted(numbers, key=lambda n: (n in partial, n not in headers, file.around(n) is None, n))
