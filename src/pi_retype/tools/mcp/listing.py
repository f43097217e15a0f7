"""Lists an upstream server's tools, the malformed ones too."""

from contextlib import suppress
from typing import Any

from mcp import Client
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from pi_retype.tools import Tool
from pi_retype.tools.mcp.servers_file import Address


async def list_tools(client: Client, address: Address) -> dict[str, Tool]:
    """The tools that `address` offers, under the server's own names."""
    tools: dict[str, Tool] = {}
    cursor = None
    while client.server_capabilities.tools is not None:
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
            if address.offers(tool.name)
        }
        if not (cursor := page.next_cursor):
            break
    return tools


async def repair_listing(message: Any, call_next: Any) -> Any:
    """Middleware: the SDK refuses a server's whole list of tools for one that is malformed."""
    answer = await call_next(message)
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
