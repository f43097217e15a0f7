"""When to archive, and what."""

from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.archive.entries import Entry, turns_of

RECENT_TOKENS = 10_000


@dataclass(frozen=True)
class Prices:
    """Per token, in any one unit. All zero means unknown, and usual ratios are then assumed."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_seconds: float | None = None


@dataclass(frozen=True)
class Moment:
    """The request that is about to be sent."""

    between_requests: bool
    """The model has given its final answer, so the user speaks next or has just spoken."""
    idle_seconds: float = 0
    """Since the provider's cache was last used or warmed. Infinite after a change of model."""
    forced: bool = False
    """The user has asked for an archiving."""


@dataclass(frozen=True)
class Plan:
    ids: tuple[str, ...]
    """The entries that go, in order. Earlier notes are among them, since the new note covers all."""
    tokens: int


def plan(entries: Sequence[Entry], moment: Moment, prices: Prices, archive_tokens: int | None) -> Plan | None:
    """What leaves the context now, if anything. `entries` is the branch since Pi's latest compaction."""
    if archive_tokens is None:
        return None
    turns = turns_of(entry for entry in entries if not entry.archived)
    recent = 0
    while turns and recent < RECENT_TOKENS:
        recent += turns.pop().tokens
    going = {entry.id for turn in turns if turn.can_go for entry in turn.entries}
    can_go = sum(entry.tokens for entry in entries if entry.id in going)
    is_cold = moment.idle_seconds > (prices.cache_seconds or 300)
    least = (
        1 if moment.forced else 10_000 if is_cold else 20_000 if moment.between_requests else archive_tokens
    )
    if can_go < min(least, archive_tokens):
        return None
    gone = [entry for entry in entries if entry.id in going or (entry.kind == "note" and not entry.archived)]
    return Plan(tuple(entry.id for entry in gone), sum(entry.tokens for entry in gone))
