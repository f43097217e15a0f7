"""`pi-retype mcp`: the MCP server."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from pi_retype.hosts.cli.options import Language, Servers, Trusted, open_gateway


def serve_mcp(
    servers: Servers = None,
    language: Language = None,
    trust: Trusted = False,
    cwd: Annotated[Path, typer.Option(metavar="FOLDER", help="Where stages work.")] = Path(),
) -> None:
    """Serve retype and retype_job to an MCP client, on stdio."""
    import pi_retype.hosts.mcp as host

    async def serve() -> None:
        options = {"servers": servers, "language": language, "trusted": trust, "max_wait": host.BLOCK_SECONDS}
        await host.serve(open_gateway(cwd, host="mcp", **options))

    asyncio.run(serve())
