"""Turns the archive's plan into edits of Pi's messages that keep each provider's rules (docs/archive.md)."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pi_retype.archive.plan import Archiving
from pi_retype.archive.shorten import shorten_answer, shorten_message
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.branch import Message, text_of

_CLAUDE_BEFORE_5 = re.compile(r"claude[- ]([a-z]+[- ])?[34]", re.IGNORECASE)

Content = list[int | str]
"""A message's new blocks. A number keeps the present block with that index, and a string is a new text."""
NameOf = Callable[[Message], str]
"""The id and the name of the model that wrote a message."""


@dataclass(frozen=True)
class ContextEdit:
    message: Message
    is_omitted: bool = False
    stub: str = ""
    cut_to: int | None = None
    drops_reasoning: bool = False
    old_note: str = ""
    note: str = ""

    def content(self, blocks: list[Json]) -> Content | None:
        """`blocks` are the session's, or the request's where another extension has changed them."""
        if self.is_omitted:
            return [self.stub] if self.stub else None
        kept = {
            place: block
            for place, block in enumerate(blocks)
            if not (self.drops_reasoning and block["type"] == "thinking")
            and not (self.old_note and block.get("text", "").startswith(self.old_note[:40]))
        }
        content: Content = (
            [*kept] if self.cut_to is None else [self._shortened([*kept.values()], self.cut_to)]
        )
        return [*content, self.note] if self.note else content

    def _shortened(self, blocks: list[Json], size: int) -> str:
        id = self.message.id
        if self.message.role == "assistant":
            return shorten_answer(text_of(blocks), size, id) or "…"
        text = shorten_message(text_of(blocks), size, id)
        if any(block["type"] == "image" for block in blocks):
            text += f'\n[Retype took out its images: (await recall("{id}")).images]'
        return text.strip()


def carrier_of(live: Sequence[Message], plan: Archiving) -> Message | None:
    """The message that gets the note: the first tool result after the archived ones, or else the last one.

    A user's message gets it only if no tool result is left.
    """
    going = set(plan.ids)
    last = max((place for place, message in enumerate(live) if message.id in going), default=0)
    results = [(place, m) for place, m in enumerate(live) if m.kind == "result" and m.id not in going]
    users = [message for message in live if message.kind == "user"]
    earlier = [*users, *(message for _, message in results)]
    return next((message for place, message in results if place > last), earlier[-1] if earlier else None)


def edits_of(
    live: Sequence[Message], plan: Archiving, mark: Json, earlier: Json | None, name_of: NameOf
) -> Iterator[ContextEdit]:
    going = set(plan.ids)
    last_answer = max((place for place, message in enumerate(live) if message.kind == "answer"), default=-1)
    follows_change = False
    for place, message in enumerate(live):
        if message.id in going:
            # A job's reply that woke the model opens a turn, and Gemini refuses calls that follow an answer.
            woke_model = message.kind == "report" and place > 0 and live[place - 1].kind == "answer"
            stub = f'[Archived: recall("{message.details.get("id") or message.id}")]' if woke_model else ""
            edit = ContextEdit(message, is_omitted=True, stub=stub)
        else:
            edit = ContextEdit(
                message,
                cut_to=plan.cuts.get(message.id),
                drops_reasoning=_loses_reasoning(message, name_of, place <= last_answer, follows_change),
                old_note=f"\n{earlier['note']}" if earlier and message.id == earlier["carrier"] else "",
                note=f"\n{mark['note']}" if message.id == mark["carrier"] else "",
            )
        if edit != ContextEdit(message):
            follows_change = True
            yield edit


def _loses_reasoning(message: Message, name_of: NameOf, is_finished: bool, follows_change: bool) -> bool:
    """Claude needs no reasoning from requests that it has finished, but bills it.

    From version 5 on, it can also refuse reasoning that follows a change, since its signature covers history.
    """
    kinds = {block["type"] for block in message.content or ()}
    if "thinking" not in kinds or len(kinds) == 1 or "claude" not in name_of(message).lower():
        return False
    return is_finished or (follows_change and not _CLAUDE_BEFORE_5.search(name_of(message)))


def opening_calls(live: Sequence[Message], name_of: NameOf) -> set[str]:
    """Messages that must stay, because Claude before 5 needs the current request to open with reasoning."""
    openings: set[str] = set()
    for before, message in zip([None, *live], live, strict=False):
        if message.kind == "answer":
            openings = set()
        opens = message.kind == "calls" and not (before and before.kind == "result")
        begins_with_reasoning = message.content and message.content[0]["type"] == "thinking"
        if opens and begins_with_reasoning and _CLAUDE_BEFORE_5.search(name_of(message)):
            openings.add(message.id)
    return openings
