"""Opens the way to an upstream server: a child's stdio, streamable HTTP or SSE."""

import os
import re
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from pi_retype.limits import VALUE_BYTES
from pi_retype.tools.mcp.error_stream import ErrorStream
from pi_retype.tools.mcp.servers_file import FRONTED_VARIABLE, Address

# The SDK's own limit is 1 MiB. A message may hold the largest value twice, as text and as data, and escaped.
_EVENT_BYTES = 4 * VALUE_BYTES
_SIGN_IN = (
    'it answered 401 Unauthorized. Give its entry a valid token in "headers", or reach it through a bridge '
    'that can sign in: {"command": "npx", "args": ["-y", "mcp-remote", "<its URL>"]}'
)


class AccessDenied(httpx2.RequestError):
    """The server does not let us in. The SDK would report that without its HTTP status."""


async def open_transport(address: Address, cwd: Path, errors: ErrorStream, stack: AsyncExitStack) -> Any:
    if address.command:
        program = StdioServerParameters(
            command=os.path.expanduser(address.command),
            args=[os.path.expanduser(arg) if arg.startswith("~/") else arg for arg in address.args],
            env={**os.environ, **address.env, FRONTED_VARIABLE: "1"},
            cwd=cwd / os.path.expanduser(address.cwd),
        )
        return stdio_client(program, errlog=errors.open(stack))
    # No timeouts here: the connection limits its opening, and the gateway each call.
    http = httpx2.AsyncClient(
        headers=address.headers,
        timeout=None,
        event_hooks={"response": [_check_access, _recognise_lost_session]},
    )
    if address.type == "sse" or (not address.type and address.url.endswith("/sse")):
        return sse_client(
            address.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=_EVENT_BYTES
        )
    await stack.enter_async_context(http)
    return streamable_http_client(
        address.url, http_client=http, max_sse_event_size=_EVENT_BYTES, keep_open_on_network_error=True
    )


async def _check_access(response: httpx2.Response) -> None:
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        raise AccessDenied(_SIGN_IN)
    if response.status_code == httpx2.codes.FORBIDDEN:
        raise AccessDenied('it answered 403 Forbidden. Check what the token in its entry\'s "headers" may do')


async def _recognise_lost_session(response: httpx2.Response) -> None:
    """The SDK expects 404 for a session that the server has dropped, but many servers send 400."""
    is_refused = (
        response.status_code == httpx2.codes.BAD_REQUEST and "mcp-session-id" in response.request.headers
    )
    if is_refused and re.search(rb"(?i)session|not initiali[sz]ed", await response.aread()):
        response.status_code = httpx2.codes.NOT_FOUND
