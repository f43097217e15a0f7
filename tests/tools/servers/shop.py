"""An upstream server on the official SDK. Its argument is the transport; over HTTP it prints its port."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ResourceLink

server = MCPServer("shop", instructions="Sells fruit.\nPrices are in cents.", log_level="ERROR")


@server.tool(name="list-prices")
def list_prices() -> dict[str, int]:
    """The price of each fruit."""
    return {"apple": 3, "pear": 5}


@server.tool()
def order(fruit: str, count: int) -> str:
    """Orders fruit."""
    raise ToolError(f"{fruit} is sold out")


@server.tool()
def logo() -> Image:
    return Image(data=b"GIF89a", format="gif")


@server.tool()
def whoami(ctx: Context) -> dict[str, str | int | None]:
    request = ctx.request_context.request
    token = request.headers.get("x-token") if request else os.environ.get("TOKEN")
    return {"pid": os.getpid(), "token": token}


@server.tool()
async def ripen(marker: str, ctx: Context) -> None:
    """Reports progress, then waits for ever. Creates the file `marker` when it is cancelled."""
    try:
        await ctx.report_progress(1, 2, "half ripe")
        await asyncio.Event().wait()
    finally:
        Path(marker).touch()


@server.tool()
async def expand(ctx: Context) -> None:
    server.add_tool(lambda: "fresh", name="juice")
    await ctx.session.send_tool_list_changed()


@server.tool()
def ledger(rows: int) -> str:
    return "\n".join(f"row {n}" for n in range(rows))


@server.tool()
def hours() -> ResourceLink:
    return ResourceLink(uri="shop://hours", name="hours", mime_type="text/plain")


server.resource("shop://hours", name="hours")(lambda: "9 to 5")
server.resource("shop://fruit/{name}", name="fruit")(lambda name: name)
server.resource("ui://till", name="till")(lambda: "<html>")


@server.tool()
def crash() -> None:
    os._exit(1)


if sys.argv[1] == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
