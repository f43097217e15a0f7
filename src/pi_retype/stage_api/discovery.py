"""`describeTools` and `searchTools`. Code gets the schemas, and the reply shows them as signatures."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from pi_retype.languages import Language
from pi_retype.stage_api.context import Context
from pi_retype.tools import STANDARD_TOOLS, Tool, ToolError, catalog
from pi_retype.tools.describing import describe_in_full

_SHARE_OF_REPLY = 0.9
_RESOURCES = "MCP resources: list_mcp_resources({server?}), read_mcp_resource({server, uri}), in tools"


async def describe(context: Context, names: list[str]) -> list[dict[str, Any]]:
    """Describes the names that exist, and notes the others. It fails only if none exists."""
    tools: dict[str, Tool] = {}
    problems = []
    for name in names:
        try:
            found = await _group(context, name) if "*" in name else [await context.caller.resolve(name)]
            tools |= {tool.name: tool for tool in found}
        except ToolError as error:
            problems.append(str(error))
    if problems and not tools:
        raise ToolError("\n".join(problems))
    for problem in problems:
        context.run.note(problem)
    return _hand_over(context, [*tools.values()] or await context.caller.tools(""))


async def search(context: Context, query: str) -> list[dict[str, Any]]:
    return _hand_over(context, catalog.search(query, await context.caller.tools("")))


def learn_shapes(context: Context, tools: Sequence[Tool]) -> None:
    """Learns from the results that the run's code got, which the host's hooks have passed."""
    values = defaultdict(list)
    for call in context.run.calls:
        if call.name not in STANDARD_TOOLS and call.result and call.result.data is not None:
            values[call.name].append(call.result.data)
    for tool in tools:
        if tool.name in values and not tool.output_schema:
            context.conversation.shapes.learn(tool, values[tool.name])


async def _group(context: Context, pattern: str) -> list[Tool]:
    start = pattern.partition("*")[0]
    names_a_server = start.startswith("mcp__") and start.count("__") > 1
    tools = await context.caller.tools(start if names_a_server else "")
    if names_a_server and await context.caller.has("read_mcp_resource"):
        context.run.note(_RESOURCES)
    return catalog.matching(pattern, tools, context.run.language)


def _hand_over(context: Context, tools: list[Tool]) -> list[dict[str, Any]]:
    tools = [*map(context.conversation.shapes.completed, tools)]
    context.looked_up |= {tool.name: tool for tool in tools}
    max_bytes = int(context.settings.max_output_bytes * _SHARE_OF_REPLY)
    context.run.summarize = partial(_as_signatures, context.looked_up, context.run.language, max_bytes)
    return [*map(_described, tools)]


def _described(tool: Tool) -> dict[str, Any]:
    description = "\n".join([tool.description, *tool.guidelines])
    fields = {"name": tool.name, "description": description, "parameters": tool.parameters}
    return fields | ({"outputSchema": tool.output_schema} if tool.output_schema else {})


def _as_signatures(tools: dict[str, Tool], language: Language, max_bytes: int, value: Any) -> str | None:
    """How the reply shows a value that is some of these tools. None for any other value."""
    found = []
    for item in value if isinstance(value, list) else [value]:
        tool = tools.get(str(item.get("name"))) if isinstance(item, dict) else None
        # The schemas are not compared, because JavaScript rounds the large numbers in them.
        if not tool or item.keys() != _described(tool).keys():
            return None
        found.append(tool)
    return describe_in_full(found, language, max_bytes) if found else None
