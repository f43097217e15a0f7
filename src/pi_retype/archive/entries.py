"""A conversation as the archive sees it: entries without their texts, grouped into turns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

EntryKind = Literal["user", "calls", "result", "report", "answer", "note", "other"]

IMAGE_TOKENS = 1500


@dataclass(frozen=True)
class Entry:
    """One message of the conversation's branch.

    The model's message is `calls` if it calls a tool, and otherwise an `answer`. A `result` answers a call,
    and a `report` is a job's reply that came by itself. A `note` marks where an archiving took place.
    """

    id: str
    kind: EntryKind
    tokens: int
    pinned: bool = False
    """Whether the entry's turn must stay: it holds the user's answer, a running job or a direct call."""
    reads: frozenset[str] = frozenset()
    """The files that the entry's run read."""
    recalls: bool = False
    """Whether the entry's stage fetched something from the archive."""
    instruction_tokens: int = 0
    """The part of a reply that moves to the note when the reply goes."""
    text_bytes: int = 0
    """The present size of the text of an answer or of a user's message."""
    cut_bytes: int = 0
    """How much earlier archivings have cut from the message's text."""
    has_more_than_text: bool = False
    """Whether the message also holds images or reasoning."""
    archived: bool = False
    """Whether an earlier archiving has taken the entry out of the context."""


@dataclass(frozen=True)
class Turn:
    """Entries that stay or go together: the model's calls with their results, or one entry by itself."""

    entries: tuple[Entry, ...]

    @property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries)

    @property
    def instruction_tokens(self) -> int:
        return sum(entry.instruction_tokens for entry in self.entries)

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


def refetched_shares(entries: Iterable[Entry]) -> Iterator[tuple[Entry, float]]:
    """Each entry, with how much of it, from 0 to 1, fetches again what an archiving had taken."""
    leaving: set[str] = set()
    gone: set[str] = set()
    for entry in entries:
        if entry.kind == "note":
            gone |= leaving
            leaving = set()
        again = entry.reads & gone
        yield entry, 1 if entry.recalls else len(again) / max(1, len(entry.reads))
        gone -= again
        if entry.archived:
            leaving |= entry.reads
        else:
            leaving -= entry.reads
