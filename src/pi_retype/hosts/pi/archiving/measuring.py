"""Describes a branch in the archive's terms: entries for the plan, and bills for the meter."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pi_retype.archive.digest import Digest
from pi_retype.archive.entries import Entry, refetched_shares
from pi_retype.archive.instructions import holds_instructions
from pi_retype.archive.meter import Billed
from pi_retype.hosts.pi.archiving.setup import Setup
from pi_retype.hosts.pi.branch import Branch, Message, model_of, text_of
from pi_retype.limits import tokens_in
from pi_retype.prompt import JOB_TOOL, STAGE_TOOL

_RECALLED_ID = re.compile(r"\b(?:[a-z]\d{6}|[0-9a-f]{8})\b")
_SEARCHES = re.compile(r"\bsearch_?runs\(", re.IGNORECASE)


def entries_of(branch: Branch, digests: dict[str, Digest], pinned: set[str]) -> Iterator[Entry]:
    """The whole branch. A note is an entry of its own, and no part of the message that carries it."""
    marks = {mark["place"]: mark for mark in branch.archivings}
    archived = branch.marked("ids")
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
            yield _with_text_sizes(entry, message, cuts.get(message.id))
        elif run := message.details.get("id"):
            code = str(message.call.get("arguments", {}).get("code"))
            recalls = "recall" in code and not taken.isdisjoint(_RECALLED_ID.findall(code))
            known = digests.get(run, Digest(run))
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


def _with_text_sizes(entry: Entry, message: Message, cut_to: int | None) -> Entry:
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


def bills_of(branch: Branch, setup: Setup, digests: dict[str, Digest]) -> Iterator[Billed]:
    shares = {entry.id: share for entry, share in refetched_shares(entries_of(branch, digests, set()))}
    prompt = branch.prompt_tokens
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
