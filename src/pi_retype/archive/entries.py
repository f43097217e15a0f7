"""A conversation as the archive sees it: entries without their texts, grouped into turns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["user", "calls", "result", "report", "answer", "note", "other"]

_INSTRUCTIONS = re.compile(
    r"\b(?:AGENTS|CLAUDE|GEMINI|SKILL)(?:\.\w+)?\.md\b|\bcopilot-instructions\.md\b|\.cursorrules\b"
    r"|\.cursor/rules/|\bskills/\S+\.md\b"
)


@dataclass(frozen=True)
class Entry:
    """One message of the conversation's branch.

    The model's message is `calls` if it calls a tool, and otherwise an `answer`. A `result` answers a call,
    and a `report` is a job's reply that came by itself. A `note` marks where an archiving took place.
    """

    id: str
    kind: Kind
    tokens: int
    pinned: bool = False
    """Its whole turn must stay: it instructs, its job is open, or it belongs to a direct tool."""
    reads: frozenset[str] = frozenset()
    """The files that it read, and the ids of the runs that it recalled."""
    run: str | None = None
    """The run whose reply it is."""
    archived: bool = False
    """An earlier archiving has taken it out of the context."""


@dataclass(frozen=True)
class Turn:
    """Entries that stay or go together: the model's calls with their results, or one entry by itself."""

    entries: tuple[Entry, ...]

    @property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries)

    @property
    def can_go(self) -> bool:
        return self.entries[0].kind in ("calls", "report") and not any(entry.pinned for entry in self.entries)


def turns_of(entries: Iterable[Entry]) -> list[Turn]:
    groups: list[list[Entry]] = []
    latest_calls: list[Entry] | None = None
    for entry in entries:
        if entry.kind == "result" and latest_calls:
            latest_calls.append(entry)
        else:
            groups.append([entry])
            if entry.kind == "calls":
                latest_calls = groups[-1]
    return [Turn(tuple(group)) for group in groups]


def instructs(text: str) -> bool:
    """Whether a path, or a command that prints one, names a file of instructions for the model."""
    return _INSTRUCTIONS.search(text) is not None


def tokens_in(text: str) -> int:
    """An estimate. It counts bytes, because a Chinese character takes about a whole token."""
    return round(len(text.encode(errors="replace")) / 3.5)
