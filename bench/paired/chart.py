"""The report's chart: each measure as a ratio to the baseline, with its interval."""

from collections.abc import Sequence
from pathlib import Path

from bench.paired.comparison import Measure, Pairing, ratio


def draw(
    groups: dict[str, list[Pairing]], arms: Sequence[str], measures: Sequence[Measure], note: str, file: Path
) -> None:
    """One row of panels for each group of tasks. The first arm is the baseline."""
    from matplotlib.figure import Figure  # slow to import, and only needed at the end of a run

    height = 0.8 + len(groups) * (0.9 + 0.4 * len(arms))
    figure = Figure(figsize=(11, height), dpi=150, layout="constrained")
    figure.supxlabel(f"Ratio to {arms[0]}, with 95% intervals. Lower is better. {note}", fontsize=9)
    rows = figure.subfigures(len(groups), squeeze=False)[:, 0]
    for row, (title, pairings) in zip(rows, groups.items(), strict=True):
        row.suptitle(f"{title} ({len(pairings)})", x=0.01, ha="left", fontweight="bold")
        panels = row.subplots(1, len(measures), sharey=True)
        for panel, measure in zip(panels, measures, strict=True):
            baseline, widest = measure.values(pairings, arms[0]), 1.0
            for place, arm in enumerate(arms):
                if estimate := ratio(measure.values(pairings, arm), baseline):
                    end = max(estimate.value, estimate.high or 0)
                    widest = max(widest, end)
                    panel.barh(place, estimate.value, 0.6, color=f"C{place - 1}" if place else "0.75")
                    if place and estimate.low is not None:
                        panel.plot([estimate.low, end], [place, place], "|-", color="black", linewidth=1)
                    label = f"{estimate.value:.2f}"
                    panel.annotate(label, (end, place), (4, 0), textcoords="offset points", va="center")
            panel.axvline(1, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
            panel.set_xlim(0, widest * 1.25)
            panel.set_title(measure.title.partition(",")[0], fontsize=10)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_yticks(range(len(arms)), [_label(arm, pairings) for arm in arms])
        panels[0].invert_yaxis()
    figure.savefig(file)


def _label(arm: str, pairings: Sequence[Pairing]) -> str:
    verdicts = [pairing[arm].resolved for pairing in pairings]
    return arm if None in verdicts else f"{arm}\n{verdicts.count(True)} resolved"
