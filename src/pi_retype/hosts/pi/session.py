"""Keeps a copy of the branch of Pi's session. The session still has runs whose records were deleted."""

import asyncio
import contextlib
import json

from pi_retype.hosts.pi import Json, raw_source
from pi_retype.hosts.pi.branch import Branch, SessionRun, text_of
from pi_retype.hosts.pi.channel import Channel

_PARTS = {"user": "user", "assistant": "assistant", "toolResult": "reply"}


class Session:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._branch = Branch()
        self._lock = asyncio.Lock()

    async def branch(self) -> Branch:
        """Fetches only the entries that are new, unless the user has moved to another branch."""
        async with self._lock:
            while True:
                page = await self._channel.ask("entries", {"after": self._branch.leaf})
                if page["start"] != self._branch.length:
                    self._branch = Branch()
                for entry in page["entries"]:
                    self._branch.add(entry)
                if page["isLast"]:
                    return self._branch

    async def transcripts(self) -> list[Json]:
        """The `id`, `code`, `texts`, `reply` and `diff` of each run on the branch, oldest first."""
        return [{"id": id, **transcript_of(run)} for id, run in (await self.branch()).runs.items()]

    async def texts(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for message in (await self.branch()).messages.values():
            if run := message.details.get("id"):
                found[run] = {}
            elif part := _PARTS.get(message.role):
                found[message.id] = {part: text_of(message.original)}
        return found

    async def message(self, id: str) -> Json | None:
        message = (await self.branch()).messages.get(id)
        if not message or message.role not in _PARTS:
            return None
        has_images = any(block["type"] == "image" for block in message.original)
        images = await self._channel.ask("images", {"id": id}) if has_images else []
        return {"text": text_of(message.original), "images": images}


def transcript_of(run: SessionRun) -> Json:
    texts = run.arguments.get("texts") or {}
    if isinstance(texts, str):  # some models send an object as its JSON text
        with contextlib.suppress(ValueError):
            texts = json.loads(texts)
    given = {"code": str(run.arguments.get("code", "")), "texts": texts if isinstance(texts, dict) else {}}
    # A later `retype_job` result can name the run again without a view. Prefer the reply that has one.
    reply = next((each for each in reversed(run.replies) if each.details.get("run")), run.replies[0])
    stage = raw_source.unpack(given)
    return {
        "code": stage["code"],
        "texts": stage["texts"],
        "reply": text_of(reply.original),
        "diff": _diff(run),
    }


def changed_files(run: SessionRun) -> list[Json]:
    if "changes" in run.view:
        return list(run.view["changes"]["files"])
    calls = run.view.get("calls", ())  # release 0.1 stored each diff with its call
    return [{**call, "path": call["target"]} for call in calls if call.get("added") or call.get("removed")]


def _diff(run: SessionRun) -> str:
    parts = []
    for file in changed_files(run):
        cut = f"\n[{file['cutLines']} lines of this diff were not kept]" if file.get("cutLines") else ""
        # What a command changed has passed no hook, so the model gets only the file's name.
        diff = "" if file.get("private") else f"\n{file.get('diff', '')}".rstrip("\n") + cut
        parts.append(file["path"] + diff)
    if (more := run.view.get("changes", {}).get("fileCount", 0) - len(parts)) > 0:
        parts.append(f"[{more} more files were not kept]")
    return "\n\n".join(parts)
