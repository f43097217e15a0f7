"""When to archive, and what.

An old turn is paid for on every request, at the price of cached tokens. Archiving it ends that, but the
provider must then cache anew all that stays, and the model may have to fetch something again. So turns go
rarely and in bulk: between the user's requests once that pays, sooner when the cache is lost anyway, and
in the middle of a request only when the conversation has reached its limit or the window's budget.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pi_retype.archive.entries import Entry, Turn, refetched_shares, turns_of
from pi_retype.archive.model import Prices, Window
from pi_retype.limits import BYTES_PER_TOKEN

_RECENT_TOKENS = 10_000
"""This much of the conversation's end is kept, so a shorter conversation is never archived."""
_RECENT_TOKENS_BETWEEN_REQUESTS = 2_000
"""Less is kept once a request has finished, because its answer sums it up."""
_RECENT_CALLS = 2
_RECENT_EXCHANGES = 2
_LEAST_TOKENS = 10_000
_LEAST_TOKENS_WHEN_FULL = 500
_FIRST_SAVING_TOKENS = 3_000
"""The first archiving waits until it saves the price of this many fresh tokens on each request. A
conversation that ends sooner would cost no less for it, and would spend turns on looking things up again."""
_PAYBACK_TURNS = 20
"""A conversation is expected to last as many turns again as it has had, up to this many."""
_REFETCH_TOKENS = 4_000
"""What the model is expected to fetch again after an archiving."""
_USUAL_REFETCH_TOKENS = 30_000
"""Reading this much again is normal, and keeps nothing extra. It is about a third of the recent tokens."""
_REFETCH_HALF_LIFE_TOKENS = 60_000
_USUAL_PRICES = Prices(input=1, output=5, cache_read=0.1)

# The bytes that are kept of a text: as a rule, and when the window demands less.
_ANSWER_BYTES, _LEAST_ANSWER_BYTES = 300, 80
_MESSAGE_BYTES, _LEAST_MESSAGE_BYTES = 1_000, 240
_LONG_MESSAGE_BYTES = 1_200
_MARKER_BYTES = 60


@dataclass(frozen=True)
class Moment:
    """The request that is about to be sent."""

    between_requests: bool
    """The model has given its final answer, so the user speaks next or has just spoken."""
    idle_seconds: float = 0
    """The time since the provider's cache was last used or warmed. Infinite after a change of model."""
    forced: bool = False
    """The user has asked for an archiving."""


@dataclass(frozen=True)
class Archiving:
    ids: tuple[str, ...]
    """The entries that go, in order. Earlier notes are among them, since the new note covers all."""
    cuts: Mapping[str, int]
    """The answers and messages that lose their images and reasoning, with the bytes of text to keep."""
    tokens: int
    """By how much the conversation shrinks."""


def plan(
    entries: Sequence[Entry], moment: Moment, prices: Prices, window: Window, archive_tokens: int
) -> Archiving | None:
    """What leaves the context now, if anything. `entries` is the branch since Pi's latest compaction."""
    live = [entry for entry in entries if not entry.archived]
    tokens = sum(entry.tokens for entry in live)
    usual = min(_RECENT_TOKENS, window.budget / 4)
    if tokens <= usual:
        return None
    recent = min(usual, _RECENT_TOKENS_BETWEEN_REQUESTS) if moment.between_requests else usual
    recent = min(recent + (0 if moment.forced else _working_set(entries)), window.budget - 2 * usual)

    # What stays must leave space to work in, or every turn would need an archiving.
    target = window.budget - usual
    turns = turns_of(live)
    for kept in ((recent, _RECENT_CALLS), (0, 0 if moment.between_requests else 1)):
        old = [turn for turn in _before_the_end(turns, *kept) if turn.can_go]
        without_turns = tokens - sum(turn.tokens - turn.instruction_tokens for turn in old)
        cuts, staying = _shortened(live, without_turns, target, window)
        if without_turns <= target or staying <= target * 2 / 3:
            break

    if moment.forced:
        enough = 1.0
    elif tokens > window.budget:
        enough = _LEAST_TOKENS_WHEN_FULL
    else:
        expected_turns = min(_PAYBACK_TURNS, 1 + sum(entry.kind == "calls" for entry in entries))
        is_first = not any(entry.archived for entry in entries)
        pays_from = _break_even(staying, expected_turns, moment, prices, is_first)
        # In the middle of a request, wait until the conversation has reached `archive_tokens` + `recent`.
        space = 0 if moment.between_requests else archive_tokens + recent - staying
        enough = min(archive_tokens, max(space, _LEAST_TOKENS, pays_from))
    if tokens - staying < enough:
        return None
    ids = {entry.id for turn in old for entry in turn.entries}
    gone = tuple(entry.id for entry in live if entry.id in ids or entry.kind == "note")
    return Archiving(gone, cuts, round(tokens - staying))


