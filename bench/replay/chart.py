"""The replay's chart: the size of each request in a typical session, and every session's tokens and cost."""

from pathlib import Path

from bench.replay.comparison import ARCHIVE, AS_IT_WAS, COMPACTING, MEASURES, ratio
from bench.replay.table import Rows, label

_COLOURS = {AS_IT_WAS: "0.55", COMPACTING: "C1", ARCHIVE: "C0"}


def draw(rows: Rows, file: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and only needed at the end

    figure = Figure(figsize=(11, max(4.2, 1.5 + 0.33 * len(rows))), dpi=130, layout="constrained")
    growth, *panels = figure.subplots(1, 3, width_ratios=[2.3, 1, 1])

    by_cost = sorted(rows[-1][1], key=lambda comparison: ratio([comparison], MEASURES["Cost"], ARCHIVE))
    median = by_cost[len(by_cost) // 2]
    for arm, colour in _COLOURS.items():
        growth.plot([size / 1000 for size in median.unwarmed[arm].sizes], color=colour, label=arm)
    which = ", the median session by cost" if len(by_cost) > 1 else ""
    growth.set_title(f"{label(median)}{which}", fontsize=10)
    growth.set(xlabel="Request", ylabel="Thousand tokens sent", ylim=(0, None))

    for panel, title in zip(panels, ("Tokens", "Cost"), strict=True):
        for arm, shift in ((ARCHIVE, -0.2), (COMPACTING, 0.2)):
            values = [ratio(group, MEASURES[title], arm) for _, group in rows]
            bars = panel.barh([place + shift for place in range(len(rows))], values, 0.4, color=_COLOURS[arm])
            panel.bar_label(bars, fmt="%.2f", fontsize=7, padding=2, bbox={"color": "white", "pad": 0})
        panel.axvline(1, color=_COLOURS[AS_IT_WAS], zorder=0)
        panel.set_title(title, fontsize=10)
        panel.set(xlabel="Share of as it was", xmargin=0.15, yticks=[])
        panel.invert_yaxis()
    panels[0].set_yticks(range(len(rows)), [title for title, _ in rows], fontsize=9)
    for tick, (_, group) in zip(panels[0].get_yticklabels(), rows, strict=True):
        tick.set_fontweight("bold" if len(group) > 1 else "normal")

    for axes in (growth, *panels):
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel(
        "A replay with the model's actions fixed: it cannot see whether answers get worse.", fontsize=9
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, format="png")
