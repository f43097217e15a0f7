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
        self._foreign: set[str] = set()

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

    async def last_changing_run(self) -> str | None:
        """A run without a record counts, unless the host knows better, or the wrong run would be undone."""
        runs = await self.runs()

        def may_have_changed(id: str) -> bool:
            try:
                self._records.summary(id)
                return self._records.wrote_files(id)
            except NoRecord:
                return bool(runs[id].get("diff", True))

        return await asyncio.to_thread(next, filter(may_have_changed, reversed(runs)), None)

    async def take_undos(self) -> dict[str, str]:
        """What the model has not yet been told of the user's undos in this conversation, by their ids."""
        if not (announced := set(self._records.announced_undos()) - self._foreign):
            return {}
        runs = await self.runs()
        self._foreign |= announced - runs.keys()
        undos = [undo for id in runs if id in announced for undo in self._records.take_undos(id)]
        self._ids += [undo["id"] for undo in undos]
        return {undo["id"]: f"The user ran undo, as run {undo['id']}. {undo['text']}" for undo in undos}
