"""Answers the extension's questions about the archive: what leaves the context now, and what it has saved."""

import asyncio
import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pi_retype.archive.digest import Digest, Exchange, digest
from pi_retype.archive.entries import Entry, refetched_shares
from pi_retype.archive.instructions import holds_instructions
from pi_retype.archive.meter import Billed, savings
from pi_retype.archive.model import Prices, Window
from pi_retype.archive.note import note
from pi_retype.archive.plan import Moment, plan
from pi_retype.hosts.pi.branch import Branch, Json, Message, SessionRun, blocks_of, model_of, text_of
from pi_retype.hosts.pi.context_edits import carrier_of, edits_of, opening_calls
from pi_retype.hosts.pi.session import Session, calls_of, transcript_of
from pi_retype.limits import tokens_in
from pi_retype.prompt import JOB_TOOL, STAGE_TOOL
from pi_retype.runs.records import NoRecord, Records
from pi_retype.settings import read_small_file

_PRUNED_FROM_TOKENS = 200
_NO_RUN = Digest("")
_RECALLED_ID = re.compile(r"\b(?:[a-z]\d{6}|[0-9a-f]{8})\b")
_SEARCHES = re.compile(r"\bsearch_?runs\(", re.IGNORECASE)


@dataclass(frozen=True)
class Setup:
    """What the extension tells of Pi. `models` has the current one, and each that has answered before."""

    model: str
    models: dict[str, Json]
    compaction: Json
    long_cache: bool
    file: str

    def name_of(self, response: Message) -> str:
        return f"{response.fields['model']} {self.models.get(model_of(response), {}).get('name', '')}"

    def window(self, model: str, prompt: float) -> Window:
        settings = self.compaction | self.compaction.get("modelOverrides", {}).get(model, {})
        return Window(
            self.models.get(model, self.models[self.model])["contextWindow"] or 1_000_000,
            round(max(prompt, Window.prompt)),
            settings.get("reserveTokens", Window.reserve),
            settings.get("keepRecentTokens", Window.keep_recent),
        )

    def prices(self, model: str, sent: int, usage: Json) -> Prices:
        """In dollars, as Pi works them out for a request of that size."""
        facts = self.models.get(model, {})
        cost = facts.get("cost", {})
        tiers = [tier for tier in cost.get("tiers", ()) if sent > tier["inputTokensAbove"]]
        rates = max(tiers, key=lambda tier: tier["inputTokensAbove"], default=cost)
        fresh, output, read, write = (
            rates.get(k, 0) / 1e6 for k in ("input", "output", "cacheRead", "cacheWrite")
        )
        lifetimes = facts.get("promptCache", {})
        if not (self.long_cache or usage.get("cacheWrite1h")):
            return Prices(fresh, output, read, write, lifetimes.get("short"))
        is_doubled = usage.get("cacheWrite1h") or (
            write and "claude" in f"{model} {facts.get('name')}".lower()
        )
        return Prices(fresh, output, read, 2 * fresh if is_doubled else write, lifetimes.get("long", 3600))


