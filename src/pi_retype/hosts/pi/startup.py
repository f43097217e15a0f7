"""Answers the requests that come before the model's first turn, and passes all others to `Host`.

Pi's first request to the model waits for this module and its imports. All that runs a stage is imported
afterwards, in `Startup._host`, while the model thinks.
"""

import asyncio
import gc
import os
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pi_retype import packages, prompt
from pi_retype.configuration import Configuration
from pi_retype.hosts.pi import raw_source
from pi_retype.hosts.pi.channel import Channel
from pi_retype.settings import Trust
from pi_retype.tools import Tool

if TYPE_CHECKING:
    from pi_retype.hosts.pi.host import Host

Json = dict[str, Any]

_WARM_UP_SECONDS = 0.05  # lets Pi send its first request before we compete for the CPU


class Startup:
    def __init__(self) -> None:
        self.channel = Channel(self._handle)
        self._can_ask = True
        self._has_host = False
        self._warm_up: asyncio.TimerHandle | None = None

    async def open(
        self, cwd: str, agent_dir: str, trust: Trust, env: dict[str, str], records_dir: str | None
    ) -> Json:
        # A version manager's shim changes the environment on its way to Python.
        os.environ.clear()
        os.environ.update(env)
        self._records_dir = records_dir
        self._config = Configuration(
            cwd=cwd,
            agent_dir=agent_dir,
            trust=trust,
            on_notice=lambda text: self.channel.emit("notice", {"text": text}),
        )
        self._config.default_language = "typescript" if env.get("RETYPE_NODE") else None
        settings = self._config.settings_or_defaults()
        return {
            "enabled": settings.enabled,
            "directTools": settings.direct_tools if "directTools" in settings.origins else None,
            "language": settings.language,
        }

    async def set_window(self, tokens: int | None) -> None:
        self._config.window_tokens = tokens

    async def is_archiving(self) -> bool:
        return self._config.settings_or_defaults().archive_tokens is not None

    async def declare(self, tools: list[Json], servers: list[Json], can_ask: bool) -> Json:
        """The two tools' descriptions, and what is added for a model that sends plain source."""
        self._provide_parser()
        self._can_ask = can_ask
        self._warm_up = asyncio.get_running_loop().call_later(_WARM_UP_SECONDS, lambda: self._host.warm_up())
        described = {server["name"]: server.get("description") or "" for server in servers}
        declared = prompt.declare(self._config, [*map(Tool.from_json, tools)], described, can_ask)
        language = self._config.language(self._config.settings_or_defaults()).name
        return {
            "descriptions": {tool.name: tool.description for tool in declared},
            "rawSource": {"text": raw_source.guide(language), "language": language},
        }

    async def call(self, **params: Any) -> Json:
        self._provide_parser()  # a core that replaces a dead one is not asked to declare
        return await self._host.call(**params, can_ask=self._can_ask)

    async def close(self, reason: str) -> None:
        if self._warm_up:
            self._warm_up.cancel()
        if self._has_host:
            await self._host.close(reason)

    async def _handle(self, method: str, params: Json) -> Any:
        handler: Callable[..., Awaitable[Any]] = getattr(self, method, None) or getattr(self._host, method)
        return await handler(**params)

    @cached_property
    def _host(self) -> "Host":
        # An import makes many objects and no garbage, so the collector need never look at them.
        gc.disable()
        from pi_retype.hosts.pi.host import Host

        gc.freeze()
        gc.enable()
        host = Host(self.channel, self._config, self._records_dir)
        self._has_host = True
        return host

    def _provide_parser(self) -> None:
        """Not done in `open`, so that nothing is downloaded while Retype is switched off."""
        packages.provide(self._config.agent_dir, self._config.notify)


async def _serve() -> None:
    startup = Startup()
    await startup.channel.connect()
    await startup.channel.closed.wait()
    await startup.close("Pi has exited.")


def main() -> None:
    asyncio.run(_serve())
