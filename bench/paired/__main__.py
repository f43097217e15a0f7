"""`python -m bench.paired`. A player runs `relay` on every turn, so it loads nothing of the harness."""

import sys

import typer

from bench.paired import BenchError
from bench.paired.player import relay

app = typer.Typer(
    help="Runs the same tasks in plain Pi, in Pi's codemode and in Retype, and compares them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.callback()
def keep_subcommands() -> None:
    """Without a callback, Typer drops the name of a lone command."""


if sys.argv[1:2] != ["relay"]:
    from bench.paired.commands import check, grade, report, run

    for command in (run, report, grade, check):
        app.command()(command)
app.command()(relay)

try:
    app(prog_name="python -m bench.paired")
except BenchError as error:
    sys.exit(str(error))