class Archive:
    def __init__(self, records: Records, cwd: str, session: Session) -> None:
        self._records = records
        self._cwd = cwd
        self._session = session
        self._digests: dict[tuple[str, int], Digest] = {}

    async def draft(
        self, archive_tokens: int, pi: Json, changed: dict[str, Json | None], forced: bool
    ) -> Json | str | None:
        """The mark and the edits of an archiving, or "pruned" if another extension prunes the context.

        `changed` has the messages that other extensions have changed in the request, by id.
        """
        branch, setup = await self._session.branch(), Setup(**pi)
        if branch.is_stopped and not forced:
            return None
        live = [message for message in branch.context if message.content is not None]
        sent = {id: blocks_of((fields or {}).get("content")) for id, fields in changed.items()}
        if _is_pruned(branch, sent):
            return "pruned"

        digests = await self._digests_of(branch, hidden={*sent})
        named = {name for message in branch.messages.values() for name in message.named_files}
        entries = list(_entries(branch, digests, opening_calls(live, setup.name_of)))
        ids = {message.id for message in branch.context}
        start = next((place for place, entry in enumerate(entries) if entry.id in ids), len(entries))
        scale = max(1, branch.scale)
        summary = [Entry("summary", "other", branch.summary.tokens)] if branch.summary else []
        entries = [replace(each, tokens=round(each.tokens * scale)) for each in (*summary, *entries[start:])]
        tokens = sum(entry.tokens for entry in entries if not entry.archived)

        # The latest count also covers the prompt, and whatever the estimate has missed.
        counted, usage = (0, {})
        if branch.requests and (unsent := branch.unsent_tokens) is not None:
            counted = branch.requests[-1].sent + round(unsent * scale)
            usage = branch.requests[-1].response.fields["usage"]
        window = setup.window(setup.model, counted - tokens if counted else _prompt_tokens(branch))
        spoken = (m.kind for m in reversed(live) if m.kind in ("user", "answer", "calls"))
        idle = branch.idle_seconds(setup.model, time.time())
        moment = Moment(next(spoken, None) != "calls", idle, forced or branch.is_forced)
        going = plan(entries, moment, setup.prices(setup.model, counted, usage), window, archive_tokens)
        if not going or not (carrier := carrier_of(live, going)):
            return None

        gone = [branch.messages[id] for id in going.ids if id in branch.messages]
        runs = list(dict.fromkeys(run for message in gone if (run := message.details.get("id"))))
        all_runs = dict.fromkeys([*(run for mark in branch.archivings for run in mark["runs"]), *runs])
        language = next((run.view["language"] for run in reversed(branch.runs.values()) if run.view), "")
        mark = {
            "event": "archived",
            "ids": [message.id for message in gone],
            "runs": runs,
            "cuts": going.cuts,
            "hidden": [*sent],
            "tokens": going.tokens,
            "note": note([digests.get(id, _NO_RUN) for id in all_runs], named, window, language, setup.file),
            "carrier": carrier.id,
        }
        earlier = branch.archivings[-1] if branch.archivings else None
        edits = [
            {
                "id": edit.message.id,
                "stored": edit.content(edit.message.content or []),
                "sent": edit.content(sent.get(edit.message.id, edit.message.content or [])),
            }
            for edit in edits_of(live, going, mark, earlier, setup.name_of)
        ]
        fits = window.prompt + tokens - going.tokens + tokens_in(str(mark["note"])) <= window.compacts_at
        return {"mark": mark, "edits": edits, "fits": fits}

    async def totals(self, pi: Json) -> Json:
        branch, setup = await self._session.branch(), Setup(**pi)
        marks = branch.archivings
        tokens, dollars = 0, 0.0
        if marks:
            entries = _entries(branch, await self._digests_of(branch, set()), set())
            shares = {entry.id: share for entry, share in refetched_shares(entries)}
            tokens, dollars = savings(_bills(branch, setup, shares))
        return {
            "times": len(marks),
            "stages": len({run for mark in marks for run in mark["runs"]}),
            "shortened": len({id for mark in marks for id in mark.get("cuts", ())}),
            "tokens": sum(mark["tokens"] for mark in marks),
            "saved": {"tokens": tokens, "dollars": dollars},
            "isStopped": branch.is_stopped,
        }

    async def _digests_of(self, branch: Branch, hidden: set[str]) -> dict[str, Digest]:
        """A run is not quoted once another extension has changed its messages, as one that redacts does."""
        hidden |= {id for mark in branch.archivings for id in mark.get("hidden", ())}
        hidden_calls = {
            call["id"] for id in hidden & branch.messages.keys() for call in branch.messages[id].calls
        }
        digests = {}
        for id, run in list(branch.runs.items()):
            is_hidden = any(each.id in hidden or each.call.get("id") in hidden_calls for each in run.replies)
            key = id, -1 if is_hidden else len(run.replies)
            if key not in self._digests:
                seen = Exchange("", "") if is_hidden else _seen(id, branch)
                self._digests[key] = await asyncio.to_thread(self._digest, id, run, seen)
            digests[id] = self._digests[key]
        return digests

    def _digest(self, id: str, run: SessionRun, seen: Exchange) -> Digest:
        try:
            self._records.summary(id)
            calls, changes = self._records.calls(id), self._records.changes(id).done
        except (NoRecord, OSError):
            calls, changes = calls_of(run), []
        return digest(id, seen, calls, changes, self._cwd, self._text_of)

    def _text_of(self, path: str) -> str:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            return read_small_file(self._cwd / Path(path).expanduser())
        return ""


