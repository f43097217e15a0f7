"""`pi-retype runs` and `runs show`: read the records that every host leaves."""

import dataclasses
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.syntax import Syntax
from rich.table import Column, Table

from pi_retype.hosts.cli.calls import call_table
from pi_retype.hosts.cli.terminal import duration, emit, emit_json, inert, line, mark, out, refuse, warn
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.runs.records import NoRecord, Records, Summary
from pi_retype.settings import default_agent_dir

_SHOWN_CALLS = 40
_SHOWN_DIFF_LINES = 200

runs_app = typer.Typer()


@runs_app.callback(invoke_without_command=True)
def list_runs(
    context: typer.Context,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many of the latest runs.")] = 20,
    here: Annotated[bool, typer.Option("--here", help="Only runs in the current folder.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the latest runs of every host."""
    if context.invoked_subcommand:
        return
    records = Records(default_agent_dir())
    summaries = [s for s in records.summaries() if not here or Path(s.cwd).resolve() == Path.cwd()][-limit:]
    if as_json:
        emit_json([dataclasses.asdict(summary) for summary in summaries])
    elif not summaries:
        warn(f"No runs{' of this folder' if here else ''} in {records.folder}.")
    else:
        out.print(_table(summaries))


def _table(summaries: list[Summary]) -> Table:
    fixed = [Column(name, no_wrap=True) for name in ("Started", "Host", "Status")]
    ids = Column("Run", no_wrap=True, min_width=max(len(run.id) for run in summaries))
    numbers = [Column(name, no_wrap=True, justify="right") for name in ("Calls", "Time")]
    table = Table(ids, *fixed, *numbers, Column("Stage", ratio=1), box=None, pad_edge=False, expand=True)
    for run in summaries:
        table.add_row(
            run.id,
            f"{datetime.fromtimestamp(run.started):%b %d %H:%M}",
            line(run.host),
            line(run.status, str(mark(run.status).style)),
            str(run.calls),
            duration(run.seconds),
            line(run.title, "dim"),
        )
    return table


@runs_app.command()
def show(
    id: Annotated[str, typer.Argument(help="A run's id, or `last`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole record, uncut, as JSON.")] = False,
    whole_diff: Annotated[bool, typer.Option("--diff", help="Print only the diff, all of it.")] = False,
) -> None:
    """Show one run: its stage, its calls, its changes and its reply."""
    records = Records(default_agent_dir())
    if id == "last" and (summaries := records.summaries()):
        id = summaries[-1].id
    try:
        run = records.summary(id)
    except NoRecord as error:
        refuse(f"{error}. `pi-retype runs` lists the ids.")
    if as_json:
        emit_json({**dataclasses.asdict(run), **records.recall(id)})
        return
    transcript, changes = records.transcript(id), records.changes(id).net
    diff = "".join(change.unified for change in changes)
    if whole_diff:
        emit(diff or "No file was changed.")
        return
    started = f"{datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M:%S}"
    ending = f"{id} {run.status} in {duration(run.seconds)}, from {run.host}, {started}"
    out.print(mark(run.status), inert(ending))
    out.print(inert(f"Folder: {run.cwd}\nRecord: {records.folder / id}"), style="dim", soft_wrap=True)
    _heading("Stage")
    _print_source(transcript["code"], run.language)
    if calls := [Call.from_json(call) for call in records.calls(id) if not call.get("inner")]:
        _heading(f"Calls, the last {_SHOWN_CALLS} of {len(calls)}" if calls[_SHOWN_CALLS:] else "Calls")
        out.print(call_table(calls[-_SHOWN_CALLS:]))
    if changes:
        _heading("Changes")
        _print_changes(id, changes, diff)
    # A run that is still going, or was cut off, has printed but not replied.
    _heading("Reply" if transcript["reply"] else "Printed")
    out.print(inert(transcript["reply"] or records.read(id, "logs.txt")[-4096:]).rstrip(), soft_wrap=True)


def _heading(title: str) -> None:
    out.rule(title, align="left", style="dim")


def _print_source(text: str, language: str) -> None:
    is_code = language != "diff"
    out.print(Syntax(inert(text).rstrip(), language, theme="ansi_dark", line_numbers=is_code, word_wrap=True))


def _print_changes(id: str, changes: list[Change], diff: str) -> None:
    if diff.count("\n") <= _SHOWN_DIFF_LINES:
        _print_source(diff, "diff")
        return
    for change in changes[:_SHOWN_CALLS]:
        out.print(line("+{} -{} ".format(*change.counts) + change.path))
    out.print(f"Files changed: {len(changes)}. `pi-retype runs show {id} --diff` shows all.", style="dim")
