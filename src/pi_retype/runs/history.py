"""The runs of one conversation, those from before a resume too, and what is kept of each."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.timeline import Action, Timeline

_GONE = "The record was deleted, so only code, texts, reply and diff are left."


async def _no_runs() -> Sequence[Mapping[str, Any]]:
    return ()


class Messages(Protocol):
    """The conversation as a host has stored it."""

    async def texts(self) -> dict[str, dict[str, str]]:
        """By id, oldest first: each message's text under the name of its role, and nothing for a run."""

    async def message(self, id: str) -> dict[str, Any] | None:
        """The `text` and the `images` of the message with this id."""


class History:
    def __init__(self, records: Records) -> None:
        self.earlier: Callable[[], Awaitable[Sequence[Mapping[str, Any]]]] = _no_runs
        """A host that stores its conversation gives the runs in it, oldest first: `id`, `code`, `texts`,
        `reply` and `diff`. They stand in for records that have been deleted."""
        self.actions: Callable[[], Awaitable[Sequence[Action]]] = self._own_actions
        """Gives the runs and calls that may have changed files, oldest first, on all branches."""
        self.on_adopt: Callable[[str], None] = lambda id: None
        self._records = records
        self._ids: dict[str, float] = {}
        self._foreign: set[str] = set()
        """Undone runs of other conversations, whose notices are not ours to take."""

    def add(self, id: str) -> None:
        self._ids[id] = time.time()

    async def runs(self) -> dict[str, Mapping[str, Any]]:
        """The conversation's runs by id, oldest first, with what the host has stored of each."""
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

    async def timeline(self) -> Timeline:
        return await asyncio.to_thread(Timeline, self._records, await self.actions())

    async def _own_actions(self) -> Sequence[Action]:
        return [Action(id, at) for id, at in self._ids.items()]

    def adopt(self, id: str) -> None:
        """Makes the user's undo a run of this conversation."""
        if id not in self._ids:
            self.add(id)
            self.on_adopt(id)

    async def take_undos(self) -> dict[str, str]:
        """What the model has not yet been told of the user's undos in this conversation, by their ids."""
        if not (announced := set(self._records.announced_undos()) - self._foreign):
            return {}
        pending = list(dict.fromkeys([*(action.id for action in await self.actions()), *self._ids]))
        notices = {}
        for id in pending:  # the list grows, since an undo may itself have been undone
            for undo in self._records.take_undos(id) if id in announced else ():
                verb = undo.get("verb", "undo")
                notices[undo["id"]] = f"The user ran {verb}, as run {undo['id']}. {undo['text']}"
                self.adopt(undo["id"])
                pending.append(undo["id"])
        self._foreign |= announced.difference(pending)
        return notices
