"""`pi-retype undo`: takes back what a run changed, on this machine's files."""

import asyncio
from typing import Annotated

import typer

from pi_retype.edits.local import undo_locally
from pi_retype.hosts.cli.terminal import emit, refuse
from pi_retype.runs.records import Records
from pi_retype.settings import default_agent_dir
from pi_retype.tools import ToolError


def undo_run(id: Annotated[str, typer.Argument(help="A run's id. `pi-retype runs` lists them.")]) -> None:
    """Take back what a run changed. A file that has changed since is left alone."""
    try:
        run, text = asyncio.run(undo_locally(Records(default_agent_dir()), id, "cli"))
    except ToolError as error:
        refuse(str(error))
    emit(text + (f"\n`pi-retype undo {run.id}` takes this back." if run.changes else ""))
    raise typer.Exit(int(run.status != "succeeded" or bool(run.outcome.value["left"])))
