"""Turns a search's hits into the passages that the model reads, within a budget of bytes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from pi_retype.source.file import CallTool, SourceFile, part_of
from pi_retype.source.find.blocks import holder_of, rows_in_blocks
from pi_retype.source.find.expansion import expand, likely_definers
from pi_retype.source.find.hits import LINE_WIDTH, Found, read_files
from pi_retype.source.find.references import References, references
from pi_retype.source.find.sampling import best_first, first_shares, sampled_shares
from pi_retype.source.listing import Listing
from pi_retype.source.passages import Excerpt, Note, NumberedLines, Passage
from pi_retype.source.paths import Role, role_of
from pi_retype.tools import ToolError

_RESERVE = 1000
"""Bytes of the reply that are left for notes, and for what else the stage returns."""
_WIDE_BYTES = 16_384
_BLOCK_SIZES = (1000, 700, 500, 350, 250, 150, 0)
"""The most characters around one hit of a wide search. The first size at which everything fits is taken."""
_BYTES_OF_BLOCK, _BYTES_OF_LINE = 100, 8
"""The fewest bytes that a hit takes in the reply. No file is read for hits that cannot fit."""
_MAX_COUNTED_FILES = 8


async def render(
    call: CallTool, found: Found, *, context: int, wide: bool, budget: int
) -> tuple[list[Passage], dict[str, SourceFile]]:
    """The passages, and the files that were read for them.

    A wide search, or one of named files, lists all hits that fit. Other searches sample many hits.
    """
    budget = min(budget, _WIDE_BYTES) if wide else budget
    budget = max(budget - _RESERVE, budget // 2)
    lists_all = wide or found.named_files.issuperset(found.lines)
    definers = [] if wide else likely_definers(found)
    order = sorted(found.lines, key=lambda path: (role_of(path), path not in definers, path))
    counts = {path: len(found.lines[path]) for path in order}
    most = max(budget // (_BYTES_OF_BLOCK if wide else _BYTES_OF_LINE), 1)
    shares = first_shares(counts, most) if lists_all else sampled_shares(counts, context)

    # Vendored files are often huge, and their hits need no heading if the project has hits too.
    vendored = {path: SourceFile(path, "") for path in shares if role_of(path) == Role.VENDORED}
    unread = {} if wide or context > 0 or len(vendored) == len(shares) else vendored
    files = unread | await read_files(call, [*(path for path in shares if path not in unread), *definers])
    definitions = [] if wide else expand(found, files)
    hits = {path: _outside(definitions, files[path], sorted(found.lines[path])) for path in shares}
    if not lists_all:
        hits = {path: best_first(found, files[path], numbers) for path, numbers in hits.items()}
    uses = await _uses(call, found, [(files[p], hits[p][: shares[p]]) for p in shares]) if wide else {}

    def listed(count: int, block_size: int) -> list[Passage]:
        passages = list(definitions)
        for path, share in first_shares(shares, count).items():
            file, numbers, omitted = files[path], sorted(hits[path][:share]), len(hits[path][share:])
            if wide:
                rows = rows_in_blocks(found, file, numbers, uses, block_size)
                passages.append(NumberedLines(file, rows, omitted, repeats=True))
            else:
                passages += _with_context(found, file, numbers, omitted, context)
        return passages

    # To fit the budget, first shrink the blocks, and then drop the last hits.
    count = sum(shares.values())
    for block_size in _BLOCK_SIZES if wide else [0]:
        if _size(passages := listed(count, block_size)) <= budget:
            break
    else:
        count = max(bisect_right(range(1, count), budget, key=lambda fewer: _size(listed(fewer, 0))), 1)
        passages = listed(count, 0)

    shown = first_shares(shares, count)
    unlisted = {path: counts[path] for path in order if path not in shown}
    if unlisted or any(len(hits[path]) > share for path, share in shown.items()):
        passages += _about_the_rest(unlisted, is_sample=not lists_all)
    return passages, files


def _size(passages: Sequence[Passage]) -> int:
    return len(Listing(passages, []).text.encode(errors="replace"))


def _outside(passages: Sequence[Passage], file: SourceFile, numbers: Sequence[int]) -> list[int]:
    """Those of a file's lines that the passages do not show."""
    shown = [range(p.start, p.end + 1) for p in passages if isinstance(p, Excerpt) and p.file is file]
    return [number for number in numbers if not any(number in lines for lines in shown)]


async def _uses(call: CallTool, found: Found, hits: Sequence[tuple[SourceFile, Sequence[int]]]) -> References:
    holders = {(file.path, d) for file, numbers in hits for n in numbers if (d := holder_of(file, n))}
    try:
        return await references(call, found.query, holders)
    except ToolError as error:
        found.notes.append(f"The search for uses failed: {error}")
        return {}


def _with_context(
    found: Found, file: SourceFile, numbers: Sequence[int], omitted: int, context: int
) -> list[Passage]:
    """Hits as numbered lines, or verbatim with `context` lines on each side unless they are very long."""
    are_short = all(n <= len(file.lines) and len(file.lines[n - 1]) <= 3 * LINE_WIDTH for n in numbers)
    if context <= 0 or not are_short:
        return [
            NumberedLines(file, [found.row(file, n, found.lines[file.path][n]) for n in numbers], omitted)
        ]
    windows: list[Excerpt] = []
    for number in numbers:
        start, end = max(number - context, 1), min(number + context, len(file.lines))
        if windows and start <= windows[-1].end + 1:
            windows[-1] = replace(windows[-1], end=end)
        else:
            windows.append(Excerpt(file, start, end, part_of(file.around(number))))
    return [*windows, Note(f"+{omitted} more")] if omitted else [*windows]


def _about_the_rest(unlisted: dict[str, int], *, is_sample: bool) -> list[Note]:
    """How to get the hits that were left out, and how many each file has that shows none."""
    if is_sample:
        advice = "A sample. The option wide gives every hit in its block, and who uses each."
    else:
        advice = f"Too many for one reply: {'go on by path' if unlisted else 'filter .data'}."
    counts = [f"{path} {count}" for path, count in unlisted.items()][:_MAX_COUNTED_FILES]
    if others := list(unlisted.values())[_MAX_COUNTED_FILES:]:
        counts.append(f"+{sum(others)} in {len(others)} files")
    return [Note(advice), Note(f"More hits: {', '.join(counts)}")] if counts else [Note(advice)]
