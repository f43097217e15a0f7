"""When to archive, and what.

An old turn is paid for on every request, at the price of cached tokens. Archiving it ends that, but the
provider must then cache anew all that stays, and the model may have to fetch something again. So turns go
rarely and in bulk: between the user's requests once that pays, sooner when the cache is lost anyway, and
in the middle of a request only when the conversation has reached its limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.archive.entries import Entry, Turn, turns_of

RECENT_TOKENS = 10_000
"""The end of the conversation stays. One that is no longer than this is never touched."""

_RECENT_TOKENS_BETWEEN_REQUESTS = 2_000
"""Less stays of a finished request, because its answer sums it up."""
_RECENT_CALLS = 2
_LEAST_TOKENS = 10_000
_PAYBACK_TURNS = 20
"""A conversation is expected to last as many turns again as it has had, up to this many."""
_REFETCH_TOKENS = 4_000
"""What the model is expected to fetch again after an archiving."""
_USUAL_REFETCH_TOKENS = 30_000
"""Ordinary work reads files again too. This much is about a third of all that was sent lately."""
_REFETCH_HALF_LIFE_TOKENS = 60_000
_UNKNOWN_CACHE_SECONDS = 600


@dataclass(frozen=True)
class Prices:
    """Per token, in any one unit. All zero means unknown, and usual ratios are then assumed."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_seconds: float | None = None


_USUAL_PRICES = Prices(input=1, output=5, cache_read=0.1)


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
    live = [entry for entry in entries if not entry.archived]
    tokens = sum(entry.tokens for entry in live)
    if archive_tokens is None or tokens <= RECENT_TOKENS:
        return None
    usual = _RECENT_TOKENS_BETWEEN_REQUESTS if moment.between_requests else RECENT_TOKENS
    recent = usual + (0 if moment.forced else _extra_room(entries))
    old = [turn for turn in _before_the_end(turns_of(live), recent) if turn.can_go]
    going = sum(turn.tokens for turn in old)
    staying = tokens - going

    # Messages and answers pile up for good, and take their room from the old turns.
    turns = min(_PAYBACK_TURNS, 1 + sum(entry.kind == "calls" for entry in entries))
    room = 0 if moment.between_requests else archive_tokens + recent - staying
    enough = min(archive_tokens, max(room, _LEAST_TOKENS, _break_even(staying, turns, moment, prices)))
    if not old or (going < enough and not moment.forced):
        return None
    ids = {entry.id for turn in old for entry in turn.entries}
    gone = [entry for entry in live if entry.id in ids or entry.kind == "note"]
    return Plan(tuple(entry.id for entry in gone), sum(entry.tokens for entry in gone))


def _before_the_end(turns: Sequence[Turn], recent: float) -> Sequence[Turn]:
    """All but the last `recent` tokens, and the latest calls however large: the model is at work on them."""
    tokens = calls = 0
    for index in reversed(range(len(turns))):
        tokens += turns[index].tokens
        if tokens > recent and calls >= _RECENT_CALLS:
            return turns[: index + 1]
        calls += turns[index].entries[0].kind == "calls"
    return []


def _break_even(staying: int, turns: int, moment: Moment, prices: Prices) -> float:
    """How many tokens must go for an archiving to have paid for itself `turns` later."""
    if moment.idle_seconds > (prices.cache_seconds or _UNKNOWN_CACHE_SECONDS):
        return 0
    known = prices if prices.input else _USUAL_PRICES
    fresh = known.cache_write or known.input
    cached = known.cache_read or known.input  # a model with no price for cached tokens has no cache
    return (staying * (fresh - cached) + _REFETCH_TOKENS * fresh) / (cached * turns)


def _extra_room(entries: Sequence[Entry]) -> float:
    """Tokens to keep besides the usual, because the model keeps fetching again what was archived.

    The room grows faster than the model can fill it that way, so a large working set comes to fit. It
    shrinks again as the conversation moves on.
    """
    refetched = 0.0
    leaving: set[str] = set()
    gone: set[str] = set()
    for entry in entries:
        refetched *= 0.5 ** (entry.tokens / _REFETCH_HALF_LIFE_TOKENS)
        if entry.kind == "note":
            gone |= leaving
            leaving = set()
        if again := entry.reads & gone:
            refetched += entry.tokens * len(again) / len(entry.reads)
            gone -= again
        subjects = entry.reads | {entry.run} if entry.run else entry.reads
        if entry.archived:
            leaving |= subjects
        else:
            leaving -= subjects
    return 3 * max(0, refetched - _USUAL_REFETCH_TOKENS)
