"""Draws a run's calls, a line each: live for `run`, and from the record for `runs show`."""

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
    """The latest calls, with the running ones last, and the latest output."""
    calls = [call for call in run.calls if not call.inner]
    shown = sorted(calls, key=lambda call: call.status == "running")[-_LIVE_CALLS:]
    heading = line(f"{run.id} {duration(run.seconds)}, calls: {len(calls)}")
    _, output = run.activity
    return Group(
        Text.assemble(mark(run.status), " ", heading, no_wrap=True),
        call_table(shown),
        *(line(text, "dim") for text in output.splitlines()[-_LIVE_OUTPUT_LINES:]),
    )
