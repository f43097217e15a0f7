"""A session as a list of events, with what was billed for each request."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bench.replay import BadSession, messages
from bench.replay.entries import read_branch
from bench.replay.messages import Fields, Message
from pi_retype.archive.entries import EntryKind


@dataclass(frozen=True)
class Request:
    """One call of the model, and its usage as Pi recorded it."""

    response: Message | None
    """None if it failed or was interrupted: Pi does not send such a message again."""
    seconds: float
    model: str
    fresh: int
    cached: int
    written: int
    output: int

    @property
    def is_claude(self) -> bool:
        return "claude" in self.model.lower()

    @property
    def sent(self) -> int:
        return self.fresh + self.cached + self.written


@dataclass(frozen=True)
class Compaction:
    summary: Message
    first_kept: str


@dataclass(frozen=True)
class ContextEdit:
    target: str
    replacement: Message | None


Event = Message | Request | Compaction | ContextEdit


@dataclass(frozen=True)
class Session:
    name: str
    events: list[Event]
    remarks: list[str]

    @property
    def requests(self) -> list[Request]:
        return [event for event in self.events if isinstance(event, Request)]


def load(file: Path) -> Session:
    branch = read_branch(file)
    reader = _Reader(branch.cwd)
    events: list[Event] = []
    unreadable = branch.broken_lines
    for entry in branch.entries:
        try:
            events += reader.events(entry)
        except (KeyError, TypeError, ValueError, AttributeError):
            unreadable += 1
    archivings = sum(entry.get("customType") == "retype-archive" for entry in branch.entries)
    remarks = {
        f"unreadable lines left out: {unreadable}": unreadable,
        f"entries of other branches left out: {branch.entries_elsewhere}": branch.entries_elsewhere,
        "it ran with the archive, so as it was, it has the saving already": archivings,
    }
    session = Session(file.stem, events, [remark for remark, applies in remarks.items() if applies])
    if not session.requests:
        raise BadSession(f"{file} has no response of a model. Choose a session in which some work was done.")
    return session


class _Reader:
    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._calls: dict[str, Fields] = {}
        self._has_gateway = False

    def events(self, entry: Fields) -> Iterator[Event]:
        id = entry["id"]
        match entry["type"]:
            case "message":
                yield from self._message(entry, entry["message"])
            case "custom_message":
                kind: EntryKind = "report" if entry["customType"] == "retype-job" else "other"
                yield messages.plain(id, kind, entry["content"])
            case "branch_summary":
                yield messages.plain(id, "other", entry["summary"])
            case "compaction":
                yield Compaction(messages.plain(id, "other", entry["summary"]), entry["firstKeptEntryId"])
            case "context_edit":
                target, new = entry["targetId"], entry["replacement"]
                yield ContextEdit(target, new and self._replacement(target, new["content"]))

    def _replacement(self, id: str, content: object) -> Message:
        return (
            messages.from_model(id, content)
            if messages.calls_in(content)
            else messages.plain(id, "other", content)
        )

    def _message(self, entry: Fields, message: Fields) -> Iterator[Event]:
        id, content = entry["id"], message.get("content")
        match message["role"]:
            case "assistant":
                yield from self._request(entry, message)
            case "toolResult":
                call = self._calls.get(message["toolCallId"], {"name": message.get("toolName")})
                yield messages.from_tool(id, message, call, self._cwd, self._has_gateway)
            case "user":
                yield messages.plain(id, "user", content)
            case "bashExecution" if not message.get("excludeFromContext"):
                yield messages.plain(id, "other", f"{message['command']}\n{message['output']}")
            case "custom" | "hookMessage":
                yield messages.plain(id, "other", content)

    def _request(self, entry: Fields, message: Fields) -> Iterator[Request]:
        content = message["content"]
        self._calls |= {call["id"]: call for call in messages.calls_in(content)}
        self._has_gateway |= messages.calls_gateway(content)
        usage = message.get("usage") or {}
        counts = [int(usage.get(key) or 0) for key in ("input", "cacheRead", "cacheWrite", "output")]
        has_failed = message.get("stopReason") in ("error", "aborted")
        if has_failed and not any(counts):
            return
        # The message is stamped when the request starts, and its entry when the response has ended.
        started = message.get("timestamp")
        seconds = started / 1000 if started else datetime.fromisoformat(entry["timestamp"]).timestamp()
        response = None if has_failed else messages.from_model(entry["id"], content, counts[-1])
        yield Request(response, seconds, f"{message.get('provider')}/{message.get('model')}", *counts)
