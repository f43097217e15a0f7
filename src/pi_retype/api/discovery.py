"""`describeTools` and `searchTools`."""

from typing import Any

from pi_retype.api import catalog
from pi_retype.api.context import Context
from pi_retype.toolboxes import Tool, ToolError


async def describe(context: Context, names: list[str]) -> list[dict[str, Any]]:
    """One wrong name does not cost the others' schemas."""
    tools, problems = [], []
    for name in names:
        try:
            tools.append(await context.caller.resolve(name))
        except ToolError as error:
            problems.append(str(error))
    if problems and not tools:
        raise ToolError("\n".join(problems))
    for problem in problems:
        context.run.note(problem)
    return [*map(_described, tools or await context.caller.tools(""))]


async def search(context: Context, query: str) -> list[dict[str, Any]]:
    return [*map(_described, catalog.search(query, await context.caller.tools("")))]


def _described(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
