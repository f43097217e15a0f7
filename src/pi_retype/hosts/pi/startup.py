"""Answers the requests that come before the model's first turn, and passes all others to `Host`.

Pi's first request to the model waits for this module and its imports. All that runs a stage is imported
afterwards, in `Startup._load_host`, while the model thinks.
"""

import asyncio
import gc
import inspect
import os
from typing import TYPE_CHECKING, Any

from pi_retype import packages, prompt
from pi_retype.configuration import Configuration
from pi_retype.hosts.pi import Json, raw_source
from pi_retype.hosts.pi.channel import Channel
from pi_retype.settings import Trust
from pi_retype.tools import Tool

if TYPE_CHECKING:
    from pi_retype.hosts.pi.host import Host

_WARM_UP_SECONDS = 0.05  # lets Pi send its first request before we compete for the CPU


class Startup:
    def __init__(self) -> None:
        self.channel = Channel(self._handle)
        self._host: Host | None = None
        self._warm_up: asyncio.TimerHandle | None = None

    def open(
        self, cwd: str, agent_dir: str, trust: Trust, env: dict[str, str], records_dir: str | None
    ) -> Json:
        # Take Pi's environment, since a version manager's shim may have changed ours.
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
        }

    def set_window(self, tokens: int | None) -> None:
        self._config.window_tokens = tokens

    def is_archiving(self) -> bool:
        return self._config.settings_or_defaults().archive_tokens is not None

    def declare(self, tools: list[Json], servers: list[Json], can_ask: bool) -> Json:
        """The two tools' descriptions, and what is added for a model that sends plain source."""
        # The parser is not fetched in `open`, so that nothing is downloaded while Retype is switched off.
        packages.provide(self._config.agent_dir, self._config.notify)
        loop = asyncio.get_running_loop()
        self._warm_up = loop.call_later(_WARM_UP_SECONDS, lambda: self._load_host().gateway.warm_up())
        described = {server["name"]: server.get("description") or "" for server in servers}
        declared = prompt.declare(self._config, [*map(Tool.from_json, tools)], described, can_ask)
        language = self._config.language(self._config.settings_or_defaults()).name
        return {
            "descriptions": {tool.name: tool.description for tool in declared},
            "rawSource": {"text": raw_source.guide(language), "language": language},
        }

    async def close(self, reason: str) -> None:
        if self._warm_up:
            self._warm_up.cancel()
        if self._host:
            await self._host.gateway.close(reason)

    async def _handle(self, method: str, params: Json) -> Any:
        result = (getattr(self, method, None) or self._load_host().requests[method])(**params)
        return await result if inspect.isawaitable(result) else result

    def _load_host(self) -> "Host":
        if not self._host:
            # An import makes many objects and no garbage, so the collector need never look at them.
            gc.disable()
            from pi_retype.hosts.pi.host import Host

            gc.freeze()
            gc.enable()
            self._host = Host(self.channel, self._config, self._records_dir)
        return self._host


async def serve() -> None:
    startup = Startup()
    await startup.channel.connect()
    await startup.channel.closed.wait()
    await startup.close("Pi has exited.")
