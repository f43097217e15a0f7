"""The MCP host: offers the two tools to a client on stdio."""

import asyncio
import itertools
import signal
from collections.abc import Callable, Iterable
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from pi_retype.gateway import Gateway
from pi_retype.reply import Reply
from pi_retype.reply.fit import valid_text
from pi_retype.runs.run import Run
from pi_retype.version import VERSION

BLOCK_SECONDS: float = 50  # clients give up on a call after 60 seconds
_PROGRESS_SECONDS = 0.25
_PROGRESS_CHARS = 200
# Clients that load MCP tools on demand show the model only their names, and the server's instructions.
_NOT_DEFERRED = {"anthropic/alwaysLoad": True}
_INSTRUCTIONS = "The retype tool runs a short program that calls many tools, and gives one compact reply."

RequestContext = ServerRequestContext[Any, Any]


async def serve(gateway: Gateway) -> None:
    """Serves until the client hangs up or a signal comes, then closes the gateway."""

    async def list_tools(
        context: RequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=dict(tool.parameters),
                _meta=_NOT_DEFERRED,
            )
            for tool in await gateway.declarations()
        ]
        gateway.warm_up()  # any sooner, starting a worker would delay the client's handshake
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: RequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        own: set[Run] = set()
        reporting = asyncio.create_task(_report(context, lambda: own or gateway.jobs.running.values()))
        try:
            return _as_result(await gateway.call(params.name, params.arguments or {}, own.add))
        finally:
            reporting.cancel()

    async def end_by(number: int) -> None:
        # The SDK reads stdin in a thread that cannot be cancelled, so only the signal itself can end us.
        await gateway.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda n: asyncio.create_task(end_by(n)), number
        )
    server = Server(
        "retype",
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with gateway, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _report(context: RequestContext, runs: Callable[[], Iterable[Run]]) -> None:
    """Tells the client what the runs are doing, whenever that has changed."""
    told = ""
    for step in itertools.count(1):  # progress must grow, and has no total
        await asyncio.sleep(_PROGRESS_SECONDS)
        if (activity := "\n".join(filter(None, map(_activity, runs())))) != told:
            told = activity
            await context.session.report_progress(step, message=valid_text(activity))


def _activity(run: Run) -> str:
    doing, output = run.activity
    return ": ".join(filter(None, [doing, output.rstrip().rpartition("\n")[2][-_PROGRESS_CHARS:]]))


def _as_result(reply: Reply) -> types.CallToolResult:
    # Send no structured content: Claude Code drops the text of a result that has some.
    images = [types.ImageContent(data=image.data, mime_type=image.mime_type) for image in reply.images]
    return types.CallToolResult(
        content=[types.TextContent(text=reply.text), *images], is_error=reply.is_error
    )
