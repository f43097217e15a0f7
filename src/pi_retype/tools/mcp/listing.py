"""Lists an upstream server's tools, the malformed ones too."""

from contextlib import suppress
from typing import Any

from mcp import Client
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from pi_retype.tools import Tool


async def list_tools(client: Client) -> dict[str, Tool]:
    """All tools, under the server's own names."""
    tools: dict[str, Tool] = {}
    cursor = None
    asked: set[str | None] = set()  # some servers repeat their last cursor for ever
    while client.server_capabilities.tools is not None and cursor not in asked:
        asked.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {
            tool.name: Tool(
                tool.name,
                tool.description or "",
                tool.input_schema,
                tool.output_schema,
                instructions=(client.instructions or "").strip(),
            )
            for tool in page.tools
        }
        cursor = page.next_cursor or None
    return tools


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
    repaired = {
        "name": tool["name"],
        "description": str(tool.get("description") or ""),
        "inputSchema": {"type": "object"},
    }
    for key, forced in (("inputSchema", {"type": "object"}), ("outputSchema", {})):
        with suppress(KeyError, TypeError, ValueError):
            fuller = {**repaired, key: {**tool[key], **forced}}
            validate_server_result("tools/list", version, {**answer, "tools": [fuller]})
            repaired = fuller
    return repaired
