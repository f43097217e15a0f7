"""Draws a run's calls, a line each: live for `run`, and from the record for `runs show`."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from pi_retype.hosts.cli.terminal import duration, line, mark
from pi_retype.runs.call import Call
from pi_retype.runs.run import Run

_LIVE_CALLS = 8
_LIVE_OUTPUT_LINES = 4


def call_table(calls: Sequence[Call]) -> Table:
    table = Table.grid(
        Column(), Column(), Column(ratio=1), Column(justify="right"), padding=(0, 1), expand=True
    )
    for call in calls:
        exit_code = call.result and call.result.exit_code
        problem = call.error or (f"exit {exit_code}" if exit_code else "")
        target = line(call.target).append(" ").append_text(line(problem, "red"))
        table.add_row(
            mark("error" if problem else call.status),
            line(call.name, "bold"),
            target,
            line(duration(call.seconds), "dim"),
        )
    return table


def progress(run: Run) -> RenderableType:
    """The latest calls, those that still run among them, and the latest output."""
    calls = [call for call in run.calls if not call.inner]
    running = [call for call in calls if call.status == "running"][:_LIVE_CALLS]
    ended = [call for call in calls if call.status != "running"]
    shown = [*ended[max(0, len(ended) + len(running) - _LIVE_CALLS) :], *running]
    counts = ", ".join(
        f"{count} {name}" for name, count in Counter(call.name for call in calls).most_common()
    )
    _, output = run.activity
    return Group(
        Text.assemble(
            mark(run.status), " ", line(f"{run.id} {duration(run.seconds)} {counts}"), no_wrap=True
        ),
        call_table(shown),
        *(line(text, "dim") for text in output.splitlines()[-_LIVE_OUTPUT_LINES:]),
    )
