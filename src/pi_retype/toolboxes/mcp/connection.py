"""The connection to one upstream server. It lives in a task of its own, so that its faults reach no other."""

import asyncio
import logging
import os
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from pi_retype.toolboxes import Arguments, OnOutput, Tool, ToolError
from pi_retype.toolboxes.mcp.error_stream import ErrorStream
from pi_retype.toolboxes.mcp.servers_file import FRONTED_VARIABLE, Address, Entry
from pi_retype.version import VERSION

CONNECT_SECONDS = 60

_log = logging.getLogger(__name__)


class Connection:
    def __init__(self, entry: Entry, cwd: Path) -> None:
        self.name = entry.name
        self.tools: dict[str, Tool] = {}
        """Under the server's own names. They stay after a crash, since the next call starts it again."""
        self.failure: str | None = None
        self._entry = entry
        self._cwd = cwd
        self._client: Client | None = None
        self._errors: ErrorStream | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._start()

    def _start(self) -> None:
        self.failure = self._errors = None
        self.settled = asyncio.Event()
        self._task = asyncio.create_task(self._live())
        self._tasks.add(self._task)
        self._task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        self._hang_up()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _hang_up(self) -> None:
        self._client = None
        # A second cancel would cut short the SDK's stopping of the process.
        if not self._task.cancelling():
            self._task.cancel()

    async def _live(self) -> None:
        settled, stale = self.settled, asyncio.Event()

        async def on_message(message: object) -> None:
            if isinstance(message, types.ToolListChangedNotification):
                stale.set()

        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(CONNECT_SECONDS):
                    address = self._entry.address(self._cwd)
                    client = Client(
                        await self._transport(address, stack),
                        mode="legacy",  # old servers never answer the opening of the default mode
                        message_handler=on_message,
                        middleware=[_repair_listing],
                        validate_tool_results=False,
                        client_info=types.Implementation(name="pi-retype", version=VERSION),
                    )
                    await stack.enter_async_context(client)
                    self.tools = await _list_tools(client, address)
                self._client = client
                settled.set()
                while await stale.wait():
                    stale.clear()
                    self.tools = await _list_tools(client, address)
        except Exception as error:
            if settled is self.settled:
                self._client = None
                failure = f"MCP server {self.name} is unavailable: {_cause(error)}"
                _log.warning("%s", failure)
                self.failure = failure + self._last_words()
        finally:
            settled.set()

    def _last_words(self) -> str:
        return self._errors.last_words() if self._errors else ""

    async def _transport(self, address: Address, stack: AsyncExitStack) -> Any:
        if address.command:
            program = StdioServerParameters(
                command=os.path.expanduser(address.command),
                args=[os.path.expanduser(arg) if arg.startswith("~/") else arg for arg in address.args],
                env={**os.environ, **address.env, FRONTED_VARIABLE: "1"},
                cwd=self._cwd / os.path.expanduser(address.cwd),
            )
            self._errors = ErrorStream(self.name)
            stack.callback(self._errors.close)
            return stdio_client(program, errlog=self._errors.sink)
        # No read timeout: the gateway limits each call.
        if address.type == "sse" or (not address.type and address.url.endswith("/sse")):
            return sse_client(address.url, dict(address.headers), sse_read_timeout=float("inf"))
        http = httpx2.AsyncClient(headers=address.headers, timeout=httpx2.Timeout(CONNECT_SECONDS, read=None))
        await stack.enter_async_context(http)
        return streamable_http_client(address.url, http_client=http, keep_open_on_network_error=True)

    async def connect(self) -> Client:
        """Waits for the attempt that is under way. After a failure, makes a new one."""
        if self._client is None and self.settled.is_set():
            self._start()
        await self.settled.wait()
        if self._client is None:
            raise ToolError(self.failure or f"MCP server {self.name} has closed.")
        return self._client

    async def call(self, name: str, arguments: Arguments, on_output: OnOutput) -> types.CallToolResult:
        client = await self.connect()

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            on_output(message or f"{progress:g}" + (f" of {total:g}" if total else ""))

        try:
            return await client.call_tool(name, dict(arguments), progress_callback=on_progress)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            if client is self._client:
                self._hang_up()
            # The call is not repeated here: it may have taken effect.
            raise ToolError(
                f"Lost MCP server {self.name}: {_cause(error)}. The next call reconnects.{self._last_words()}"
            ) from error
        except (MCPError, RuntimeError, ValueError) as error:
            raise ToolError(f"MCP server {self.name}: {_cause(error)}") from error


async def _list_tools(client: Client, address: Address) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursor)
        tools |= {
            tool.name: Tool(tool.name, tool.description or "", tool.input_schema, tool.output_schema)
            for tool in page.tools
            if address.offers(tool.name)
        }
        if not (cursor := page.next_cursor):
            break
    return tools


async def _repair_listing(message: Any, call_next: Any) -> Any:
    """Middleware: the SDK refuses a server's whole list of tools for one that is malformed."""
    answer = await call_next(message)
    if message.method != "tools/list" or not isinstance(tools := answer.get("tools"), list):
        return answer
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    return {**answer, "tools": [_repaired(tool) for tool in named]}


def _repaired(tool: dict[str, Any]) -> dict[str, Any]:
    """The tool's name and description, with each of its schemas that the SDK accepts."""
    repaired = {
        "name": tool["name"],
        "description": str(tool.get("description") or ""),
        "inputSchema": {"type": "object"},
    }
    for key in ("inputSchema", "outputSchema"):
        with suppress(KeyError, TypeError, ValueError):
            fuller = {**repaired, key: {**tool[key], "type": "object"}}
            validate_server_result("tools/list", LATEST_HANDSHAKE_VERSION, {"tools": [fuller]})
            repaired = fuller
    return repaired


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s"
    return str(error) or type(error).__name__
