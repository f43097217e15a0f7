"""The current branch of Pi's session: its messages, what edits have made of them, and the archive's marks."""

import json
import math
from dataclasses import dataclass, field
from datetime import datetime

from pi_retype.archive.entries import IMAGE_TOKENS, EntryKind
from pi_retype.archive.instructions import markdown_named_in
from pi_retype.hosts.pi import Json
from pi_retype.limits import tokens_in
from pi_retype.prompt import JOB_TOOL, STAGE_TOOL

_MARK, _JOB_MESSAGE = "retype-archive", "retype-job"
_SAMPLE_TOKENS = 5_000


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


class Message:
    """A session's message: `original` before the archive's edits, and `content` as the model is sent it."""

    def __init__(self, id: str, fields: Json) -> None:
        self.id, self.fields, self.role = id, fields, fields["role"]
        self.original = blocks_of(fields.get("content"))
        self.calls = [block for block in self.original if block["type"] == "toolCall"]
        self.call: Json = {}
        """For a tool result, the call that it answers."""
        self.original_tokens = self.tokens = self.tokens_of(self.original)
        self.content: list[Json] | None = self.original
        is_report = fields.get("customType") == _JOB_MESSAGE
        is_reply = is_report or fields.get("toolName") in (STAGE_TOOL, JOB_TOOL)
        self.details: Json = (is_reply and fields.get("details")) or {}
        kinds: dict[str, EntryKind] = {
            "user": "user",
            "toolResult": "result",
            "assistant": "calls" if self.calls else "answer",
        }
        self.kind: EntryKind = "report" if is_report else kinds.get(self.role, "other")
        self.named_files = markdown_named_in(text_of(self.original)) if self.kind == "user" else set()

    def tokens_of(self, blocks: list[Json]) -> int:
        texts = [block.get("text") or block.get("thinking") or "" for block in blocks]
        texts += [
            json.dumps(block["arguments"], ensure_ascii=False) for block in blocks if "arguments" in block
        ]
        tokens = tokens_in("".join(texts)) + IMAGE_TOKENS * sum(block["type"] == "image" for block in blocks)
        # Providers show only a summary of the reasoning that they are sent back.
        has_reasoning = any(block["type"] == "thinking" for block in blocks)
        return max(tokens, int(self.fields["usage"]["output"])) if has_reasoning else tokens


@dataclass
class Request:
    """A request that the provider has answered. `sent` is its count of the input tokens."""

    response: Message
    sent: int
    idle_seconds: float
    added: list[Message]
    """The messages that are new since the previous request."""
    follows: set[str]
    """What has rewritten the history since the previous request: "archiving" or "compaction"."""


@dataclass
class SessionRun:
    arguments: Json = field(default_factory=dict)
    """The stage's arguments, as the model sent them."""
    replies: list[Message] = field(default_factory=list)
    view: Json = field(default_factory=dict)


