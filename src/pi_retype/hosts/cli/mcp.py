"""`pi-retype mcp`: the MCP server."""

import asyncio
import gc
from pathlib import Path
from typing import Annotated

import typer

from pi_retype.hosts.cli.options import Language, Servers, Trusted, open_gateway
from pi_retype.hosts.cli.terminal import refuse


def serve_mcp(
    servers: Servers = None,
    only_servers: Annotated[
        bool, typer.Option("--only-servers", help="Give stages no file or shell tools of Retype's own.")
    ] = False,
    language: Language = None,
    trust: Trusted = False,
    cwd: Annotated[Path, typer.Option(metavar="FOLDER", help="Where stages work.")] = Path(),
) -> None:
    """Serve retype and retype_job to an MCP client, on stdio."""
    if only_servers and not servers:
        refuse("--only-servers would leave stages no tools. Name the servers with --servers FILE.")
    # Importing the SDK makes many objects and no garbage. Collecting meanwhile would slow the start by 10%.
    gc.disable()
    import pi_retype.hosts.mcp as host

    gc.freeze()
    gc.enable()

    async def serve() -> None:
        options = {"servers": servers, "language": language, "trusted": trust, "max_wait": host.BLOCK_SECONDS}
        await host.serve(open_gateway(cwd, host="mcp", standard_tools=not only_servers, **options))

    asyncio.run(serve())
