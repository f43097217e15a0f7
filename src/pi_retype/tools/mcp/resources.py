"""The three tools that reach upstream servers' resources. Their names and shapes are Pi's and Codex's."""

import asyncio
import dataclasses
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import pydantic
from mcp import Client, MCPError, types

from pi_retype.tools import Arguments, Result, Tool, ToolError
from pi_retype.tools.mcp.connection import Connection
from pi_retype.tools.mcp.content import Blobs, Content, as_result
from pi_retype.tools.mcp.listing import all_pages

_APP_TYPE = re.compile(r';\s*profile\s*=\s*"?mcp-app', re.IGNORECASE)
_STRING = {"type": "string"}
_PAGE = {"type": "object", "properties": {"server": _STRING, "cursor": _STRING}}
_PLACE = {"type": "object", "properties": {"server": _STRING, "uri": _STRING}, "required": ["server", "uri"]}
_LISTS = "Gives {%s: [{server, %s, name, …}], nextCursor?, errors?}: all, or with `server` one page of its."
_READS = "Gives {server, uri, contents: [{uri, mimeType?, text?, blob?}]}, with `blob` in base64."
RESOURCE_TOOLS = (
    Tool("list_mcp_resources", _LISTS % ("resources", "uri"), _PAGE),
    Tool("list_mcp_resource_templates", _LISTS % ("resourceTemplates", "uriTemplate"), _PAGE),
    Tool("read_mcp_resource", _READS, _PLACE),
)


async def use_resources(
    name: str, arguments: Arguments, connections: Sequence[Connection], blobs: Blobs
) -> Result:
    """Calls one of `RESOURCE_TOOLS`."""
    server, cursor = arguments.get("server"), arguments.get("cursor") or None
    key = "resources" if name == "list_mcp_resources" else "resourceTemplates"
    if name == "read_mcp_resource":
        return await _read(await _named(arguments["server"], connections), arguments["uri"], blobs)
    if server:
        items, cursor = await _page(await _named(server, connections), key, cursor)
        data = {"server": server, key: items, **({"nextCursor": cursor} if cursor else {})}
    elif cursor:
        raise ToolError("cursor: it needs the `server` that gave it", kind="arguments")
    else:
        data = await _everything(sorted(connections, key=lambda connection: connection.name), key)
    return as_result("", (), data, blobs)


async def _has_resources(connection: Connection) -> bool:
    if connection.may_have_resources:
        await connection.connect()
    return connection.may_have_resources


async def _named(server: str, connections: Sequence[Connection]) -> Connection:
    for connection in connections:
        if connection.name == server and await _has_resources(connection):
            return connection
    others = ", ".join(connection.name for connection in connections if connection.may_have_resources)
    raise ToolError(f"No MCP server named {server} has resources." + (f" Try: {others}" if others else ""))


async def _read(connection: Connection, uri: str, blobs: Blobs) -> Result:
    contents = (await connection.request(lambda client: client.read_resource(uri))).contents
    blocks: list[Content] = []
    for each in contents:
        blocks += [types.TextContent(text=f"{each.uri}:"), each] if len(contents) > 1 else [each]
    data = {"server": connection.name, "uri": uri, "contents": [_plain(each) for each in contents]}
    return dataclasses.replace(as_result(connection.name, blocks, None, blobs), data=data)


async def _page(connection: Connection, key: str, cursor: str | None) -> tuple[list[Any], str | None]:
    async def send(client: Client) -> tuple[Sequence[pydantic.BaseModel], str | None]:
        try:
            if key == "resources":
                return (page := await client.list_resources(cursor=cursor)).resources, page.next_cursor
            templates = await client.list_resource_templates(cursor=cursor)
            return templates.resource_templates, templates.next_cursor
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            return [], None

    listed, following = await connection.request(send)
    items = ({"server": connection.name, **_plain(each)} for each in listed)
    return [item for item in items if not _is_app(item)], following


async def _everything(connections: Sequence[Connection], key: str) -> dict[str, Any]:
    errors = []

    async def items_of(connection: Connection) -> list[Any]:
        try:
            if await _has_resources(connection):
                return await all_pages(partial(_page, connection, key))
        except ToolError as error:
            errors.append({"server": connection.name, "error": str(error)})
        return []

    found = [item for items in await asyncio.gather(*map(items_of, connections)) for item in items]
    return {key: found, **({"errors": errors} if errors else {})}


def _plain(model: pydantic.BaseModel) -> dict[str, Any]:
    """One of the SDK's objects as JSON, without what only a user interface needs."""
    return model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta", "icons"})


def _is_app(item: dict[str, Any]) -> bool:
    """An MCP App is a user interface, which a stage cannot show."""
    uri = item.get("uri") or item["uriTemplate"]
    return bool(uri.startswith("ui://") or _APP_TYPE.search(item.get("mimeType", "")))