class Branch:
    def __init__(self) -> None:
        self.leaf: str | None = None
        self.length = 0
        self.messages: dict[str, Message] = {}
        self.runs: dict[str, SessionRun] = {}
        self.requests: list[Request] = []
        self.archivings: list[Json] = []
        self.is_stopped = False
        """The provider has refused an archiving."""
        self.summary: Message | None = None
        """The summary of Pi's latest compaction."""
        self.first_kept = 0
        """How many of the messages that summary replaces."""
        self._places: dict[str, int] = {}
        self._calls: dict[str, Json] = {}
        self._is_asked = False
        # An archiving's mark is stored a turn before its edits, so a crash or a fork can separate the two.
        self._unfinished: Json | None = None
        self._edited_by_mark: set[str] = set()
        self._added: list[Message] = []
        self._changes: set[str] = set()
        self._cache = ("", 0.0)
        self._counted_growth = self._estimated_growth = 0

    @property
    def is_forced(self) -> bool:
        return self._is_asked or self._unfinished is not None

    @property
    def context(self) -> list[Message]:
        """The messages since the latest compaction, including those that edits have omitted."""
        return [*filter(None, [self.summary]), *list(self.messages.values())[self.first_kept :]]

    @property
    def unsent_tokens(self) -> int | None:
        """How far the context has grown since the latest request, unless it has been rewritten."""
        return None if self._changes else sum(message.original_tokens for message in self._added)

    @property
    def scale(self) -> float:
        """How many tokens the provider counts for one that we estimate."""
        if self._estimated_growth < _SAMPLE_TOKENS or self._counted_growth <= 0:
            return 1
        return min(self._counted_growth / self._estimated_growth, 3)

    @property
    def prompt_tokens(self) -> int:
        """The size of the system prompt and the tools: the first request, less its messages."""
        if not self.requests:
            return 0
        return self.requests[0].sent - sum(message.original_tokens for message in self.requests[0].added)

    def marked(self, key: str) -> set[str]:
        """The ids that any archiving's mark lists under `key`."""
        return {id for mark in self.archivings for id in mark.get(key, ())}

    def idle_seconds(self, model: str, now: float) -> float:
        """The time since the provider's cache was last used or warmed."""
        return now - self._cache[1] if model == self._cache[0] else math.inf

    def add(self, entry: Json) -> None:
        self.leaf, self.length = entry["id"], self.length + 1
        self._places[entry["id"]] = len(self.messages)
        match entry:
            case {"type": "message", "message": fields}:
                self._add_message(entry["id"], fields)
            case {"type": "custom_message"}:
                self._add_message(entry["id"], {**entry, "role": "custom"})
            case {"type": "branch_summary", "summary": text}:
                self._add_message(entry["id"], {"role": "summary", "content": text})
            case {"type": "compaction", "summary": text}:
                self.summary = Message(entry["id"], {"role": "summary", "content": text})
                self.first_kept = self._places.get(entry["firstKeptEntryId"], len(self.messages))
                self._changes.add("compaction")
            case {"type": "context_edit", "targetId": target, "replacement": new}:
                self._edit(target, new)
            case {"type": "custom", "customType": name, "data": mark} if name == _MARK:
                self._is_asked, self.is_stopped = mark["event"] == "asked", mark["event"] == "refused"
                self._unfinished = None
                if mark["event"] == "archived":
                    self._unfinished = {**mark, "place": len(self.messages)}
                    self._edited_by_mark = {*mark["ids"], *mark.get("cuts", ()), mark["carrier"]}
                    self._changes.add("archiving")
            case {"type": "usage", "kind": "cache_warm"}:
                self._cache = self._cache[0], datetime.fromisoformat(entry["timestamp"]).timestamp()

    def _edit(self, target: str, replacement: Json | None) -> None:
        if message := self.messages.get(target):
            message.content = blocks_of(replacement["content"]) if replacement else None
            message.tokens = message.tokens_of(message.content or [])
            if target not in self._edited_by_mark:  # what another extension has removed must not come back
                message.original = message.content or []
        if self._unfinished and self._unfinished["carrier"] == target:
            self.archivings.append(self._unfinished)
            self._unfinished = None

    def _add_message(self, id: str, fields: Json) -> None:
        has_failed = fields.get("stopReason") in ("error", "aborted")
        if has_failed or fields["role"] == "system" or fields.get("excludeFromContext"):
            return
        if fields["role"] == "bashExecution":
            fields = {**fields, "content": f"{fields['command']}\n{fields['output']}"}
        message = self.messages[id] = Message(id, fields)
        if message.role == "assistant":
            self._calls = {call["id"]: call for call in message.calls}
            self._add_response(message)
        message.call = self._calls.get(fields.get("toolCallId", ""), {})
        self._added.append(message)
        if run_id := message.details.get("id"):
            run = self.runs.setdefault(run_id, SessionRun())
            run.replies.append(message)
            run.view = message.details.get("run") or run.view
            if message.call.get("name") == STAGE_TOOL:
                run.arguments = message.call["arguments"]

    def _add_response(self, response: Message) -> None:
        usage, model = response.fields["usage"], model_of(response)
        seconds = response.fields["timestamp"] / 1000
        if sent := usage["input"] + usage["cacheRead"] + usage["cacheWrite"]:
            if self.requests and model == self._cache[0] and (growth := self.unsent_tokens):
                self._counted_growth += sent - self.requests[-1].sent
                self._estimated_growth += growth
            idle = self.idle_seconds(model, seconds)
            self.requests.append(Request(response, sent, idle, self._added, self._changes))
            self._added, self._changes = [], set()
        self._cache, self._is_asked = (model, seconds), False


def model_of(response: Message) -> str:
    return f"{response.fields['provider']}/{response.fields['model']}"
