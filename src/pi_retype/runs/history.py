"""The runs of one conversation, those from before a resume too, and what is kept of each."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from pi_retype.runs.records import NoRecord, Records

_GONE = "The record was deleted, so only code, texts, reply and diff are left."


async def _no_runs() -> Sequence[Mapping[str, Any]]:
    return ()


class History:
    def __init__(self, records: Records) -> None:
        self.earlier: Callable[[], Awaitable[Sequence[Mapping[str, Any]]]] = _no_runs
        """A host that stores its conversation gives the runs in it, oldest first: `id`, `code`, `texts`,
        `reply` and `diff`. They stand in for records that have been deleted."""
        self._records = records
        self._ids: list[str] = []

    def add(self, id: str) -> None:
        self._ids.append(id)

    async def runs(self) -> dict[str, Mapping[str, Any]]:
        """By id, oldest first, with what the host has stored of each."""
        stored = {run["id"]: run for run in await self.earlier()}
        return stored | {id: {} for id in self._ids if id not in stored}

    async def recall(self, id: str) -> dict[str, Any]:
        """Raises `NoRecord` if neither the records nor the host have the run."""
        try:
            return await asyncio.to_thread(self._records.recall, id)
        except NoRecord:
            if not (stored := (await self.runs()).get(id)):
                raise
        return {"code": "", "texts": {}, "reply": "", "diff": "", **stored, "incomplete": _GONE}
