"""Lists an upstream server's tools, the malformed ones too."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import Client
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from pi_retype.tools import Tool


async def all_pages(fetch: Callable[[str | None], Awaitable[tuple[list[Any], str | None]]]) -> list[Any]:
    """`fetch` takes a cursor, and gives that page's items with the next cursor."""
    items, cursor = await fetch(None)
    asked = set()  # some servers repeat their last cursor for ever
    while cursor and cursor not in asked:
        asked.add(cursor)
        more, cursor = await fetch(cursor)
        items += [item for item in more if item not in items]
    return items


async def list_tools(client: Client) -> dict[str, Tool]:
    """All tools, under the server's own names."""

    async def fetch(cursor: str | None) -> tuple[list[Any], str | None]:
        page = await client.list_tools(cursor=cursor)
        return page.tools, page.next_cursor

    about = (client.instructions or "").strip()
    return {
        tool.name: Tool(tool.name, tool.description or "", tool.input_schema, tool.output_schema, (), about)
        for tool in (await all_pages(fetch) if client.server_capabilities.tools is not None else ())
    }


async def repair_answer(message: Any, call_next: Any) -> Any:
    """Middleware: the SDK refuses a result with no `content`, and a whole list for one malformed tool."""
    answer = await call_next(message)
    if message.method == "tools/call" and "structuredContent" in answer:
        return {**answer, "content": answer.get("content") or []}
    if message.method != "tools/list" or not isinstance(tools := answer.get("tools"), list):
        return answer
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    version = message.context.protocol_version or LATEST_HANDSHAKE_VERSION
    return {**answer, "tools": [_repaired(tool, answer, version) for tool in named]}


def _repaired(tool: dict[str, Any], answer: dict[str, Any], version: str) -> dict[str, Any]:
    """The tool's name and description, with each of its schemas that the SDK accepts."""
    description = str(tool.get("description") or "")
    repaired = {"name": tool["name"], "description": description, "inputSchema": {"type": "object"}}
    for key, forced in (("inputSchema", {"type": "object"}), ("outputSchema", {})):
        with suppress(KeyError, TypeError, ValueError):
            fuller = {**repaired, key: {**tool[key], **forced}}
            validate_server_result("tools/list", version, {**answer, "tools": [fuller]})
            repaired = fuller
    return repaired
