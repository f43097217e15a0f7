"""`pi-retype undo`: takes back what a run changed, on this machine's files."""

import sys
from typing import Annotated

import typer

from pi_retype.edits.local import plan_locally, preview, undo_locally
from pi_retype.edits.undo import kind_for
from pi_retype.hosts.cli.terminal import emit, refuse, warn
from pi_retype.runs.records import Records
from pi_retype.runs.timeline import steps_of_run
from pi_retype.settings import default_agent_dir
from pi_retype.tools import ToolError


def undo_run(
    id: Annotated[str, typer.Argument(help="A run's id. `pi-retype runs` lists them.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Take back what a run changed. A file that has changed since is left alone."""
    records = Records(default_agent_dir())
    try:
        steps = steps_of_run(records, id)
        undo = plan_locally(steps, records.summary(id).cwd, kind_for(steps))
        if undo.changes and sys.stdin.isatty() and not yes:
            warn(preview(undo))
            typer.confirm(f"Undo {id}?", abort=True, err=True)
        run, text = undo_locally(records, undo, "cli")
    except ToolError as error:
        refuse(str(error))
    emit(text + (f"\n`pi-retype undo {run.id}` takes this back." if run.changes else ""))
    raise typer.Exit(int(run.status != "succeeded" or bool(undo.left) or undo.is_untracked))
