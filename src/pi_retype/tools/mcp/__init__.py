"""The tools of upstream MCP servers, as `mcp__<server>__<tool>`, and their resources."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from pi_retype.tools import Arguments, CallOptions, Result, Tool, ToolError
from pi_retype.tools.mcp.connection import Connection
from pi_retype.tools.mcp.content import Blobs, as_result
from pi_retype.tools.mcp.resources import RESOURCE_TOOLS, use_resources
from pi_retype.tools.mcp.servers_file import read_servers


class McpToolbox:
    """Starts to connect to all servers at once. End it with `close`."""

    def __init__(self, servers_file: Path, cwd: Path) -> None:
        self._connections = [Connection(entry, cwd) for entry in read_servers(servers_file)]
        self._blobs = Blobs()
        self._indexed: list[dict[str, Tool]] = []
        self._tools: list[Tool] = []
        self._routes: dict[str, tuple[Connection, Tool]] = {}

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))
        self._blobs.close()

    async def descriptions(self, seconds: float) -> dict[str, str]:
        """By the prefix of each server's tools: its entry's `description`, or else its instructions.

        Waits at most `seconds` for the servers that must describe themselves.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for connection in self._connections:
                    if not connection.entry.description:
                        await connection.settled.wait()
        return {_prefix(each): each.entry.description or each.instructions for each in self._connections}

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        """Raises `ToolError` with the cause if `wait_for` belongs to a server that is unavailable."""
        for connection in self._connections:
            if wait_for == "":
                await connection.settled.wait()
                with contextlib.suppress(ToolError):  # the server's previous tools stay listed
                    await connection.refresh()
            elif wait_for and _identifier(wait_for).startswith(f"{_prefix(connection)}__"):
                was_connected = connection.settled.is_set() and not connection.failure
                await connection.connect()
                # Over HTTP, the notice of a new tool may arrive after the first call of it.
                await connection.refresh(anyway=was_connected and wait_for not in self._routes)
        self._index()
        has_resources = any(connection.may_have_resources for connection in self._connections)
        return [*self._tools, *RESOURCE_TOOLS] if has_resources else self._tools

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        if tool := next((tool for tool in RESOURCE_TOOLS if tool.name == name), None):
            _check(tool, arguments)
            return await use_resources(name, arguments, self._connections, self._blobs)
        await self.tools(name)
        if name not in self._routes:
            raise ToolError(f"Tool {name} not found")
        connection, tool = self._routes[name]
        _check(tool, arguments)

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            options.on_output(message or f"{progress:g}" + (f" of {total:g}" if total else ""))

        answer = await connection.request(
            lambda client: client.call_tool(tool.name, dict(arguments), progress_callback=on_progress)
        )
        result = as_result(connection.name, answer.content, answer.structured_content, self._blobs)
        if answer.is_error:
            raise ToolError(result.text or "The tool failed, and gave no reason.")
        return result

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


def _check(tool: Tool, arguments: Arguments) -> None:
    """Many servers check no arguments. Where the schema itself is broken, the server is the judge."""
    import jsonschema  # not at the top: it would add a tenth to the start of the MCP server
    import referencing

    try:
        validator = jsonschema.validators.validator_for(tool.parameters, jsonschema.Draft202012Validator)
        # In floating point, 19.99 is no multiple of 0.01. The server checks that keyword itself.
        validator = jsonschema.validators.extend(validator, {"multipleOf": lambda *_: ()})
        # With an empty registry, no `$ref` is fetched from the network.
        errors = validator(tool.parameters, registry=referencing.Registry()).iter_errors(dict(arguments))
        error = jsonschema.exceptions.best_match(errors)
        if error is None:
            return
        validator.check_schema(dict(tool.parameters))  # slow, so only before a refusal
    except Exception:  # a malformed schema can raise anything
        return
    place = ".".join(map(str, error.absolute_path))
    raise ToolError(f"{place or 'arguments'}: {error.message[:300]}", kind="arguments")