def _seen(id: str, branch: Branch) -> Exchange:
    run = branch.runs[id]
    # A background command is a run of its own, whose text is in the stage that started it.
    starters = (each for each in branch.runs.values() if id in each.view.get("started", ()))
    stage = transcript_of(run if run.arguments else next(starters, run))
    written = "\n".join([stage["code"], *map(str, stage["texts"].values())])
    return Exchange(written, transcript_of(run)["reply"])


def _is_pruned(branch: Branch, sent: dict[str, list[Json]]) -> bool:
    """Whether the request lacks most of some tool result that the archive has not taken."""
    archived = {id for mark in branch.archivings for id in mark["ids"]}
    return any(
        (each.tokens_of(sent[each.id]) if each.id in sent else each.tokens) < each.original_tokens / 2
        for each in branch.context
        if each.kind == "result" and each.id not in archived and each.original_tokens >= _PRUNED_FROM_TOKENS
    )


def _prompt_tokens(branch: Branch) -> float:
    if not branch.requests:
        return 0
    return branch.requests[0].sent - sum(message.original_tokens for message in branch.requests[0].added)


def _entries(branch: Branch, digests: dict[str, Digest], pinned: set[str]) -> Iterator[Entry]:
    """The whole branch. A note is an entry of its own, and no part of the message that carries it."""
    marks = {mark["place"]: mark for mark in branch.archivings}
    archived = {id for mark in branch.archivings for id in mark["ids"]}
    cuts = {id: size for mark in branch.archivings for id, size in mark.get("cuts", {}).items()}
    latest = branch.archivings[-1] if branch.archivings else {}
    taken: set[str] = set()
    for place, message in enumerate(branch.messages.values()):
        if mark := marks.get(place):
            taken.update(mark["ids"], mark["runs"], mark.get("cuts", ()))
            yield Entry(f"note{place}", "note", tokens_in(mark["note"]), archived=mark is not latest)
        is_archived = message.id in archived
        if message.content is None and not is_archived:
            continue
        tokens = message.original_tokens if is_archived else message.tokens
        if message.id == latest.get("carrier"):
            tokens = max(0, tokens - tokens_in(latest["note"]))
        entry = Entry(message.id, message.kind, tokens, message.id in pinned, archived=is_archived)
        if message.kind in ("user", "answer"):
            yield _as_talk(entry, message, cuts.get(message.id))
        elif run := message.details.get("id"):
            code = str(message.call.get("arguments", {}).get("code"))
            recalls = "recall" in code and not taken.isdisjoint(_RECALLED_ID.findall(code))
            known = digests.get(run, _NO_RUN)
            yield replace(
                entry,
                pinned=bool(message.details.get("keep")) or branch.runs[run].view.get("status") == "running",
                reads=known.reads,
                recalls=recalls or bool(taken and _SEARCHES.search(code)),
                instruction_tokens=min(tokens, known.instruction_tokens),
            )
        else:
            is_direct = any(call["name"] not in (STAGE_TOOL, JOB_TOOL) for call in message.calls)
            yield replace(entry, pinned=True) if is_direct else entry


def _as_talk(entry: Entry, message: Message, cut_to: int | None) -> Entry:
    text = text_of(message.original)
    size = len(text.encode(errors="replace"))
    kept = size if cut_to is None else min(size, cut_to)
    return replace(
        entry,
        pinned=message.kind == "user" and holds_instructions(text),
        text_bytes=kept,
        cut_bytes=size - kept,
        has_more_than_text=any(block["type"] != "text" for block in message.content or ()),
    )


def _bills(branch: Branch, setup: Setup, shares: dict[str, float]) -> Iterator[Billed]:
    prompt = _prompt_tokens(branch)
    for request in branch.requests:
        usage, model = request.response.fields["usage"], model_of(request.response)
        results = [shares.get(message.id, 0) for message in request.added if message.kind == "result"]
        yield Billed(
            request.sent,
            usage["cacheRead"],
            usage["output"],
            setup.prices(model, request.sent, usage),
            setup.window(model, prompt),
            request.idle_seconds,
            added=branch.scale * sum(message.original_tokens for message in request.added),
            refetched=sum(results) / max(1, len(results)),
            follows_archiving="archiving" in request.follows,
            follows_compaction="compaction" in request.follows,
        )
