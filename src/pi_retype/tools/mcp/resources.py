"""The three tools that reach upstream servers' resources. Their names and shapes are Pi's and Codex's."""

import asyncio
import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import pydantic
from mcp import Client, MCPError, types

from pi_retype.tools import Arguments, Result, Tool, ToolError
from pi_retype.tools.mcp.connection import Connection
from pi_retype.tools.mcp.content import Blobs, Content, as_result

_APP_TYPE = re.compile(r';\s*profile\s*=\s*"?mcp-app', re.IGNORECASE)


def _record(*texts: str, **others: Any) -> dict[str, Any]:
    """An object's schema. `texts` name its strings, of which those that end in `?` are optional."""
    strings = {name.rstrip("?"): {"type": "string"} for name in texts}
    required = [name for name in (*texts, *others) if not name.endswith("?")]
    fields = strings | {name.rstrip("?"): schema for name, schema in others.items()}
    return {"type": "object", "properties": fields, "required": required}


def _list_of(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": schema}


def _listing_tool(name: str, what: str, key: str, item: dict[str, Any]) -> Tool:
    description = f"Lists MCP servers' {what}: all of them, or with `server` one page of that server's."
    lists = {key: _list_of(item), "errors?": _list_of(_record("server", "error"))}
    return Tool(name, description, _record("server?", "cursor?"), _record("server?", "nextCursor?", **lists))


_ABOUT = ("name", "title?", "description?", "mimeType?")
_LIST = _listing_tool(
    "list_mcp_resources",
    "resources",
    "resources",
    _record("server", "uri", *_ABOUT, **{"size?": {"type": "number"}}),
)
_LIST_TEMPLATES = _listing_tool(
    "list_mcp_resource_templates",
    "URI templates",
    "resourceTemplates",
    _record("server", "uriTemplate", *_ABOUT),
)
_READ = Tool(
    "read_mcp_resource",
    "Reads a resource of an MCP server. Each of its contents has `text`, or `blob` in base64.",
    _record("server", "uri"),
    _record("server", "uri", contents=_list_of(_record("uri", "mimeType?", "text?", "blob?"))),
)
RESOURCE_TOOLS = {tool.name: tool for tool in (_LIST, _LIST_TEMPLATES, _READ)}


async def use_resources(
    name: str, arguments: Arguments, connections: Sequence[Connection], blobs: Blobs
) -> Result:
    """Calls one of `RESOURCE_TOOLS`."""
    server, cursor = arguments.get("server"), arguments.get("cursor") or None
    key = "resources" if name == _LIST.name else "resourceTemplates"
    if name == _READ.name:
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
    async def send(client: Client) -> dict[str, Any]:
        fetch = client.list_resources if key == "resources" else client.list_resource_templates
        try:
            return _plain(await fetch(cursor=cursor))
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            return {key: []}

    page = await connection.request(send)
    items = [{"server": connection.name, **item} for item in page[key] if not _is_app(item)]
    return items, page.get("nextCursor")


async def _everything(connections: Sequence[Connection], key: str) -> dict[str, Any]:
    errors = []

    async def all_pages(connection: Connection) -> list[Any]:
        try:
            items, cursor = (
                await _page(connection, key, None) if await _has_resources(connection) else ([], None)
            )
            asked = set()  # some servers repeat their last cursor for ever
            while cursor and cursor not in asked:
                asked.add(cursor)
                more, cursor = await _page(connection, key, cursor)
                items += [item for item in more if item not in items]
        except ToolError as error:
            errors.append({"server": connection.name, "error": str(error)})
            return []
        return items

    found = [item for items in await asyncio.gather(*map(all_pages, connections)) for item in items]
    return {key: found, **({"errors": errors} if errors else {})}


def _plain(model: pydantic.BaseModel) -> dict[str, Any]:
    """As JSON, without what only a user interface needs."""
    unwanted = {"meta": True, "icons": True}
    exclude: Any = {
        **unwanted,
        "resources": {"__all__": unwanted},
        "resource_templates": {"__all__": unwanted},
    }
    return model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=exclude)


def _is_app(item: dict[str, Any]) -> bool:
    """An MCP App is a user interface, which a stage cannot show."""
    uri = item.get("uri") or item["uriTemplate"]
    return bool(uri.startswith("ui://") or _APP_TYPE.search(item.get("mimeType", "")))
