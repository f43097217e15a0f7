"""The `pi-retype` command. Each subcommand has a module, and imports what is slow only when it runs."""

import logging
from typing import Annotated

import typer

from pi_retype.hosts.cli.doctor import check_setup
from pi_retype.hosts.cli.mcp import serve_mcp
from pi_retype.hosts.cli.run import run_stage
from pi_retype.hosts.cli.runs import runs_app
from pi_retype.hosts.cli.terminal import WarningHandler
from pi_retype.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command("run")(run_stage)
app.add_typer(runs_app, name="runs")
app.command("doctor")(check_setup)
app.command("mcp")(serve_mcp)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pi-retype {VERSION}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run stages: short programs that call a coding agent's tools and give one compact reply."""


def main() -> None:
    logging.basicConfig(format="%(message)s", handlers=[WarningHandler()])
    app(prog_name="pi-retype")
