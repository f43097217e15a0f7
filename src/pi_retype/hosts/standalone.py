"""The gateway of the hosts that have no tools of their own: the library, the command line and MCP."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pi_retype.gateway import Gateway
from pi_retype.reply import Reply
from pi_retype.runs.run import Watch
from pi_retype.settings import Trust
from pi_retype.tools import Tool, Toolbox
from pi_retype.tools.combined import CombinedToolbox
from pi_retype.tools.functions import FunctionToolbox
from pi_retype.tools.local import EmbeddedToolbox

if TYPE_CHECKING:
    from pi_retype.tools.mcp import McpToolbox

_DESCRIPTION_SECONDS = 2  # Claude Code waits five seconds for a server's start and its list of tools


class StandaloneGateway(Gateway):
    """Needs a running event loop. An unusable `servers` file raises `ValueError`."""

    def __init__(
        self,
        cwd: Path,
        *,
        functions: Iterable[Callable[..., Any]] = (),
        standard_tools: bool = True,
        servers: Path | None = None,
        trusted: bool = False,
        **options: Any,
    ) -> None:
        if not cwd.is_dir():
            raise ValueError(f"{cwd} is not a folder.")
        cwd = cwd.absolute()
        functions = list(functions)
        toolboxes: list[Toolbox] = [FunctionToolbox(functions)]
        if standard_tools:
            toolboxes.append(EmbeddedToolbox(cwd))
        self._upstream: McpToolbox | None = None
        self._servers: Mapping[str, str] | None = None
        if servers:
            from pi_retype.tools import mcp  # the MCP SDK takes a second to import

            self._upstream = mcp.McpToolbox(servers, cwd)
            toolboxes.append(self._upstream)
        trust: Trust = "trusted" if trusted else "undecided"
        super().__init__(CombinedToolbox(*toolboxes), cwd=cwd, trust=trust, **options)
        if any(function.__name__ == "read" for function in functions):
            self.toolbox.files.is_local = False

    async def declarations(self, servers: Mapping[str, str] | None = None) -> list[Tool]:
        """The servers' descriptions are fixed at the first call, so that the prompt stays the same."""
        if self._upstream and self._servers is None:
            self._servers = await self._upstream.descriptions(_DESCRIPTION_SECONDS)
        return await super().declarations(self._servers or servers)

    async def call(self, name: str, arguments: Mapping[str, Any], watch: Watch | None = None) -> Reply:
        return self.with_ended_jobs(await super().call(name, arguments, watch))

    def with_ended_jobs(self, reply: Reply) -> Reply:
        """These hosts cannot push a message to the model, so ended jobs' replies are appended to this one."""
        replies = [reply, *self.jobs.take()]
        images = tuple(image for each in replies for image in each.images)
        return dataclasses.replace(reply, text="\n\n".join(each.text for each in replies), images=images)

    async def close(self, reason: str = "") -> None:
        await super().close(reason)
        if self._upstream:
            await self._upstream.close()
