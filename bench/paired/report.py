"""Writes a run's report: Markdown, and one chart beside it."""

from collections.abc import Sequence
from pathlib import Path

from bench.paired import BenchError
from bench.paired.arms import CONTROL
from bench.paired.breakdown import breakdown, table
from bench.paired.chart import draw
from bench.paired.comparison import (
    RESAMPLES,
    Estimate,
    Measure,
    Pairing,
    mean_difference,
    measures,
    pair,
    ratio,
)
from bench.paired.exchanges import CACHED_PRICE, OUTPUT_PRICE
from bench.paired.models import RELAY, SCRIPT
from bench.paired.results import Result, Results
from bench.paired.tasks import Split

_IN_TIME = "Tasks where no arm timed out"


def verdict(result: Result) -> str:
    grade = {True: "resolved", False: "not resolved", None: "not graded"}[result.resolved]
    if len(result.requests) > 1:
        grade = f"{sum(each.resolved for each in result.requests)} of {len(result.requests)} resolved"
    return grade if result.ending == "finished" else f"{grade} ({result.ending})"


def write_report(results: Results, split: Split | None = None, arms: Sequence[str] = ()) -> Path:
    """The first of `arms` is the baseline. By default all arms are shown, against the control."""
    setup = results.setup()
    chosen = [result for result in results.all() if split in (None, result.split)]
    ran = [arm for arm in setup.arms if any(result.arm == arm.name for result in chosen)]
    ran.sort(key=lambda arm: (arm.name != CONTROL, arm.kind != "plain"))
    arms = list(dict.fromkeys(arms)) or [arm.name for arm in ran]
    pairings = pair(chosen, arms)
    if not pairings:
        known = ", ".join(arm.name for arm in ran) or "none"
        raise BenchError(f"No task has a result for every chosen arm. Arms with results: {known}.")

    in_time = [each for each in pairings if all(result.ending != "timed out" for result in each.values())]
    columns = measures(chosen)
    file = results.folder / f"report{f'-{split}' if split else ''}.md"
    groups = {"All tasks": pairings} | ({_IN_TIME: in_time} if 0 < len(in_time) < len(pairings) else {})
    played_by, method = _model_notes(setup.model)
    draw(groups, arms, columns, played_by, file.with_suffix(".png"))

    unpaired = len({result.task for result in chosen if result.arm in arms}) - len(pairings)
    paragraphs = [
        f"# Paired benchmark: {setup.dataset or 'local tasks'}{f', {split}' if split else ''}",
        f"**{played_by}** {method} Each arm had one attempt at each task, with {setup.limit:g} s a request."
        + (f" Conversations ended after {setup.requests} requests." if setup.requests else ""),
        f"Figures are means per task. After each comes its ratio to `{arms[0]}` (for resolved tasks, the "
        f"difference in percentage points), with a 95% interval from {RESAMPLES:,} paired resamples of the "
        "tasks. With few tasks, such intervals are too narrow. "
        + (
            ""
            if any(result.usage.dollars for result in chosen)
            else f"Cost is in fresh input tokens: a cached one counts {CACHED_PRICE}, output {OUTPUT_PRICE}."
        ),
        f"Tasks left out because an arm has no result for them yet: {unpaired}." if unpaired else "",
        f"![Each measure as a ratio to {arms[0]}]({file.stem}.png)",
        f"## All tasks ({len(pairings)})",
        _summary(pairings, arms, columns),
        f"## {_IN_TIME} ({len(in_time)})",
        _summary(in_time, arms, columns) if in_time else "There are none.",
        "## Each task",
        _details(pairings, arms, columns),
        *breakdown(pairings, arms),
    ]
    file.write_text("\n\n".join(each.strip() for each in paragraphs if each) + "\n", "utf-8")
    return file


def _model_notes(model: str) -> tuple[str, str]:
    counted = "Tokens are counted in o200k, and what a request shares with the one before is cached."
    if model == RELAY:
        return (
            "A player answered through the relay, not a provider's model.",
            f"{counted} The player's thinking is in neither the tokens nor the agent time.",
        )
    if model.startswith(SCRIPT):
        return (
            "The model was a script: these figures only show that the benchmark runs.",
            f"{counted} Agent time is meaningless, since no model had to think.",
        )
    return f"The model was {model}.", "Tokens and cost are the usage that Pi reported."


def _summary(pairings: Sequence[Pairing], arms: Sequence[str], columns: Sequence[Measure]) -> str:
    rows = []
    for arm in arms:
        row = [arm, _resolved(pairings, arm, arms[0])]
        for measure in columns:
            values = measure.values(pairings, arm)
            estimate = ratio(values, measure.values(pairings, arms[0])) if arm != arms[0] else None
            row.append(f"{sum(values) / len(values):{measure.format}}{_against(estimate, '.2f')}")
        endings = [pairing[arm].ending for pairing in pairings]
        rows.append([*row, str(endings.count("timed out")), str(endings.count("failed"))])
    return table(["Arm", "Resolved", *(measure.title for measure in columns), "Timed out", "Failed"], rows)


def _resolved(pairings: Sequence[Pairing], arm: str, baseline: str) -> str:
    if any(result.resolved is None for pairing in pairings for result in pairing.values()):
        return "not graded"
    points = Measure("Resolved", lambda result: 100 * bool(result.resolved), "+.0f")
    difference = mean_difference(points.values(pairings, arm), points.values(pairings, baseline))
    count = sum(bool(pairing[arm].resolved) for pairing in pairings)
    return f"{count} of {len(pairings)}{_against(difference if arm != baseline else None, points.format)}"


def _against(estimate: Estimate | None, format: str) -> str:
    if estimate is None:
        return ""
    interval = "" if estimate.low is None else f" ({estimate.low:{format}} to {estimate.high:{format}})"
    return f" · **{estimate.value:{format}}**{interval}"


def _details(pairings: Sequence[Pairing], arms: Sequence[str], columns: Sequence[Measure]) -> str:
    rows = [
        [
            result.task,
            f"[{result.arm}](attempts/{result.task}/{result.arm}/transcript.txt)",
            verdict(result),
            *(f"{measure.of(result):{measure.format}}" for measure in columns),
        ]
        for result in (pairing[arm] for pairing in pairings for arm in arms)
    ]
    return table(["Task", "Arm", "Outcome", *(measure.title for measure in columns)], rows)
