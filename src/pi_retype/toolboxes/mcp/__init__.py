"""The tools of upstream MCP servers, as `mcp__<server>__<tool>`."""

import asyncio
import dataclasses
import json
import re
from collections.abc import Sequence
from pathlib import Path

import jsonschema
import referencing
from mcp import types

from pi_retype.toolboxes import Arguments, Image, OnOutput, Result, Tool, ToolError
from pi_retype.toolboxes.mcp.connection import Connection
from pi_retype.toolboxes.mcp.servers_file import read_servers


class McpToolbox:
    """Starts to connect to all servers at once. End it with `close`."""

    def __init__(self, servers_file: Path, cwd: Path) -> None:
        self._connections = [Connection(entry, cwd) for entry in read_servers(servers_file)]
        self.prefixes = [_prefix(connection) for connection in self._connections]
        self._indexed: list[dict[str, Tool]] = []
        self._tools: list[Tool] = []
        self._routes: dict[str, tuple[Connection, Tool]] = {}

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        """Raises `ToolError` with the cause if `wait_for` belongs to a server that is unavailable."""
        for connection in self._connections:
            if wait_for == "":
                await connection.settled.wait()
            elif wait_for and _identifier(wait_for).startswith(f"{_prefix(connection)}__"):
                await connection.connect()
        self._index()
        return self._tools

    async def call(self, name: str, arguments: Arguments, on_output: OnOutput) -> Result:
        if name not in self._routes:
            await self.tools(name)
        if name not in self._routes:
            raise ToolError(f"Tool {name} not found")
        connection, tool = self._routes[name]
        if fault := _violation(tool, arguments):
            raise ToolError(fault, kind="arguments")
        return _as_result(await connection.call(tool.name, arguments, on_output))

    def _index(self) -> None:
        listings = [connection.tools for connection in self._connections]
        if listings == self._indexed:
            return
        owned = {
            f"mcp__{c.name}__{tool.name}": (c, tool) for c in self._connections for tool in c.tools.values()
        }
        self._routes = {}
        for spelled, route in owned.items():
            # Names become identifiers, as in Pi, except where two would become the same.
            name = _identifier(spelled)
            self._routes[spelled if name in owned or name in self._routes else name] = route
        self._tools = [dataclasses.replace(tool, name=name) for name, (_, tool) in self._routes.items()]
        self._indexed = listings


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _prefix(connection: Connection) -> str:
    return _identifier(f"mcp__{connection.name}")


def _violation(tool: Tool, arguments: Arguments) -> str | None:
    """Many servers check nothing. Where the schema itself is broken, the server is the judge."""
    try:
        validator = jsonschema.validators.validator_for(tool.parameters, jsonschema.Draft202012Validator)
        # With an empty registry, no `$ref` is fetched from the network.
        errors = validator(tool.parameters, registry=referencing.Registry()).iter_errors(dict(arguments))
        error = jsonschema.exceptions.best_match(errors)
        if error is None:
            return None
        validator.check_schema(dict(tool.parameters))  # slow, so only before a refusal
    except Exception:  # a malformed schema can raise anything
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place or 'arguments'}: {error.message[:300]}"


def _as_result(answer: types.CallToolResult) -> Result:
    texts, images = [], []
    for block in answer.content:
        match block:
            case (
                types.TextContent(text=text)
                | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
            ):
                texts.append(text)
            case types.ImageContent():
                images.append(Image(block.data, block.mime_type))
            case (
                types.ResourceLink(uri=uri)
                | types.EmbeddedResource(resource=types.BlobResourceContents(uri=uri))
            ):
                texts.append(f"[resource {uri}]")
            case _:
                texts.append(f"[{block.type} left out]")
    data = answer.structured_content
    if not texts and data is not None:
        texts.append(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    if answer.is_error:
        raise ToolError("\n".join(texts) or "The tool failed, and gave no reason.")
    return Result("\n".join(texts), data, images=tuple(images))
