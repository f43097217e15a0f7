"""The options that several commands take, and the gateway that they describe."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pi_retype.hosts.cli.terminal import refuse, warn
from pi_retype.hosts.standalone import StandaloneGateway

Trusted = Annotated[
    bool, typer.Option("--trust", help="Accept all of this folder's .pi/retype.json, which can run programs.")
]
Language = Annotated[
    Literal["typescript", "python"] | None, typer.Option(help="The language of stages.", show_default=False)
]
Servers = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="An mcpServers file, whose servers' tools stages can call."),
]


def open_gateway(cwd: Path, **options: Any) -> StandaloneGateway:
    try:
        return StandaloneGateway(cwd, on_notice=warn, **options)
    except ValueError as error:
        refuse(str(error))
