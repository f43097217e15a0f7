"""Asks the extension for runs as Pi's session has them. The session outlives their records."""

from typing import Any

from pi_retype.hosts.pi import raw_source
from pi_retype.hosts.pi.channel import Channel

Json = dict[str, Any]


class Session:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def transcripts(self) -> list[Json]:
        """The `id`, `code`, `texts`, `reply` and `diff` of each run on the branch, oldest first."""
        return [_transcript(run) for run in await self._channel.ask("runs", {}, None)]

    async def seen(self, ids: list[str]) -> dict[str, str]:
        """What the model wrote and read of each run."""
        runs = await self._channel.ask("runs", {"ids": ids}, None)
        return {run["id"]: f"{run['code']}\n{run['texts']}\n{run['reply']}" for run in runs}

    async def calls(self, ids: list[str]) -> dict[str, list[Json]]:
        """Each run's drawn calls, and a write for each of its changes, in the form that a record gives."""
        runs = await self._channel.ask("runs", {"ids": ids}, None)
        return {
            run["id"]: [*map(_as_recorded, run["calls"]), *map(_as_write, run["changed"])] for run in runs
        }


def _transcript(run: Json) -> Json:
    stage = raw_source.unpack(run)
    return {key: stage[key] for key in ("id", "code", "texts", "reply", "diff")}


def _as_recorded(view: Json) -> Json:
    name = "read" if view["name"] == "src.show" else view["name"]  # the view lacks what it showed
    key = {"bash": "command", "read": "path", "edit": "path", "write": "path"}.get(name, "about")
    return {**view, "name": name, "args": {key: view["target"]}, "text": view.get("output", "")}


def _as_write(path: str) -> Json:
    return {"name": "write", "args": {"path": path}, "status": "ok"}
