"""The connection to one upstream server. It lives in a task of its own, so that its errors reach no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import pydantic
from mcp import Client, MCPError, types
from mcp.client import NotificationFilter
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from pi_retype.tools import Tool, ToolError
from pi_retype.tools.mcp.error_stream import ErrorStream
from pi_retype.tools.mcp.listing import list_tools, repair_answer
from pi_retype.tools.mcp.servers_file import ServerEntry
from pi_retype.tools.mcp.transport import AccessDenied, open_transport
from pi_retype.version import VERSION

CONNECT_SECONDS = 60

_log = logging.getLogger(__name__)
_T = TypeVar("_T")


class Connection:
    def __init__(self, entry: ServerEntry, cwd: Path) -> None:
        self.entry = entry
        self.name = entry.name
        self.tools: dict[str, Tool] = {}
        """The tools by the server's own names. They outlast a crash, as the next call restarts it."""
        self.instructions = ""
        self._is_hidden = entry.values.get("exposure") == "hidden"
        self.may_have_resources = not self._is_hidden
        """True until the server has said that it has no resources."""
        self.failure: str | None = None
        self._cwd = cwd
        self._client: Client | None = None
        self._tools_changed = False
        self._listing = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._start()

    async def connect(self) -> Client:
        """Waits for the attempt that is under way. After a failure, makes a new one."""
        if self._client is None and self.settled.is_set():
            self._start()
        await self.settled.wait()
        if self._client is None:
            raise ToolError(self.failure or f"MCP server {self.name} has closed.")
        return self._client

    async def request(self, send: Callable[[Client], Awaitable[_T]], *, may_repeat: bool = True) -> _T:
        """Makes one request with the client. Its failures become `ToolError`."""
        client = await self.connect()
        try:
            return await send(client)
        except SessionNotFoundError as error:
            if client is self._client:
                # Requests that are under way must get their own refusals before the old client closes.
                self._client = None
                asyncio.get_running_loop().call_later(CONNECT_SECONDS, _stop, self._task)
            if may_repeat:  # the server refused the request without running it
                return await self.request(send, may_repeat=False)
            raise ToolError(f"MCP server {self.name} refuses its own new session: {_cause(error)}") from error
        except ConnectionClosedError as error:
            if client is self._client:
                self._client = None
                _stop(self._task)
            # The request is not repeated: it may have taken effect.
            lost = f"Lost MCP server {self.name}: {_cause(error)}. The next call reconnects."
            raise ToolError(lost + self._errors.last_words(), kind="stopped") from error
        except (MCPError, RuntimeError, ValueError, TimeoutError) as error:
            raise ToolError(f"MCP server {self.name}: {_cause(error)}") from error

    async def refresh(self, *, anyway: bool = False) -> None:
        """Lists the tools again, if the server is connected and has said that they changed."""
        async with self._listing:
            if self._client and (self._tools_changed or anyway):
                self._tools_changed = False
                try:
                    self.tools = await self.request(
                        lambda client: asyncio.wait_for(self._list_tools(client), CONNECT_SECONDS)
                    )
                except BaseException:
                    self._tools_changed = True
                    raise

    async def close(self) -> None:
        self._client = None
        for task in self._tasks:
            _stop(task)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _list_tools(self, client: Client) -> dict[str, Tool]:
        tools = await list_tools(client)
        self._address.check_switches(tools)
        return {name: tool for name, tool in tools.items() if self._address.offers(name)}

    def _start(self) -> None:
        self.failure = None
        self._errors = ErrorStream(self.name)
        self.settled = settled = asyncio.Event()
        self._task = asyncio.create_task(self._live(settled))
        self._task.add_done_callback(lambda _: settled.set())
        self._tasks.add(self._task)
        self._task.add_done_callback(self._tasks.discard)

    async def _live(self, settled: asyncio.Event) -> None:
        try:
            self._address = self.entry.address(self._cwd)
            try:
                # The handshake goes first, because old servers never answer the newer opening.
                await self._hold_open("legacy", settled)
            except Exception as error:
                if settled.is_set() or not _is_rejection(error):
                    raise
                await self._hold_open("auto", settled)
        except Exception as error:
            if settled is self.settled:
                self._client = None
                failure = f"MCP server {self.name} is unavailable: {_cause(error)}"
                _log.warning("%s", failure)
                self.failure = failure + self._errors.last_words()

    async def _hold_open(self, mode: str, settled: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(CONNECT_SECONDS):
                client = Client(
                    await open_transport(self._address, self._cwd, self._errors, stack),
                    mode=mode,
                    list_roots_callback=self._roots,
                    middleware=[repair_answer, NotificationFilter(self._notice)],
                    validate_tool_results=False,
                    client_info=types.Implementation(name="pi-retype", version=VERSION),
                )
                await stack.enter_async_context(client)
                self.tools = await self._list_tools(client)
            self.instructions = client.instructions or ""
            self.may_have_resources = not self._is_hidden and bool(client.server_capabilities.resources)
            self._client = client
            settled.set()
            await _subscribe_to_changes(client)
            await asyncio.Event().wait()

    async def _roots(self, context: object) -> types.ListRootsResult:
        roots = [{"uri": each.as_uri(), "name": each.name} for each in self._address.roots(self._cwd)]
        return types.ListRootsResult.model_validate({"roots": roots})

    def _notice(self, message: Any) -> Any:
        """Notes a change of the tools. The SDK calls this before it delivers any later result."""
        self._tools_changed |= message.method == "notifications/tools/list_changed"
        return message


def _stop(task: asyncio.Task[None]) -> None:
    # A second cancel would cut short the SDK's stopping of the process.
    if not task.cancelling():
        task.cancel()


async def _subscribe_to_changes(client: Client) -> None:
    """Since protocol 2026-07-28, a server says that its tools changed only while a client listens."""
    tools = client.server_capabilities.tools
    if client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
        with suppress(MCPError, SubscriptionLost, TimeoutError):
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    pass


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ if isinstance(error.__cause__, AccessDenied) else error


def _is_rejection(error: BaseException) -> bool:
    """Whether the server did answer the handshake, with an error or with a protocol that has none."""
    error = _innermost(error)
    return isinstance(error, MCPError | RuntimeError) and not isinstance(error, ConnectionClosedError)


def _cause(error: BaseException) -> str:
    error = _innermost(error)
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s"
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        return f"its answer is malformed at {'.'.join(map(str, first['loc'][:2]))}: {first['msg']}"
    return str(error) or type(error).__name__
