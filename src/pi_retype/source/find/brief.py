"""A search's usual text: all of a few hits, or a sample of many."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pi_retype.source.file import CallTool, SourceFile, extent
from pi_retype.source.find.expansion import expand, likely_definers
from pi_retype.source.find.hits import LINE_WIDTH, Found, Listed, read_files
from pi_retype.source.passages import Excerpt, Hits, Note, Passage, Row
from pi_retype.source.paths import Role, role_of

_FEW_HITS = 30
"""So many are all listed. More are sampled, since the model will narrow the search or ask for all."""
_SAMPLED_HITS = 20
_SAMPLED_OUTSIDE_SOURCE = 6
_SAMPLED_FILES = 8


async def list_briefly(call: CallTool, found: Found, order: Sequence[str], context: int) -> Listed:
    definers = likely_definers(found)
    order = sorted(order, key=lambda path: (role_of(path), path not in definers))
    shares = _shares({path: len(found.lines[path]) for path in order}, 1 + min(max(context, 0), 3) / 2)
    # Vendored files are often huge, and beside the project's own hits theirs need no heading.
    is_aside = context <= 0 and any(role_of(path) != Role.VENDORED for path in shares)
    bare = {path: SourceFile(path, "") for path in shares if is_aside and role_of(path) == Role.VENDORED}
    files = bare | await read_files(call, [*(path for path in shares if path not in bare), *definers])
    passages = expand(found, files)
    shown = [passage for passage in passages if isinstance(passage, Excerpt)]
    unlisted = [path for path in order if path not in shares]
    is_sample = bool(unlisted)
    for path, share in shares.items():
        spans = [range(excerpt.start, excerpt.end + 1) for excerpt in shown if excerpt.file is files[path]]
        numbers = [number for number in found.lines[path] if not any(number in span for span in spans)]
        passages += _hits(found, files[path], numbers, share, context)
        is_sample |= len(numbers) > share
    if is_sample:
        passages.append(Note("A sample. The option wide gives every hit in its block, and who uses each."))
    return passages, files, unlisted


def _shares(counts: Mapping[str, int], weight: float) -> dict[str, int]:
    """How many hits, each as long as `weight` plain ones, a file may show. Files of a kind take turns."""
    if sum(counts.values()) * weight <= _FEW_HITS:
        return dict(counts)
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


def _hits(found: Found, file: SourceFile, numbers: Sequence[int], share: int, context: int) -> list[Passage]:
    """A file's share of its hits. Whole words and definitions come first, and imports last."""
    lines, names = found.lines[file.path], found.query.names
    headers = {definition.line for definition in file.definitions}
    partial = {n for n in numbers if names.isdisjoint(re.findall(r"\w+", lines[n][: 3 * LINE_WIDTH]))}
    ranked = sorted(numbers, key=lambda n: (n in partial, n not in headers, file.around(n) is None, n))
    numbers, omitted = sorted(ranked[:share]), len(ranked[share:])
    is_plain = all(n <= len(file.lines) and len(file.lines[n - 1]) <= 3 * LINE_WIDTH for n in numbers)
    if context <= 0 or not is_plain:
        return [Hits(file, [_row(file, n, found.clipped(lines[n].strip())) for n in numbers], omitted)]
    windows: list[Excerpt] = []
    for number in numbers:
        start, end = max(number - context, 1), min(number + context, len(file.lines))
        definition = file.around(number)
        if windows and start <= windows[-1].end + 1:
            windows[-1] = replace(windows[-1], end=end)
        else:
            label = f"in {definition.label} {extent(definition)}" if definition else ""
            windows.append(Excerpt(file, start, end, label))
    return [*windows, *([Note(f"+{omitted} more")] if omitted else [])]


def _row(file: SourceFile, number: int, text: str) -> Row:
    definition = file.around(number)
    if definition and definition.end > definition.start:
        return Row(number, f" {number}: {text}", f"#{definition.label} {extent(definition)}")
    return Row(number, f"{number}: {text}")
