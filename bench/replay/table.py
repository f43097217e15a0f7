"""The replay's result as a Markdown table."""

import re
from collections.abc import Mapping, Sequence

from bench.replay.comparison import ARCHIVE, AS_IT_WAS, COMPACTING, MEASURES, Comparison, ratio

Rows = Sequence[tuple[str, Sequence[Comparison]]]
_NAME_CHARS = 24
_LEGEND = """\
Each pair is with the archive / with Pi compacting at 60k, as a share of the session as it was.
The last column checks the replay: its cost as it was, over the cost of the usage that Pi recorded.
The model's actions are fixed, so a replay cannot see whether answers would have got worse."""


def rows_of(groups: Mapping[str, Sequence[Comparison]]) -> Rows:
    """A row for each session, for each group if there are several, and for all."""
    rows: list[tuple[str, Sequence[Comparison]]] = []
    for title, group in groups.items():
        rows += [(label(comparison), [comparison]) for comparison in group]
        if len(groups) > 1:
            rows.append((title, group))
    everything = [comparison for group in groups.values() for comparison in group]
    return [*rows, ("All", everything)] if len(everything) > 1 else rows


def label(comparison: Comparison) -> str:
    """The start of the file's name, without what Markdown, a terminal or the chart would interpret."""
    return re.sub(r"[^\w .-]", "?", comparison.name[:_NAME_CHARS])


def table(rows: Rows) -> str:
    cells = [["Session", "Requests", *MEASURES, "Replay / bill"], *(_cells(*row) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join([*(f"| {line} |" for line in lines), "", _LEGEND])


def _cells(title: str, group: Sequence[Comparison]) -> list[str]:
    pairs = [
        f"{ratio(group, measure, ARCHIVE):.2f} / {ratio(group, measure, COMPACTING):.2f}"
        for measure in MEASURES.values()
    ]
    requests = sum(len(each.unwarmed[AS_IT_WAS].sizes) for each in group)
    replayed = sum(each.unwarmed[AS_IT_WAS].cost for each in group if each.billed)
    billed = sum(each.billed for each in group)
    return [title, f"{requests:,}", *pairs, f"{replayed / billed:.2f}" if billed else "no usage"]
