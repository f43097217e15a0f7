"""Answers the extension's question before a request: what leaves the context now, and with which note."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pi_retype.archive import Digest, Entry, Moment, Prices, digest, note, plan
from pi_retype.hosts.pi.session import Session
from pi_retype.runs.records import NoRecord, Records

Json = dict[str, Any]

_NO_RUN = Digest("")


class Archive:
    def __init__(self, records: Records, cwd: str, session: Session) -> None:
        self._records = records
        self._cwd = cwd
        self._session = session
        self._digests: dict[str, Digest] = {}

    async def draft(
        self,
        archive_tokens: int | None,
        entries: list[Json],
        archived_runs: list[str],
        idle_seconds: float | None,
        forced: bool,
        prices: Json,
        language: str,
    ) -> Json | None:
        """`idle_seconds` is None if the model has no cache yet."""
        if archive_tokens is None:
            return None
        described = [Entry(**fields) for fields in entries]
        # An open job is pinned, and its record is still growing.
        await self._digest(entry.run for entry in described if entry.run and not entry.pinned)
        described = [self._with_digest(entry) for entry in described]
        idle = math.inf if idle_seconds is None else idle_seconds
        moment = Moment(_is_between_requests(described), idle, forced)
        if not (going := plan(described, moment, Prices(**prices), archive_tokens)):
            return None
        ids = set(going.ids)
        runs = list(dict.fromkeys(entry.run for entry in described if entry.run and entry.id in ids))
        all_runs = dict.fromkeys([*archived_runs, *runs])
        await self._digest(all_runs)
        text = note([self._digests[id] for id in all_runs], language)
        tokens = sum(entry.tokens for entry in described if entry.id in ids and entry.kind != "note")
        return {"ids": going.ids, "runs": runs, "tokens": tokens, "note": text}

    def _with_digest(self, entry: Entry) -> Entry:
        run = self._digests.get(entry.run or "", _NO_RUN)
        return replace(entry, pinned=entry.pinned or run.instructs, reads=run.reads.union(entry.reads))

    async def _digest(self, ids: Iterable[str]) -> None:
        if new := [id for id in dict.fromkeys(ids) if id not in self._digests]:
            seen = await self._session.seen(new)
            self._digests |= await asyncio.to_thread(self._from_records, new, seen)
        if gone := [id for id in new if id not in self._digests]:
            stored = await self._session.calls(gone)
            self._digests |= {
                id: digest(id, seen.get(id, ""), stored.get(id, []), [], self._cwd) for id in gone
            }

    def _from_records(self, ids: list[str], seen: dict[str, str]) -> dict[str, Digest]:
        digests = {}
        for id in ids:
            try:
                self._records.summary(id)
                calls, changes = self._records.calls(id), self._records.changes(id).done
                digests[id] = digest(id, seen.get(id, ""), calls, changes, self._cwd)
            except (NoRecord, OSError):
                continue
        return digests


def _is_between_requests(entries: list[Entry]) -> bool:
    spoken = (entry.kind for entry in reversed(entries) if entry.kind in ("user", "answer", "calls"))
    return next(spoken, None) != "calls"