def _before_the_end(turns: Sequence[Turn], recent: float, recent_calls: int) -> Sequence[Turn]:
    """The turns before the last `recent` tokens and the latest calls, which the model still works on."""
    tokens = calls = 0
    is_unread = True  # a job's reply that the model has not yet answered
    for index in reversed(range(len(turns))):
        kind = turns[index].entries[0].kind
        tokens += turns[index].tokens
        is_unread &= kind not in ("calls", "answer")
        if tokens > recent and calls >= recent_calls and not is_unread:
            return turns[: index + 1]
        calls += kind == "calls"
    return []


def _shortened(
    live: Sequence[Entry], tokens: float, target: float, window: Window
) -> tuple[dict[str, int], float]:
    """Which messages to shorten and to how many bytes, and how many of `tokens` then remain."""
    cuts: dict[str, int] = {}
    sizes = {entry.id: float(entry.tokens) for entry in live}
    messages = [entry for entry in live if entry.kind == "user"]
    user_tokens = float(sum(entry.tokens for entry in messages))

    def cut(entry: Entry, size: int) -> None:
        nonlocal tokens, user_tokens
        is_longer = cuts.get(entry.id, entry.text_bytes) > size + 2 * _MARKER_BYTES
        if is_longer or (entry.has_more_than_text and entry.id not in cuts):
            cuts[entry.id] = size if is_longer else entry.text_bytes
            gain = max(0, sizes[entry.id] - (cuts[entry.id] + _MARKER_BYTES) / BYTES_PER_TOKEN)
            sizes[entry.id] -= gain
            tokens -= gain
            user_tokens -= gain if entry.kind == "user" else 0

    old = _before_recent_exchanges(live)
    answers = [entry for entry in old if entry.kind == "answer"]
    for entry in old:
        cut(entry, _ANSWER_BYTES if entry.kind == "answer" else entry.text_bytes)
    for entry in answers:
        if tokens > target:
            cut(entry, _LEAST_ANSWER_BYTES)
    quarter = window.tokens / 4
    # Whether the user's messages exceed a quarter of the window is judged by their uncut size.
    if user_tokens + sum(entry.cut_bytes for entry in messages) / BYTES_PER_TOKEN > quarter:
        for entry, size in _message_cuts(old, messages[0]):
            if user_tokens > quarter or tokens > target:
                cut(entry, size)
    return cuts, tokens


def _message_cuts(old: Sequence[Entry], first: Entry) -> Iterator[tuple[Entry, int]]:
    """The cuts to try on the user's long messages: oldest first, but the very first message last."""
    long = [e for e in old if e.kind == "user" and e.text_bytes + e.cut_bytes > _LONG_MESSAGE_BYTES]
    for group in ([e for e in long if e is not first], [e for e in long if e is first]):
        for size in (_MESSAGE_BYTES, _LEAST_MESSAGE_BYTES):
            yield from ((entry, size) for entry in group)


def _before_recent_exchanges(live: Sequence[Entry]) -> list[Entry]:
    """The answers and the user's messages that may be shortened."""
    talk = [entry for entry in live if entry.kind in ("user", "answer")]
    # An exchange begins with the user's words, and counts once it has its answer.
    ends = [i for i, entry in enumerate(talk) if entry.kind == "answer" and i and talk[i - 1].kind == "user"]
    if len(ends) < _RECENT_EXCHANGES:
        return []
    return [entry for entry in talk[: ends[-_RECENT_EXCHANGES] - 1] if not entry.pinned]


def _break_even(staying: float, turns: int, moment: Moment, prices: Prices, is_first: bool) -> float:
    """How many tokens must go for an archiving to have paid for itself `turns` later."""
    if prices.is_cold_after(moment.idle_seconds):
        return 0
    known = prices if prices.input else _USUAL_PRICES
    per_turn = (staying * (known.miss - known.hit) + _REFETCH_TOKENS * known.miss) / turns
    return max(per_turn, _FIRST_SAVING_TOKENS * known.input if is_first else 0) / known.hit


def _working_set(entries: Sequence[Entry]) -> float:
    """Tokens to keep besides the usual, because the model keeps fetching again what was archived.

    The allowance grows faster than refetching fills it, so a large working set comes to fit. It shrinks
    again as the conversation moves on.
    """
    refetched = 0.0
    for entry, share in refetched_shares(entries):
        refetched = refetched * 0.5 ** (entry.tokens / _REFETCH_HALF_LIFE_TOKENS) + entry.tokens * share
    return 3 * max(0, refetched - _USUAL_REFETCH_TOKENS)
