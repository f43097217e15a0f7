"""Pi's messages, reduced to what a replay needs: their size, what they show, and what they rely on."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pi_retype.archive.digest import Digest, Exchange, digest
from pi_retype.archive.entries import IMAGE_TOKENS, Entry, EntryKind
from pi_retype.archive.instructions import holds_instructions
from pi_retype.archive.shorten import shorten_answer, shorten_message
from pi_retype.limits import tokens_in
from pi_retype.runs.change import Change

Fields = Mapping[str, Any]

_GATEWAY_TOOLS = ("retype", "retype_job")
_SUMMARISED_RESULT_CHARS = 2000
_WORD = re.compile(r"(?<![\w-])[\w-]+\.[a-z]{1,4}(?![\w(])|\w{6,}")
_LOOKS_LIKE_CODE = re.compile(r"[a-z][A-Z]|[^\W_][_.]\w|[a-z][0-9]")
_LINE_NUMBER = re.compile(r"^(?:\S+[:-])?\s*\d+[:\t-]")
_TELLING_LINE_CHARS = 12
_ASKS_THE_USER = re.compile(r"question|(?<![a-z])ask", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    entry: Entry
    shows: frozenset[str] = frozenset()
    """Its lines, and its words that look like names in code or names of files."""
    uses: frozenset[str] = frozenset()
    """Of the model's message: the names that it wrote, and the lines that it quoted as an edit's anchor."""
    digest: Digest | None = None
    summarised_tokens: int = 0
    """What Pi would send of it to have it summarised: no reasoning, and only the start of a result."""
    without_reasoning: "Message | None" = None
    text: str = ""
    """Of an answer or of the user's message."""

    def shortened(self, size: int, scale: float) -> "Message":
        shorten = shorten_answer if self.entry.kind == "answer" else shorten_message
        new = plain(self.entry.id, self.entry.kind, shorten(self.text, size, self.entry.id)).scaled(scale)
        cut = self.entry.cut_bytes + self.entry.text_bytes - size
        return replace(new, entry=replace(new.entry, text_bytes=size, cut_bytes=cut))

    def scaled(self, factor: float) -> "Message":
        tokens, instructions = (round(n * factor) for n in (self.entry.tokens, self.entry.instruction_tokens))
        entry = replace(self.entry, tokens=tokens, instruction_tokens=instructions)
        summarised = round(self.summarised_tokens * factor)
        bare = self.without_reasoning and self.without_reasoning.scaled(factor)
        return replace(self, entry=entry, summarised_tokens=summarised, without_reasoning=bare)


def plain(id: str, kind: EntryKind, content: Any) -> Message:
    text = text_of(content)
    images = len(_blocks(content, "image"))
    entry = Entry(id, kind, tokens_in(text) + IMAGE_TOKENS * images)
    message = Message(entry, terms_in(text), summarised_tokens=tokens_in(text))
    return _as_talk(message, text, images > 0) if kind in ("user", "answer") else message


def _as_talk(message: Message, text: str, has_more: bool) -> Message:
    size, pinned = (
        len(text.encode(errors="replace")),
        message.entry.kind == "user" and holds_instructions(text),
    )
    entry = replace(message.entry, pinned=pinned, text_bytes=size, has_more_than_text=has_more)
    return replace(message, entry=entry, text=text)


def from_model(id: str, content: Any, billed_output: int = 0) -> Message:
    """Its text understates its size where the provider shows only a summary of the reasoning."""
    calls = calls_in(content)
    prose = text_of(content)
    arguments = [call.get("arguments") for call in calls]
    written = "\n".join([prose, *(text for _, text in _strings(arguments))])
    anchors = "\n".join(text for key, text in _strings(arguments) if key == "oldText")
    tokens = tokens_in(prose + (json.dumps(arguments, ensure_ascii=False) if calls else ""))
    entry = Entry(id, "calls" if calls else "answer", tokens)
    bare = Message(entry, terms_in(written), _names_in(written) | terms_in(anchors), summarised_tokens=tokens)
    if not calls:
        bare = _as_talk(bare, prose, False)
    if not (thoughts := _blocks(content, "thinking")):
        return bare
    thinking = "\n".join(block.get("thinking", "") for block in thoughts)
    tokens = max(tokens + tokens_in(thinking), billed_output)
    entry = replace(bare.entry, tokens=tokens, has_more_than_text=True)
    return replace(bare, entry=entry, shows=bare.shows | terms_in(thinking), without_reasoning=bare)


def from_tool(id: str, result: Fields, call: Fields, cwd: str, has_gateway: bool) -> Message:
    """In a session without Retype, each call of a tool stands for a stage that makes this one call."""
    name, text = str(call.get("name")), text_of(result.get("content"))
    if name in _GATEWAY_TOOLS:
        made = (result.get("nestedCalls") or {}).get("calls", [])
        calls = [{**nested, "args": nested.get("arguments")} for nested in made]
    else:
        status = "error" if result.get("isError") else "ok"
        calls = [{"name": name, "args": call.get("arguments"), "status": status, "text": text}]
    seen = Exchange("\n".join(part for _, part in _strings(call.get("arguments"))), text)
    run = digest(id, seen, calls, [change for call in calls for change in _changes(call)], cwd)
    is_direct = has_gateway and name not in _GATEWAY_TOOLS
    pinned = is_direct or _ASKS_THE_USER.search(name) is not None
    whole = plain(id, "result", result.get("content"))
    return Message(
        Entry(id, "result", whole.entry.tokens, pinned, run.reads, instruction_tokens=run.instruction_tokens),
        whole.shows,
        digest=run,
        summarised_tokens=tokens_in(text[:_SUMMARISED_RESULT_CHARS]),
    )


def calls_in(content: Any) -> list[Fields]:
    return _blocks(content, "toolCall")


def calls_gateway(content: Any) -> bool:
    return any(call.get("name") in _GATEWAY_TOOLS for call in calls_in(content))


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in _blocks(content, "text"))


def terms_in(text: str) -> frozenset[str]:
    lines = (_LINE_NUMBER.sub("", line).strip() for line in text.split("\n"))
    return _names_in(text) | {line for line in lines if len(line) >= _TELLING_LINE_CHARS}


def _names_in(text: str) -> frozenset[str]:
    return frozenset(filter(_LOOKS_LIKE_CODE.search, set(_WORD.findall(text))))


def _blocks(content: Any, kind: str) -> list[Fields]:
    return [block for block in content if block["type"] == kind] if isinstance(content, list) else []


def _strings(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string in JSON data, with the key that it stands under."""
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, dict):
        for inner, value in data.items():
            yield from _strings(value, inner)
    elif isinstance(data, list):
        for value in data:
            yield from _strings(value, key)


def _changes(call: Fields) -> list[Change]:
    """A session does not hold whole files, so an edit's old and new text stand in for them."""
    if call["name"] not in ("edit", "write") or call["status"] != "ok":
        return []
    texts: dict[str, str] = {}
    for key, text in _strings(call["args"]):
        texts[key] = f"{texts[key]}\n{text}" if key in texts else text
    return [
        Change(texts.get("path", ""), texts.get("oldText"), texts.get("newText", texts.get("content", "")))
    ]
