"""`recall` and `searchRuns`: the way back to runs and messages that have left the model's context."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pi_retype.runs.records import NoRecord, Records
from pi_retype.stage_api.context import Context
from pi_retype.tools import Result, ToolError
from pi_retype.worker.regex import Regex

_SHOWN_HITS = 40
_SHOWN_IN_A_RUN = 8
_LINE_CHARS = 200
_BATCH_LINES = 10_000


async def recall(context: Context, id: str) -> dict[str, Any]:
    if (messages := context.conversation.messages) and (message := await messages.message(id)):
        return message
    await context.conversation.jobs.refresh(id)
    try:
        found = await context.conversation.history.recall(id)
    except NoRecord as error:
        raise ToolError(str(error)) from None
    if reason := found.pop("incomplete", None):
        context.run.note(f'recall("{id}"): {reason}')
    return found


async def search_runs(context: Context, pattern: str | Regex) -> Result:
    regex = pattern if isinstance(pattern, Regex) else Regex(pattern)
    runs = await context.conversation.history.runs()
    runs.pop(context.run.id, None)
    messages = context.conversation.messages
    texts = await messages.texts() if messages else {}
    hits: list[dict[str, Any]] = []
    lines = _lines(context.conversation.records, runs, texts)
    while batch := await asyncio.to_thread(lambda: list(islice(lines, _BATCH_LINES))):
        matches = await context.substitute(regex, "\0", [text for *_, text in batch])
        for (id, part, line, text), (count, replaced) in zip(batch, matches, strict=True):
            if count:
                hits.append({"id": id, "part": part, "line": line, "text": text, "at": replaced.find("\0")})
    also = ", or in any message" if messages else ""
    return Result(_listed(hits) or f"No matches in {len(runs)} earlier runs{also}.", hits)


def _lines(
    records: Records, runs: Mapping[str, Mapping[str, Any]], messages: Mapping[str, dict[str, str]]
) -> Iterator[tuple[str, str, int, str]]:
    """The id, part, number and text of each line, newest first."""
    for id in reversed({**messages, **runs}):
        parts = _parts_of(records, id, runs[id]) if id in runs else messages[id]
        for part, text in parts.items():
            yield from ((id, part, n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip())


def _parts_of(records: Records, id: str, stored: Mapping[str, Any]) -> dict[str, str]:
    try:
        run: Mapping[str, Any] = records.transcript(id)
    except NoRecord:
        run = stored
    parts = {part: run.get(part) or "" for part in ("code", "reply", "diff")}
    return parts | {f"texts.{name}": text for name, text in (run.get("texts") or {}).items()}


def _listed(hits: list[dict[str, Any]]) -> str:
    """Lists each distinct line once, shortened around its match. Removes the key `at` from the hits."""
    rows: dict[str, list[str]] = {}
    seen: set[str] = set()
    budget, left_out = _SHOWN_HITS, 0
    for hit in hits:
        start = max(0, hit.pop("at") - _LINE_CHARS // 2) if len(hit["text"]) > _LINE_CHARS else 0
        if (bare := re.sub(r"^[-+]?\s*", "", hit["text"])) in seen:
            continue
        seen.add(bare)
        if not budget or len(rows.get(hit["id"], ())) == _SHOWN_IN_A_RUN:
            left_out += 1
            continue
        budget -= 1
        end = start + _LINE_CHARS
        text = "…" * (start > 0) + hit["text"][start:end].strip() + "…" * (end < len(hit["text"]))
        rows.setdefault(hit["id"], []).append(f"{hit['id']} {hit['part']}:{hit['line']}: {text}")
    more = [f"+{left_out} more in .data"] if left_out else []
    return "\n".join([*(row for of_run in rows.values() for row in of_run), *more])
