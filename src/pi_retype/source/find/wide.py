"""The look before a wide change: every hit in its block, by definition, and who names each definition."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from pi_retype.source.file import CallTool, SourceFile, extent
from pi_retype.source.find.hits import LINE_WIDTH, Found, Listed, grep, read_files
from pi_retype.source.find.query import Query
from pi_retype.source.listing import Listing
from pi_retype.source.outline import Definition
from pi_retype.source.passages import Hits, Note, Passage, Row
from pi_retype.tools import ToolError

_BLOCK_SIZES = (1000, 700, 500, 350, 250, 150, 0)
"""The most characters around one hit. The first size at which everything fits is taken."""
_RESERVE = 1000
"""Bytes of the reply that are left for notes, and for what else the stage returns."""
_LEAST_HIT_BYTES = 100
_MAX_USES = 6
_CLOSING = r"[])}{]|(?:else|elif|except|finally|end)\b"


async def list_widely(call: CallTool, found: Found, order: Sequence[str], budget: int) -> Listed:
    budget = max(budget - _RESERVE, budget // 2)
    most = budget // _LEAST_HIT_BYTES
    counts = list(accumulate(len(found.lines[path]) for path in order))
    files = await read_files(call, order[: max(bisect_right(counts, most), 1)])
    hits = {path: sorted(found.lines[path])[:most] for path in files}
    holders = {(path, d) for path in files for line in hits[path] if (d := _holder(files[path], line))}
    try:
        uses = await _uses(call, found.query, holders)
    except ToolError as error:
        uses = {}
        found.notes.append(f"The search for uses failed: {error}")
    for size in _BLOCK_SIZES:
        passages: list[Passage] = [_blocks(found, files[path], hits[path], uses, size) for path in files]
        if len(Listing(passages, []).text.encode(errors="replace")) <= budget:
            break
    else:  # whole files give way, so that the rest can be asked for by path
        sizes = accumulate(len(Listing([each], []).text.encode(errors="replace")) + 1 for each in passages)
        del passages[max(bisect_right(list(sizes), budget), 1) :]
    unlisted = list(order[len(passages) :])
    if unlisted:
        passages.append(Note("Too many for one reply: go on by path."))
    return passages, files, unlisted


def _holder(file: SourceFile, line: int) -> Definition | None:
    """The definition around a line. A one-line field counts too, since it has uses of its own."""
    around = file.around(line)
    fields = (d for d in file.members(around) if d.line == line and d.kind == "value") if around else iter(())
    return next(fields, around)


def _blocks(
    found: Found, file: SourceFile, hits: Sequence[int], uses: Mapping[tuple[str, Definition], str], size: int
) -> Hits:
    """As in grep, a colon follows the number of a hit, and a dash that of a line around it."""
    matching, rows = found.lines[file.path], {}
    for hit in hits:
        holder = _holder(file, hit)
        heading = f"#{holder.label} {extent(holder)}{uses.get((file.path, holder), '')}" if holder else "#"
        rows[hit] = Row(hit, f"{hit}:{found.clipped(matching[hit])}", heading)
        for number in [*_block(file, hit, holder, size), *_opener(file, hit)]:
            if number not in matching:
                rows.setdefault(number, Row(number, f"{number}-{file.lines[number - 1].rstrip()}", heading))
    ordered = [rows[number] for number in sorted(rows)]
    first = next((index for index, row in enumerate(ordered) if row.heading != "#"), len(ordered))
    headed = [row._replace(heading="") for row in ordered[:first]] + ordered[first:]
    return Hits(file, headed, len(matching) - len(hits), repeats=True)


def _block(file: SourceFile, line: int, holder: Definition | None, size: int) -> range:
    """The largest block around a line, by indentation and within its definition, that has at most `size`."""
    if holder and holder.certain and file.size(holder.start, holder.end) <= size:
        return range(holder.start, holder.end + 1)
    first, last = (holder.start, holder.end) if holder else (1, len(file.lines))
    best, start = range(0), line
    while first <= start <= line <= last and file.size(start, line) <= size:
        depth, end = len(file.indent(start)), start
        while (below := file.text_below(end)) and below <= last and _continues(file, below, depth):
            end = below
            if file.size(start, end) > size:
                return best
        best = range(start, end + 1)
        if not depth:
            break
        while start and len(file.indent(start)) >= depth and file.size(start, line) <= size:
            start = file.text_above(start)
    return best


def _opener(file: SourceFile, line: int) -> list[int]:
    """The line above, if it opens the call or the block of which a line is the start."""
    above = file.text_above(line) if line <= len(file.lines) else 0
    if not above or file.size(above, above) > LINE_WIDTH or file.around(above) != file.around(line):
        return []
    return [above] if len(file.indent(above)) < len(file.indent(line)) else []


def _continues(file: SourceFile, line: int, depth: int) -> bool:
    """Whether a line is still part of a statement whose first line is indented by `depth`."""
    own, text = len(file.indent(line)), file.lines[line - 1].lstrip()
    return own > depth or (own == depth and bool(re.match(_CLOSING, text)))


async def _uses(
    call: CallTool, query: Query, holders: set[tuple[str, Definition]]
) -> dict[tuple[str, Definition], str]:
    """For each definition, where else its name stands in the project. A namesake counts as well."""
    names = {holder: name for holder in holders if (name := _called(holder[1]))}
    if not names:
        return {}
    pattern = rf"\b(?:{'|'.join(sorted(set(names.values())))})\b"
    # The search's own paths may be ignored by git, or lie outside the project.
    found = await grep(call, Query(pattern, [*{".", *query.paths}], "*" if query.glob == "*" else None))
    absolute = [path for path in found.lines if path.startswith(("/", "~", ".."))]
    doubles = {
        (path[at.end() :], len(found.lines[path])) for path in absolute for at in re.finditer("/", path)
    }
    places: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for path, lines in sorted(each for each in found.lines.items() if (each[0], len(each[1])) not in doubles):
        for number, text in lines.items():
            for name in set(re.findall(pattern, text)):
                places[name].append((path, number))
    uses = {}
    for (path, definition), name in names.items():
        own = range(definition.start, definition.end + 1)
        others = [(other, number) for other, number in places[name] if other != path or number not in own]
        uses[path, definition] = _worded(others, path) + " so far" * found.truncated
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
        return f"; {len(places)} uses in {len(by_path)} file{'s' * (len(by_path) > 1)}"
    listed = ", ".join(
        f"{'here ' if path == own_path else f'{path}:'}{','.join(ns)}" for path, ns in by_path.items()
    )
    return f"; used {listed}" if places else "; no uses"
