"""Several toolboxes as one. Where two have a tool of the same name, the earlier one's is used."""

from collections.abc import Sequence

from pi_retype.tools import Arguments, CallOptions, Result, Tool, Toolbox, ToolError


class CombinedToolbox:
    def __init__(self, *toolboxes: Toolbox) -> None:
        self._toolboxes = toolboxes
        self.files = next((each.files for each in toolboxes if hasattr(each, "files")), None)

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        tools: dict[str, Tool] = {}
        for toolbox in self._toolboxes:
            for tool in await toolbox.tools(wait_for):
                tools.setdefault(tool.name, tool)
        return list(tools.values())

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        for toolbox in self._toolboxes:
            if any(tool.name == name for tool in await toolbox.tools(name)):
                return await toolbox.call(name, arguments, options)
        raise ToolError(f"Tool {name} not found")
