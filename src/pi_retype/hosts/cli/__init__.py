"""The `pi-retype` command. Each subcommand has a module, which is imported only when it is needed."""

import logging
import pkgutil
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from pi_retype.hosts.cli.terminal import WarningHandler
from pi_retype.version import VERSION

_COMMANDS = {
    "run": "run:run_stage",
    "runs": "runs:runs_app",
    "undo": "undo:undo_run",
    "doctor": "doctor:check_setup",
    "mcp": "mcp:serve_mcp",
}


def command_line(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in names:
        command = pkgutil.resolve_name(f"{__name__}.{_COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pi-retype {VERSION}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run stages: short programs that call a coding agent's tools and give one compact reply."""


def main() -> None:
    logging.basicConfig(format="%(message)s", handlers=[WarningHandler()])
    command_line(_COMMANDS.keys() & sys.argv[1:2] or _COMMANDS)(prog_name="pi-retype")
